/*
 * When memory runs out, an operation succeeds or says TA_ENOMEM. It neither hangs nor leaks, and
 * the runtime goes on.
 */
#include "distance.h"

#define miser_METHODS                             \
    TA_ASK(ta_str, spell)                         \
    TA_STREAM(ta_str, spell_out)                  \
    TA_ASK(ta_str, hold)                          \
    TA_ASK(ta_str, echo_later, (ta_str, text))    \
    TA_ASK(ta_str, echo_deferred, (ta_str, text)) \
    TA_ASK(void, try_all)
TA_INTERFACE(miser);

typedef struct {
    ta_promise(ta_str) held;
    int statuses[5];
    bool has_deferred;
} ledger;

typedef struct {
    ledger *notes;
} scrooge;
TA_ACTOR(scrooge, miser);

/* Too long for any memory that a turn has at hand. */
static ta_str format_without_memory(ta_ctx *cx)
{
    memory.fail_at = memory.allocations + 1;
    ta_str text = ta_fmt(cx, "%1000000d", 7);
    memory.fail_at = 0;
    assert_string_equal(text, "");
    return text;
}

TA_TASK(measure, int64_t, (ta_str, text))
{
    (void)task;
    *result = (int64_t)strlen(text);
    return TA_OK;
}

static int scrooge_spell(scrooge *self, ta_ctx *cx, ta_promise(ta_str) reply)
{
    self->notes->statuses[0] = ta_reply(cx, ta_str, reply, format_without_memory(cx));
    return TA_OK;
}

static int scrooge_spell_out(scrooge *self, ta_ctx *cx, ta_sink(ta_str) out)
{
    self->notes->statuses[0] = ta_push(cx, ta_str, out, format_without_memory(cx));
    return TA_OK;
}

static int scrooge_hold(scrooge *self, ta_ctx *cx, ta_promise(ta_str) reply)
{
    (void)cx;
    self->notes->held = reply;
    return TA_LATER;
}

static int scrooge_try_all(scrooge *self, ta_ctx *cx, ta_promise(void) reply)
{
    int *statuses = self->notes->statuses;
    ta_topic(ta_str) topic = ta_topic_open(cx, ta_str, TA_SLOW_LATEST, 1);
    ta_done(cx, reply);
    ta_str text = format_without_memory(cx);
    statuses[0] = ta_publish(cx, ta_str, topic, text);
    ta_ref(miser) child = ta_spawn_with(cx, scrooge, self, &(ta_spawn_options){.child = true});
    statuses[1] = child.id ? TA_OK : ta_last_error(cx)->code;
    statuses[2] = ta_login(cx, text, ta_nobody);
    ta_future(int64_t) measured = ta_offload(cx, measure, text);
    statuses[3] = ta_status(cx, measured);
    ta_cancel(cx, measured);
    statuses[4] = ta_spawn(cx, scrooge, self).id ? TA_OK : ta_last_error(cx)->code;
    return TA_OK;
}

TA_STEP_OK(echo, scrooge, void, (ta_promise(ta_str), reply), (ta_str, text))
{
    (void)self;
    return ta_reply(cx, ta_str, reply, text);
}

static int scrooge_echo_later(scrooge *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str text)
{
    return ta_then(self, cx, ta_after(cx, 1), echo, reply, text);
}

static int scrooge_echo_deferred(scrooge *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str text)
{
    if (self->notes->has_deferred)
        return ta_reply(cx, ta_str, reply, text);
    self->notes->has_deferred = true;
    return ta_defer(cx, ta_after(cx, 1));
}

/* The simulator runs both loops in this thread, so the allocations come in one order. */
struct setting {
    ta_sim *sim;
    ta_ctx *cx;
    ledger notes;
    lab_notes lab;
    ta_ref(miser) near, across, far;
};

static ta_ctx *begin(struct setting *setting)
{
    *setting = (struct setting){.sim = ta_sim_open(NULL)};
    ta_ctx *cx = setting->cx =
        ta_sim_host(setting->sim, "host", &(ta_options){.threads = 2, .log = ignore_log});
    scrooge state = {&setting->notes};
    setting->near = ta_spawn_with(cx, scrooge, &state, &(ta_spawn_options){.loop = TA_LOOP(0)});
    setting->across = ta_spawn_with(cx, scrooge, &state, &(ta_spawn_options){.loop = TA_LOOP(1)});
    assert_ok(ta_listen_with(cx, "tcp://host:1", setting->near,
                             &(ta_listen_options){.loop = TA_LOOP(0)}));
    setting->far = miser_connect(cx, "tcp://host:1");
    assert_done(cx, ta_ready(cx, setting->far));
    return cx;
}

static void end(struct setting *setting)
{
    ta_close(setting->cx);
    assert_ok(ta_sim_close(setting->sim));
    assert_true(all_is_freed());
}

TEST(text_that_could_not_be_formatted_is_never_sent_as_if_it_were_empty)
{
    struct setting setting;
    ta_ctx *cx = begin(&setting);
    const ta_ref(miser) misers[] = {setting.near, setting.across, setting.far};
    for (size_t i = 0; i < COUNT(misers); i++) {
        setting.notes = (ledger){0};
        assert_int_equal(ta_wait(cx, miser_spell(cx, misers[i]), NULL), TA_ENOMEM);
        assert_int_equal(setting.notes.statuses[0], TA_ENOMEM);

        setting.notes = (ledger){0};
        assert_int_equal(ta_wait(cx, ta_next(cx, miser_spell_out(cx, misers[i])), NULL), TA_ENOMEM);
        assert_int_equal(setting.notes.statuses[0], TA_ENOMEM);
        assert_done(cx, miser_echo_later(cx, misers[i], "the next turn is fed"));
    }
    end(&setting);
}

TEST(a_starved_turn_fails_a_promise_of_another_loop_that_it_answers)
{
    struct setting setting;
    ta_ctx *cx = begin(&setting);
    ta_future(ta_str) held = miser_hold(cx, setting.across);
    assert_done(cx, miser_echo_later(cx, setting.across, ""));
    assert_int_equal(ta_reply(cx, ta_str, setting.notes.held, format_without_memory(cx)),
                     TA_ENOMEM);
    assert_int_equal(ta_wait(cx, held, NULL), TA_ENOMEM);
    end(&setting);
}

TEST(a_starved_turn_cannot_publish_start_a_child_log_in_or_offload)
{
    struct setting setting;
    ta_ctx *cx = begin(&setting);
    assert_done(cx, miser_try_all(cx, setting.far));
    for (size_t i = 0; i < COUNT(setting.notes.statuses); i++)
        assert_int_equal(setting.notes.statuses[i], TA_ENOMEM);
    end(&setting);
}

/* Fails the first allocation of the operation, then the second, until it needs no more. */
static void fail_each_allocation(int (*operation)(struct setting *setting, ta_ctx *cx))
{
    size_t refusals = 0;
    bool has_failed = true;
    for (size_t nth = 1; has_failed; nth++) {
        struct setting setting;
        ta_ctx *cx = begin(&setting);
        memory.fail_at = memory.allocations + nth;
        int status = operation(&setting, cx);
        has_failed = memory.allocations >= memory.fail_at;
        memory.fail_at = 0;
        if (status != TA_OK && (status != TA_ENOMEM || !has_failed))
            fail_msg("without allocation %zu it gave %d: %s", nth, status,
                     ta_last_error(cx)->message);
        refusals += status == TA_ENOMEM;
        assert_ok(operation(&setting, cx));
        end(&setting);
    }
    assert_true(refusals > 0);
}

/* A handle of zero stands for the last error. */
#define outcome(cx, future, value) \
    ((future).id ? ta_wait(cx, future, value) : ta_last_error(cx)->code)

static ta_str long_text(void)
{
    static char text[100000];
    return memset(text, 'a', sizeof text - 1);
}

static int expect_long_text(ta_ctx *cx, ta_future(ta_str) asked)
{
    ta_str text = NULL;
    int status = outcome(cx, asked, &text);
    if (status == TA_OK)
        assert_string_equal(text, long_text());
    return status;
}

static int tick(struct setting *setting, ta_ctx *cx)
{
    (void)setting;
    ta_stream(uint64_t) ticks[100];
    int status = TA_OK;
    size_t count = 0;
    while (count < COUNT(ticks) && (ticks[count] = ta_every(cx, 10)).id)
        count++;
    if (count < COUNT(ticks))
        status = ta_last_error(cx)->code;
    for (size_t i = 0; i < count; i++) {
        if (status == TA_OK) {
            ta_future(uint64_t) next = ta_next(cx, ticks[i]);
            status = outcome(cx, next, NULL);
        }
        ta_cancel(cx, ticks[i]);
    }
    return status;
}

TEST(a_ticker_ticks_or_is_refused)
{
    fail_each_allocation(tick);
}

static int offload(struct setting *setting, ta_ctx *cx)
{
    (void)setting;
    int64_t size = 0;
    ta_future(int64_t) measured = ta_offload(cx, measure, long_text());
    int status = outcome(cx, measured, &size);
    assert_int_equal(size, status == TA_OK ? strlen(long_text()) : 0);
    return status;
}

TEST(a_task_gets_its_whole_argument_or_fails)
{
    fail_each_allocation(offload);
}

static int fall_back(struct setting *setting, ta_ctx *cx)
{
    ta_str fallback = long_text();
    ta_future(ta_str) asked = miser_hold(ta_within(cx, 5), setting->near);
    if (!asked.id)
        return ta_last_error(cx)->code;
    return expect_long_text(cx, ta_catch(cx, asked, "tellask.deadline", &fallback));
}

TEST(a_fallback_is_given_whole_or_its_future_fails)
{
    fail_each_allocation(fall_back);
}

static int capture(struct setting *setting, ta_ctx *cx)
{
    return expect_long_text(cx, miser_echo_later(cx, setting->near, long_text()));
}

TEST(a_step_gets_its_captures_or_its_call_fails)
{
    fail_each_allocation(capture);
}

static int defer_a_peers_call(struct setting *setting, ta_ctx *cx)
{
    setting->notes.has_deferred = false;
    int status = expect_long_text(cx, miser_echo_deferred(cx, setting->far, long_text()));

    /* A channel that cannot take in a message closes. */
    return status == TA_ELOST ? TA_ENOMEM : status;
}

TEST(a_deferred_call_runs_again_or_its_caller_is_told)
{
    fail_each_allocation(defer_a_peers_call);
}

static int spawn_a_group(struct setting *setting, ta_ctx *cx)
{
    ta_ref(lab) group =
        open_lab(cx, &setting->lab, &(ta_spawn_options){.group = 50, .loop = TA_LOOP(0)});
    if (group.id)
        return ta_stop(cx, group);
    int status = ta_last_error(cx)->code;
    assert_done(cx, ta_after(cx, 1));
    assert_int_equal(setting->lab.starts, setting->lab.stops);
    return status;
}

TEST(a_group_starts_whole_or_leaves_no_member_behind)
{
    fail_each_allocation(spawn_a_group);
}
