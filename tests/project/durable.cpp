/*
 * Durable actors in C++: a declared struct as the state, and as a member beside C++ objects.
 */
#include <string>
#include <tellask/sim.h>
#include <tellask/store.h>
#include <tellask/tellask.h>
#include <vector>

#define tally_METHODS                  \
    TA_ASK(int64_t, add, (ta_str, id)) \
    TA_TELL(bump, (ta_str, id))
TA_INTERFACE(tally);

TA_STRUCT(counter, (int64_t, total));
TA_ACTOR(counter, tally, TA_DURABLE);

static int counter_add(counter *self, ta_ctx *cx, ta_promise(int64_t) reply, ta_str id)
{
    TA_TRY(tally_bump(cx, ta_durable_timer(cx, tally, "later", 10), id));
    return ta_reply(cx, int64_t, reply, ++self->total);
}

static int counter_bump(counter *self, ta_ctx *, ta_str)
{
    self->total += 10;
    return TA_OK;
}

struct diary {
    std::string title = "a title that is too long to fit inside its string";
    counter saved{};
    std::vector<std::string> visitors;
};
TA_ACTOR(diary, tally, TA_DURABLE_MEMBER(counter, saved), TA_ASYNC(add));

static int diary_add(diary *self, ta_ctx *cx, ta_promise(int64_t) reply, ta_str id)
{
    self->visitors.push_back(self->title + id);
    TA_TRY(ta_await(cx, ta_stored(cx), nullptr));
    return counter_add(&self->saved, cx, reply, id);
}

static int diary_bump(diary *self, ta_ctx *cx, ta_str id)
{
    return counter_bump(&self->saved, cx, id);
}

int main()
{
    int wrong = 0;
    ta_sim *sim = ta_sim_open(nullptr);
    for (int64_t life = 0; life < 3; life++) {
        ta_ctx *cx = ta_sim_host(sim, "server", nullptr);
        ta_ref(tally) kinds[] = {ta_keyed(cx, counter, "counters"), ta_keyed(cx, diary, "diaries")};
        ta_wait(cx, ta_after(cx, 100), nullptr);
        for (ta_ref(tally) kind : kinds) {
            int64_t total = 0;
            ta_list(ta_str) keys{};
            ta_wait(cx, tally_add(cx, kind, "a"), &total);
            ta_wait(cx, ta_stored_keys(cx, kind, nullptr, nullptr, 10), &keys);
            wrong += total != 11 * life + 1 || keys.count != 1;
        }
        wrong += ta_sim_kill(sim, "server") != TA_OK;
    }
    return wrong + (ta_sim_close(sim) != TA_OK);
}
