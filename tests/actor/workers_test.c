/*
 * Serial actors, alone and as a pool; and steps that run only on success.
 */
#include "distance.h"

#define work_METHODS                                        \
    TA_ASK(int, take, (uint32_t, ms), (bool, then_crashes)) \
    TA_ASK(int, pass, (ta_ref(work), to), (bool, crashes))  \
    TA_ASK(ta_ref(work), hire)                              \
    TA_ASK(int, first, (ta_stream(int), of))                \
    TA_STREAM(int, follow)
TA_INTERFACE(work);

typedef struct {
    int under_way;
    ta_topic(int) news;
} hand;
TA_ACTOR(hand, work, TA_ON_START(hand_start));

static int hand_start(hand *self, ta_ctx *cx)
{
    self->news = ta_topic_open(cx, int, TA_SLOW_FAILS, 1);
    return TA_OK;
}

TA_STEP_OK(taken, hand, void, (ta_promise(int), reply), (bool, crashes))
{
    return crashes ? ta_crash(cx, "work.crash", "on request")
                   : ta_reply(cx, int, reply, self->under_way--);
}

/* Gives how many calls it had under way at the end of this one. */
static int hand_take(hand *self, ta_ctx *cx, ta_promise(int) reply, uint32_t ms, bool then_crashes)
{
    self->under_way++;
    return ta_then(self, cx, ta_after(cx, ms), taken, reply, then_crashes);
}

TA_STEP_OK(passed, hand, int, (ta_promise(int), reply))
{
    return ta_reply(cx, int, reply, value + 10);
}

static int hand_pass(hand *self, ta_ctx *cx, ta_promise(int) reply, ta_ref(work) to, bool crashes)
{
    return ta_then(self, cx, work_take(cx, to, 1, crashes), passed, reply);
}

static int hand_follow(hand *self, ta_ctx *cx, ta_sink(int) out)
{
    ta_subscribe(cx, self->news, out);
    ta_publish(cx, int, self->news, 7);
    return self->under_way++ % 2 ? TA_LATER : TA_OK;
}

static ta_ref(work) hired;

static int hand_hire(hand *self, ta_ctx *cx, ta_promise(ta_ref(work)) reply)
{
    (void)self;
    hired = ta_spawn_with(cx, hand, NULL, &(ta_spawn_options){.serial = true});
    ta_tie(cx, hired);
    return ta_reply(cx, ta_ref(work), reply, hired);
}

static int hand_first(hand *self, ta_ctx *cx, ta_promise(int) reply, ta_stream(int) of)
{
    return ta_then(self, cx, ta_next(cx, of), passed, reply);
}

static ta_sim *sim;

static ta_ctx *open_host(uint32_t threads)
{
    sim = ta_sim_open(NULL);
    return ta_sim_host(sim, "host", &(ta_options){.threads = threads, .log = ignore_log});
}

static void close_host(ta_ctx *cx)
{
    assert_ok(ta_close(cx));
    assert_ok(ta_sim_close(sim));
}

static int int_of(ta_ctx *cx, ta_future(int) future)
{
    int value;
    assert_ok(ta_wait(cx, future, &value));
    return value;
}

TEST(a_serial_actor_takes_one_call_at_a_time_from_anywhere)
{
    for (unsigned way = 0; way < 6; way++) {
        bool is_serial = way % 2;
        ta_ctx *cx = open_host(2);
        ta_spawn_options options = {.serial = is_serial, .loop = TA_LOOP(way / 2 == 1)};
        ta_ref(work) to = ta_spawn_with(cx, hand, NULL, &options);
        assert_ok(ta_listen(cx, "tcp://host:1", to));
        to = way / 2 == 2 ? work_connect(cx, "tcp://host:1") : to;
        ta_future(int) first = work_take(cx, to, 100, false);
        ta_future(int) second = work_take(cx, to, 1, false);
        assert_int_equal(int_of(cx, second), is_serial ? 1 : 2);
        assert_int_equal(ta_status(cx, first), is_serial ? TA_OK : TA_LATER);
        assert_int_equal(int_of(cx, first), 1);
        close_host(cx);
    }
}

TEST(a_crash_of_a_serial_actor_fails_one_call_alone)
{
    ta_ctx *cx = open_host(1);
    ta_ref(work) to = ta_spawn_with(cx, hand, NULL,
                                    &(ta_spawn_options){.serial = true, .restart = TA_RESTART_ONE});
    ta_future(int) doomed = work_take(cx, to, 10, true);
    assert_int_equal(int_of(cx, work_take(cx, to, 100, false)), 1);
    assert_fails(cx, ta_wait(cx, doomed, NULL), TA_EFAILED, "on request");
    close_host(cx);
}

TEST(a_canceled_call_holds_a_serial_actor_until_it_is_answered)
{
    ta_ctx *cx = open_host(1);
    ta_ref(work) to = ta_spawn_with(cx, hand, NULL, &(ta_spawn_options){.serial = true});
    assert_int_equal(ta_wait(cx, work_take(ta_within(cx, 10), to, 100, false), NULL), TA_EDEADLINE);
    assert_int_equal(int_of(cx, work_take(cx, to, 1, false)), 1);
    close_host(cx);
}

TEST(a_tied_serial_actor_that_stays_busy_stops_after_drain_ms)
{
    for (int queued = 0; queued < 3; queued++) {
        ta_ctx *cx = open_host(1);
        assert_ok(ta_listen(cx, "tcp://host:1", hand_spawn(cx)));
        ta_ref(work) far;
        assert_ok(ta_wait(cx, work_hire(cx, work_connect(cx, "tcp://host:1")), &far));
        for (int i = 0; i < queued; i++)
            work_take(cx, far, 3600000, false);
        ta_future(void) gone = ta_watch(cx, hired);
        assert_ok(ta_wait(ta_within(cx, queued > 0 ? 5100 : 100), gone, NULL));
        close_host(cx);
    }
}

TEST(a_pool_passes_its_busy_members_by)
{
    ta_ctx *cx = open_host(1);
    ta_spawn_options options = {.group = 3, .serial = true, .restart = TA_RESTART_ONE};
    ta_ref(work) pool = ta_spawn_with(cx, hand, NULL, &options);
    ta_future(int) slow[] = {work_take(cx, pool, 60000, false), work_take(cx, pool, 60000, false)};
    for (int i = 0; i < 10; i++)
        assert_int_equal(ta_wait(cx, work_take(cx, pool, 1, i == 4), NULL),
                         i == 4 ? TA_EFAILED : TA_OK);
    assert_int_equal(ta_status(cx, slow[0]), TA_LATER);
    assert_int_equal(int_of(cx, slow[0]) + int_of(cx, slow[1]), 2);
    close_host(cx);
}

TA_STEP_OK(counted, int, int)
{
    *self += value;
    return TA_OK;
}

TEST(a_step_for_success_passes_an_error_on_or_logs_it)
{
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(work) front = hand_spawn(cx);
    assert_int_equal(int_of(cx, work_pass(cx, front, hand_spawn(cx), false)), 11);
    assert_fails(cx, ta_wait(cx, work_pass(cx, front, hand_spawn(cx), true), NULL), TA_EFAILED,
                 "on request");
    assert_string_equal(ta_last_error(cx)->name, "work.crash");

    ta_sink(int) sink;
    ta_future(int) none = work_first(cx, front, ta_stream_open(cx, int, &sink));
    assert_ok(ta_end(cx, sink));
    assert_fails(cx, ta_wait(cx, none, NULL), TA_ENOREPLY, "a stream has ended");
    assert_string_equal(ta_last_error(cx)->name, ta_error_name(TA_ENOREPLY));

    int sum = 0;
    ta_each(&sum, cx, ta_stream_open(cx, int, &sink), counted);
    assert_ok(ta_push(cx, int, sink, 5));
    assert_ok(ta_end(cx, sink));
    ta_future(int) canceled = work_take(cx, front, 60000, false);
    ta_then(&sum, cx, canceled, counted);
    assert_ok(ta_cancel(cx, canceled));
    ta_then(&sum, cx, work_take(cx, hand_spawn(cx), 1, true), counted);
    poll_until(cx, strstr(logged, "the step counted failed: on request"));
    assert_int_equal(sum, 5);
    assert_null(strstr(strstr(logged, "the step counted") + 1, "the step counted"));
    assert_ok(ta_close(cx));
}

TEST(a_sink_that_has_subscribed_stays_open_whatever_its_handler_returns)
{
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(work) to = ta_spawn_with(cx, hand, NULL, &(ta_spawn_options){.serial = true});
    ta_stream(int) first = work_follow(cx, to);
    for (int i = 0; i < 3; i++) {
        assert_int_equal(int_of(cx, ta_next(cx, first)), 7);
        work_follow(cx, to);
    }
    assert_ok(ta_close(cx));
}

TEST(a_bare_number_is_no_loop)
{
    ta_ctx *cx = open_runtime(&(ta_options){.threads = 2});
    assert_int_equal(ta_spawn_with(cx, hand, NULL, &(ta_spawn_options){.loop = 1}).id, 0);
    assert_contains(ta_last_error(cx)->message, "takes TA_LOOP(1)");
    assert_fails(cx,
                 ta_listen_with(cx, "inproc://a", hand_spawn(cx), &(ta_listen_options){.loop = 1}),
                 TA_EINVAL, "takes TA_LOOP(1)");
    assert_ok(ta_close(cx));
}
