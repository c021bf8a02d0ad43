/*
 * Which member of a group gets a call.
 */
#include "support.h"

#define member_METHODS    \
    TA_ASK(uint64_t, who) \
    TA_ASK(uint64_t, who_after, (uint32_t, ms))
TA_INTERFACE(member);

typedef struct {
    char unused;
} worker;
TA_ACTOR(worker, member);

static int worker_who(worker *self, ta_ctx *cx, ta_promise(uint64_t) reply)
{
    (void)self;
    return ta_reply(cx, uint64_t, reply, ta_self(cx, member).id);
}

TA_STEP(answer, worker, void, (ta_promise(uint64_t), reply))
{
    return worker_who(self, cx, reply);
}

static int worker_who_after(worker *self, ta_ctx *cx, ta_promise(uint64_t) reply, uint32_t ms)
{
    return ta_then(self, cx, ta_after(cx, ms), answer, reply);
}

static uint64_t who_answers(ta_ctx *cx, ta_future(uint64_t) asked)
{
    uint64_t id = 0;
    assert_ok(ta_wait(cx, asked, &id));
    return id;
}

TEST(groups_that_are_called_in_turn_each_use_all_their_members)
{
    enum { GROUPS = 100, ROUNDS = 16 };
    for (uint32_t threads = 1; threads <= 2; threads++) {
        ta_ctx *cx = open_runtime(&(ta_options){.threads = threads});
        ta_ref(member) groups[GROUPS];
        uint64_t answers[GROUPS][ROUNDS];
        for (size_t i = 0; i < GROUPS; i++)
            groups[i] =
                ta_spawn_with(cx, worker, NULL, &(ta_spawn_options){.group = i % 2 ? 8 : 2});
        for (size_t round = 0; round < ROUNDS; round++)
            for (size_t i = 0; i < GROUPS; i++)
                answers[i][round] = who_answers(cx, member_who(cx, groups[i]));
        for (size_t i = 0; i < GROUPS; i++)
            for (size_t round = 0; round < ROUNDS; round++)
                assert_int_equal(answers[i][round] == answers[i][0], round % (i % 2 ? 8 : 2) == 0);
        assert_ok(ta_close(cx));
    }
}

TEST(a_serial_member_that_was_busy_is_found_once_it_is_idle)
{
    enum { MEMBERS = 200, QUICK = 131 };
    ta_sim *sim = ta_sim_open(NULL);
    ta_ctx *cx = ta_sim_host(sim, "pool", NULL);
    ta_ref(member) pool =
        ta_spawn_with(cx, worker, NULL, &(ta_spawn_options){.group = MEMBERS, .serial = true});
    ta_future(uint64_t) asked[MEMBERS];
    for (size_t i = 0; i < MEMBERS; i++)
        asked[i] = member_who_after(cx, pool, i == QUICK ? 10 : 1000);
    ta_future(uint64_t) queued = member_who(cx, pool);
    uint64_t quick = who_answers(cx, asked[QUICK]);
    for (int i = 0; i < 3; i++)
        assert_int_equal(who_answers(cx, member_who(cx, pool)), quick);
    assert_int_equal(who_answers(cx, queued), who_answers(cx, asked[0]));
    ta_close(cx);
    assert_ok(ta_sim_close(sim));
}

TEST(groups_that_have_ended_hold_no_memory)
{
    ta_ctx *cx = open_runtime(NULL);
    size_t early = 0;
    for (int i = 0; i < 2000; i++) {
        ta_ref(member) group = ta_spawn_with(cx, worker, NULL, &(ta_spawn_options){.group = 2});
        who_answers(cx, member_who(cx, group));
        assert_ok(ta_stop(cx, group));
        assert_ok(ta_wait(cx, ta_watch(cx, group), NULL));
        early = i == 100 ? memory.live_blocks : early;
    }
    assert_true(memory.live_blocks < early + 50);
    assert_ok(ta_close(cx));
}
