/*
 * What ends an await early: cancels, time limits, crashes, stops, closes and lack of memory.
 */
#include "await/runner.h"
#include "fiber/faults.h"

/* It holds memory across its awaits, and notes how each one ends. */
SCRIPT(hold_and_nap)
{
    void *held = ta_alloc(100);
    ta_future(ta_str) unused = runner_repeat(cx, self->next, "left over", 0);
    (void)unused;
    int status = nap(cx, n);
    note(ta_error_name(status));
    note(ta_error_name(ta_await(cx, runner_twice(cx, self->next, 1), NULL)));
    note(ta_error_name(ta_await(cx, runner_twice(ta_detached(cx), self->next, 1), NULL)));
    note(ta_error_name(ta_await(ta_detached(cx), ta_after(cx, 1), NULL)));
    ta_free(held);
    return status < 0 || !reply.id ? status : ta_reply(cx, int, reply, 0);
}

#define ALL_WELL "tellask.ok tellask.ok tellask.ok tellask.ok"
#define CANCELED "tellask.canceled tellask.canceled tellask.ok tellask.ok"
#define STOPPED "tellask.no_actor tellask.no_actor tellask.no_actor tellask.no_actor"

TEST(only_a_cancelable_handler_gives_up_with_its_caller)
{
    static stub_fn *const stubs[] = {runner_run, runner_run_cancelably, runner_run_again};
    for (size_t i = 0; i < COUNT(stubs); i++) {
        ta_ctx *cx = begin();
        ta_ref(runner) local = spawn_pair(cx);
        assert_ok(ta_listen(cx, "tcp://here:1", local));
        for (int way = 0; way < 3; way++) {
            *diary = '\0';
            ta_ref(runner) to = way == 0 ? local : runner_connect(cx, "tcp://here:1");
            ta_future(int) future =
                stubs[i](ta_within(cx, way < 2 ? 0 : 20), to, script(hold_and_nap), 100);
            pass_time(cx, 10);
            if (way < 2)
                assert_ok(ta_cancel(cx, future));
            pass_time(cx, 200);
            assert_string_equal(diary, i == 0 ? ALL_WELL : CANCELED);
        }
        end(cx);
    }
}

SCRIPT(ask_slowly)
{
    TA_TRY(ta_await(cx, runner_repeat(cx, self->next, "", n), NULL));
    note("done");
    return ta_reply(cx, int, reply, 0);
}

TEST(only_a_cancelable_handlers_asks_inherit_the_deadline)
{
    ta_ctx *cx = begin();
    ta_ref(runner) runner = spawn_pair(cx);
    assert_int_equal(
        ta_wait(cx, runner_run_cancelably(ta_within(cx, 10), runner, script(ask_slowly), 50), NULL),
        TA_EDEADLINE);
    pass_time(cx, 100);
    assert_string_equal(diary, "");
    assert_int_equal(
        ta_wait(cx, runner_run(ta_within(cx, 10), runner, script(ask_slowly), 50), NULL),
        TA_EDEADLINE);
    pass_time(cx, 100);
    assert_string_equal(diary, "done");
    end(cx);
}

SCRIPT(hang_thrice)
{
    uint64_t start = ta_now(cx);
    int status = TA_OK;
    for (int i = 0; i < 3; i++) {
        status = nap(cx, 1000000);
        note(ta_fmt(cx, "%d", (int)((ta_now(cx) - start) / 1000000)));
    }
    return status;
}

TEST(a_time_limit_ends_an_await_and_leaves_as_long_to_clean_up)
{
    ta_ctx *cx = begin();
    ta_ref(runner) runner = spawn_pair(cx);
    assert_fails(cx, ta_wait(cx, runner_run_briefly(cx, runner, script(hold_and_nap), 1000), NULL),
                 TA_EDEADLINE,
                 "runner_impl_run_briefly has run for over 100 ms (option TA_TIME_LIMIT)");
    assert_string_equal(diary, "tellask.deadline tellask.ok tellask.ok tellask.ok");
    *diary = '\0';
    assert_int_equal(ta_wait(cx, runner_run(cx, runner, script(hang_thrice), 0), NULL),
                     TA_EDEADLINE);
    assert_string_equal(diary, "60000 120000 120000");
    end(cx);
}

TEST(a_producer_has_no_time_limit)
{
    ta_ctx *cx = begin();
    ta_ref(runner) runner = runner_impl_spawn(cx);
    ta_stream(ta_str) texts = runner_count(cx, runner, 10000);
    pass_time(cx, 1000000);
    assert_in_range(pushed, 1, 9999);
    assert_int_equal(answer_of(cx, runner_weigh(cx, runner, texts)), 38890);
    end(cx);
}

SCRIPT(crash)
{
    ta_crash(cx, "runner.crashed", "on purpose");
    return n ? hold_and_nap(self, cx, reply, n) : TA_OK;
}

TEST(a_handler_unwinds_before_its_actor_stops_or_restarts)
{
    for (int way = 0; way < 3; way++) {
        ta_ctx *cx = begin();
        runner_impl first = {.next = runner_impl_spawn(cx), .number = -1};
        ta_ref(runner) runner =
            spawn_with(cx, first, (ta_spawn_options){.restart = TA_RESTART_ONE});
        ta_future(int) future =
            runner_run(cx, runner, script(way == 2 ? crash : hold_and_nap), 1000);
        pass_time(cx, 1);
        if (way < 2)
            assert_ok(way == 0 ? ta_stop(cx, runner)
                               : runner_run_quietly(cx, runner, script(crash), 0));
        assert_fails(cx, ta_wait(cx, future, NULL), TA_ENOACTOR,
                     way == 0 ? "has stopped" : "has crashed");
        pass_time(cx, 1);
        assert_string_equal(diary, STOPPED " stop");
        if (way > 0)
            assert_int_equal(answer_of(cx, runner_twice(cx, runner, 2)), 4);
        end(cx);
    }
}

TEST(a_start_function_unwinds_too)
{
    ta_ctx *cx = begin();
    ta_ref(runner) runner =
        ta_spawn(cx, runner_impl, &(runner_impl){.script = script(hang_thrice), .number = -1});
    ta_future(int) queued = runner_twice(cx, runner, 1);
    pass_time(cx, 7);
    assert_ok(ta_stop(cx, runner));
    assert_int_equal(ta_wait(cx, queued, NULL), TA_ENOACTOR);
    assert_string_equal(diary, "7 7 7 stop");
    end(cx);
}

TEST(a_drain_waits_for_a_handler_for_a_bounded_time)
{
    for (uint32_t threads = 1; threads <= 2; threads++) {
        for (int ms = 1000; ms <= 10000; ms += 9000) {
            ta_ctx *cx = begin_with((ta_options){.threads = threads});
            assert_ok(runner_run_quietly(cx, spawn_pair(cx), script(hold_and_nap), ms));
            ta_close(cx);
            assert_ok(ta_sim_close(sim));
            assert_string_equal(diary, ms == 1000 ? ALL_WELL : STOPPED);
        }
    }
}

SCRIPT(log_in)
{
    TA_TRY(ta_login(cx, "ada", ta_spawn(cx, runner_impl, self)));
    return ta_reply(cx, int, reply, 0);
}

TEST(a_logout_waits_for_a_handler_for_a_bounded_time)
{
    for (int ms = 1000; ms <= 10000; ms += 9000) {
        ta_ctx *cx = begin();
        assert_ok(ta_listen(cx, "tcp://here:1",
                            ta_spawn(cx, runner_impl,
                                     &(runner_impl){.next = runner_impl_spawn(cx), .number = -1})));
        ta_ref(runner) far = runner_connect(cx, "tcp://here:1");
        answer_of(cx, runner_run(cx, far, script(log_in), 0));
        ta_ref(runner) session;
        assert_ok(ta_wait(cx, ta_session(cx, runner, far), &session));
        assert_ok(runner_run_quietly(cx, session, script(hold_and_nap), ms));
        pass_time(cx, 10);
        assert_int_equal(ta_revoke(cx, "ada"), 1);
        pass_time(cx, 20000);
        assert_string_equal(diary, ms == 1000 ? ALL_WELL " stop" : STOPPED " stop");
        end(cx);
    }
}

SCRIPT(ignore_failures)
{
    while (self->number == 0)
        nap(cx, 10);
    return TA_OK;
}

TEST(a_handler_that_ignores_every_failure_cannot_hold_the_loop)
{
    for (int is_canceled = 0; is_canceled <= 1; is_canceled++) {
        ta_ctx *cx = begin();
        ta_ref(runner) runner = runner_impl_spawn(cx);
        ta_future(int) future = runner_run_cancelably(cx, runner, script(ignore_failures), 1);
        pass_time(cx, 25);
        assert_ok(is_canceled ? ta_cancel(cx, future) : ta_stop(cx, runner));
        pass_time(cx, 25);
        assert_contains(logged,
                        "runner_impl_run_cancelably has ignored 100000 failed awaits in a row");
        end(cx);
    }
}

/* Each allocation fails in turn. */

TA_ACTIVITY(echo, runner_impl, (ta_str, text))
{
    ta_str both;
    TA_TRY(ta_await(ta_within(cx, 500), runner_repeat(cx, self->next, text, 1), &both));
    return strcmp(both, "abab") == 0 ? TA_OK : ta_crash(cx, "runner.wrong", "%s", both);
}

SCRIPT(use_everything)
{
    int weight;
    ta_future(void) activity = ta_launch(self, cx, echo, "ab");
    ta_await(ta_with_metadata(cx, "k", "v"), runner_refuse(cx, self->next, "no"), NULL);
    TA_TRY(ta_await(cx, runner_weigh(cx, self->next, runner_count(cx, self->next, 200)), &weight));
    TA_TRY(ta_await(cx, activity, NULL));
    return ta_reply(cx, int, reply, weight);
}

SCRIPT(nap_briefly)
{
    return nap(cx, 1);
}

/* Returns whether every call succeeded. The limit makes calls wait, and use the reserve. */
static bool converse(void)
{
    ta_options options = {.log = ignore_log,
                          .threads = 2,
                          .limits = {.max_waiting_handlers = 16, .target_credit_bytes = 4096}};
    sim = ta_sim_open(NULL);
    ta_ctx *cx = sim ? ta_sim_host(sim, "here", &options) : NULL;
    bool is_whole = cx;
    if (cx) {
        runner_impl first = {.script = script(nap_briefly), .next = runner_impl_spawn(cx)};
        ta_ref(runner) runner = spawn_with(cx, first, (ta_spawn_options){.serial = true});
        ta_future(int) future = runner_run(cx, runner, script(use_everything), 0);
        for (int i = 0; i < 20; i++)
            runner_run_quietly(cx, first.next, script(nap_briefly), 0);
        int weight;
        is_whole = ta_wait(cx, future, &weight) == TA_OK;
        assert_true(!is_whole || weight == 490);
        ta_close(cx);
    }
    ta_sim_close(sim);
    return is_whole;
}

TEST(each_allocation_can_fail)
{
    size_t before = memory.allocations;
    assert_true(converse());
    size_t count = memory.allocations - before;
    size_t failures = 0;
    for (size_t span = 0; span <= 20; span += 20) {
        for (size_t i = 1; i <= count; i++) {
            memory.fail_at = memory.allocations + i;
            memory.fail_span = span;
            failures += !converse();
            memory.fail_at = 0;
            if (!all_is_freed())
                fail_msg("allocation %zu of %zu leaks", i, count);
        }
    }
    assert_in_range(failures, count / 2, 2 * count);
}

TEST(each_mapping_of_stacks_and_each_guard_can_fail)
{
    size_t before = stack_faults.calls;
    assert_true(converse());
    size_t count = stack_faults.calls - before;
    size_t failures = 0;
    for (size_t i = 1; i <= count; i++) {
        stack_faults.fail_at = stack_faults.calls + i;
        failures += !converse();
        stack_faults.fail_at = 0;
        assert_true(all_is_freed());
    }
    assert_in_range(count, 16, 100);
    assert_in_range(failures, 2, count);
}
