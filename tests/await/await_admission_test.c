/*
 * The limit on waiting handlers, and cycles of calls.
 */
#include "await/runner.h"
#include "fiber/faults.h"

enum { LIMIT = 8, CALLS = 200 };

static struct {
    int waiting;
    int most;
    int started;
    int out_of_order;
} seen;

static ta_ctx *begin_limited(uint32_t threads)
{
    memset(&seen, 0, sizeof seen);
    return begin_with((ta_options){.threads = threads, .limits.max_waiting_handlers = LIMIT});
}

SCRIPT(nap_in_order)
{
    seen.out_of_order += n != seen.started++;
    if (++seen.waiting > seen.most)
        seen.most = seen.waiting;
    int status = nap(cx, 10);
    seen.waiting--;
    return status < 0 || !reply.id ? status : ta_reply(cx, int, reply, n);
}

TEST(past_the_limit_calls_wait_in_order)
{
    for (int way = 0; way < 3; way++) {
        ta_ctx *cx = begin_limited(2);
        ta_ref(runner) runner =
            spawn_with(cx, (runner_impl){0}, (ta_spawn_options){.loop = TA_LOOP(way == 1)});
        if (way == 2) {
            assert_ok(ta_listen(cx, "tcp://here:1", runner));
            runner = runner_connect(cx, "tcp://here:1");
        }
        ta_future(int) futures[CALLS];
        for (int i = 0; i < CALLS; i += 2) {
            assert_ok(runner_run_quietly(cx, runner, script(nap_in_order), i));
            futures[i] = runner_run(cx, runner, script(nap_in_order), i + 1);
        }
        for (int i = 0; i < CALLS; i += 2)
            assert_int_equal(answer_of(cx, futures[i]), i + 1);
        assert_int_equal(seen.most, LIMIT);
        assert_int_equal(seen.out_of_order, 0);
        end(cx);
    }
}

TEST(a_call_that_waits_for_a_stack_leaves_when_its_caller_gives_up)
{
    ta_ctx *cx = begin_limited(1);
    ta_ref(runner) runner = runner_impl_spawn(cx);
    for (int i = 0; i < LIMIT; i++)
        assert_ok(runner_run_quietly(cx, runner, script(nap_in_order), i));
    ta_future(int) late = runner_run(ta_within(cx, 2), runner, script(nap_in_order), -1);
    assert_int_equal(answer_of(cx, runner_twice(cx, runner, 1)), 2);
    assert_int_equal(seen.waiting, LIMIT);
    assert_int_equal(ta_wait(cx, late, NULL), TA_EDEADLINE);
    pass_time(cx, 100);
    assert_int_equal(seen.started, LIMIT);
    end(cx);
}

TEST(what_handlers_hold_counts_against_the_memory_budget)
{
    ta_ctx *cx = begin_with(
        (ta_options){.limits = {.max_buffer_bytes = 2 << 20, .max_mailbox_bytes = 64 << 10}});
    ta_ref(runner) runner = runner_impl_spawn(cx);
    ta_future(ta_str) futures[CALLS];
    uint64_t start = ta_now(cx);
    for (int i = 0; i < CALLS; i++) {
        assert_ok(ta_wait(cx, ta_ready(cx, runner), NULL));
        futures[i] = runner_repeat(cx, runner, ta_fmt(cx, "%050000d", i), 100);
        if (i >= 100)
            assert_ok(ta_wait(cx, futures[i - 100], NULL));
    }
    /* A megabyte holds ten such handlers. */
    assert_in_range((ta_now(cx) - start) / 1000000, 1500, 2500);
    end(cx);
}

TA_STEP_OK(add_one, runner_impl, int, (ta_promise(int), reply))
{
    return ta_reply(cx, int, reply, value + 1);
}

SCRIPT(descend);

/* A link of the chain that does not await. */
SCRIPT(descend_by_step)
{
    return ta_then(self, cx, runner_run(cx, self->next, script(descend), n - 1), add_one, reply);
}

/* It asks the next runner, or itself if there is none, until `n` is 0. It gives `n`. */
SCRIPT(descend)
{
    TA_TRY(nap(cx, 3));
    if (n == 0)
        return ta_reply(cx, int, reply, 0);
    ta_ref(runner) next = self->next.id ? self->next : ta_self(cx, runner);
    ta_future(int) below =
        self->number
            ? runner_run_plainly(cx, next, script(descend_by_step), n - 1)
            : runner_run(n == 5 ? ta_retrying(cx, NULL) : cx, next, script(descend), n - 1);
    int value;
    if (n % 2 == 0)
        below = ta_catch(cx, below, "none", NULL);
    TA_TRY(ta_await(cx, below, &value));
    return ta_reply(cx, int, reply, value + 1);
}

/* Returns how many of the calls succeeded. The others must have named the limit. */
static int flood(ta_ctx *cx, ta_ref(runner) runner, int depth)
{
    uint64_t start = ta_now(cx);
    ta_future(int) futures[CALLS];
    for (int i = 0; i < CALLS; i++)
        futures[i] = runner_run(cx, runner, script(descend), depth);
    int succeeded = 0;
    for (int i = 0, value; i < CALLS; i++) {
        if (ta_wait(cx, futures[i], &value) == TA_OK)
            succeeded += value == depth;
        else
            assert_contains(ta_last_error(cx)->message, "limit max_waiting_handlers");
    }
    assert_in_range((ta_now(cx) - start) / 1000000, 0, 20000);
    return succeeded;
}

static ta_ref(runner) spawn_chain(ta_ctx *cx, int length, int has_steps)
{
    runner_impl state = {.number = has_steps};
    for (int i = 0; i <= length; i++)
        state.next = ta_spawn(cx, runner_impl, &state);
    return state.next;
}

TEST(calls_that_handlers_wait_for_use_the_reserve)
{
    for (uint32_t threads = 1; threads <= 3; threads++) {
        ta_ctx *cx = begin_limited(threads);
        assert_int_equal(flood(cx, spawn_chain(cx, 8, false), 8), CALLS);
        assert_int_equal(flood(cx, spawn_chain(cx, 8, true), 8), CALLS);
        end(cx);
    }
}

TEST(past_the_reserve_they_fail_with_the_name_of_the_limit)
{
    ta_ctx *cx = begin_limited(1);
    assert_in_range(flood(cx, spawn_chain(cx, 20, false), 20), 0, CALLS - 1);
    assert_in_range(flood(cx, runner_impl_spawn(cx), 3), 1, CALLS - 1);
    end(cx);
}

TEST(they_overtake_the_calls_of_peers)
{
    for (uint32_t loop = 0; loop <= 1; loop++) {
        ta_ctx *cx = begin_limited(2);
        ta_ref(runner) runner =
            spawn_with(cx, (runner_impl){0}, (ta_spawn_options){.loop = TA_LOOP(loop)});
        assert_ok(ta_listen(cx, "tcp://here:1", runner));
        assert_int_equal(flood(cx, runner_connect(cx, "tcp://here:1"), 1), CALLS);
        end(cx);
    }
}

TEST(a_mailbox_that_peers_have_filled_still_takes_them)
{
    memset(&seen, 0, sizeof seen);
    ta_ctx *cx = begin_with(
        (ta_options){.limits = {.max_waiting_handlers = LIMIT, .max_mailbox_bytes = 2048}});
    assert_ok(ta_listen(cx, "tcp://here:1", runner_impl_spawn(cx)));
    assert_int_equal(flood(cx, runner_connect(cx, "tcp://here:1"), 1), CALLS);
    end(cx);
}

SCRIPT(count_in_order)
{
    seen.out_of_order += n != seen.started++;
    return ta_reply(cx, int, reply, n);
}

SCRIPT(ask_all_at_once)
{
    TA_TRY(nap(cx, 10));
    TA_TRY(ta_await(cx, runner_run_plainly(cx, self->next, script(count_in_order), n), &n));
    return ta_reply(cx, int, reply, n);
}

TEST(a_full_mailbox_takes_the_asks_of_waiting_handlers_in_order)
{
    for (uint32_t loop = 0; loop <= 1; loop++) {
        memset(&seen, 0, sizeof seen);
        ta_ctx *cx = begin_with((ta_options){
            .threads = 2, .limits = {.max_mailbox_bytes = 2048, .target_credit_bytes = 2048}});
        runner_impl first = {
            .next = spawn_with(cx, (runner_impl){0}, (ta_spawn_options){.loop = TA_LOOP(loop)})};
        ta_ref(runner) runner = spawn_with(cx, first, (ta_spawn_options){.loop = TA_LOOP(0)});
        ta_future(int) futures[CALLS];
        for (int i = 0; i < CALLS; i++) {
            assert_ok(ta_wait(cx, ta_ready(cx, runner), NULL));
            futures[i] = runner_run(cx, runner, script(ask_all_at_once), i);
        }
        for (int i = 0; i < CALLS; i++)
            assert_int_equal(answer_of(cx, futures[i]), i);
        assert_int_equal(seen.out_of_order, 0);
        end(cx);
    }
}

SCRIPT(be_stuck)
{
    return nap(cx, 50000);
}

/* It gives how many kilobytes the next runner has taken. */
SCRIPT(ask_until_full)
{
    for (uint64_t mark = ta_mark(cx); n < 10000; n++, ta_rewind(cx, mark)) {
        ta_str text = ta_fmt(cx, "%01000d", n);
        if (ta_await(cx, runner_repeat(ta_within(cx, 1), self->next, text, 0), NULL) == TA_EFULL)
            break;
    }
    return ta_reply(cx, int, reply, n);
}

TEST(such_asks_take_at_most_a_sixteenth_of_the_buffers)
{
    for (uint32_t loop = 0; loop <= 1; loop++) {
        ta_ctx *cx = begin_with((ta_options){.threads = 2,
                                             .limits = {.max_mailbox_bytes = 2048,
                                                        .target_credit_bytes = 2048,
                                                        .max_buffer_bytes = 8 << 20}});
        runner_impl first = {.next = spawn_with(cx, (runner_impl){.script = script(be_stuck)},
                                                (ta_spawn_options){.loop = TA_LOOP(loop)})};
        ta_ref(runner) runner = spawn_with(cx, first, (ta_spawn_options){.loop = TA_LOOP(0)});
        assert_in_range(answer_of(cx, runner_run(cx, runner, script(ask_until_full), 0)), 450, 530);
        ta_stop(cx, first.next);
        end(cx);
    }
}

SCRIPT(tell_then_ask)
{
    TA_TRY(nap(cx, 1));
    TA_TRY(runner_run_quietly(cx, self->next, script(nap_in_order), self->number++));
    int place = self->number++;
    TA_TRY(ta_await(cx, runner_run(cx, self->next, script(nap_in_order), place), NULL));
    return ta_reply(cx, int, reply, n);
}

TEST(they_never_overtake_calls_of_the_runtime)
{
    ta_ctx *cx = begin_limited(1);
    ta_ref(runner) runner = spawn_pair(cx);
    ta_future(int) futures[CALLS];
    for (int i = 0; i < CALLS; i++)
        futures[i] = runner_run(cx, runner, script(tell_then_ask), i);
    for (int i = 0; i < CALLS; i++)
        assert_int_equal(answer_of(cx, futures[i]), i);
    assert_int_equal(seen.started, 2 * CALLS);
    assert_int_equal(seen.out_of_order, 0);
    end(cx);
}

TA_ACTIVITY(idle, void)
{
    return nap(cx, 1000000);
}

TEST(streams_and_activities_take_at_most_half_of_the_limit)
{
    ta_ctx *cx = begin_limited(1);
    ta_ref(runner) runner = runner_impl_spawn(cx);
    ta_future(void) activity = ta_launch(NULL, cx, idle);
    for (int i = 1; i < LIMIT / 2; i++)
        assert_ok(ta_wait(cx, ta_next(cx, runner_count(cx, runner, 1000000)), NULL));
    const char *message = "half of the limit max_waiting_handlers";
    assert_fails(cx, ta_wait(cx, ta_next(cx, runner_count(cx, runner, 1)), NULL), TA_EFULL,
                 message);
    assert_fails(cx, ta_wait(cx, ta_launch(NULL, cx, idle), NULL), TA_EFULL, message);
    assert_int_equal(answer_of(cx, runner_run(cx, runner, script(descend), 0)), 0);
    assert_ok(ta_cancel(cx, activity));
    pass_time(cx, 1);
    assert_ok(ta_wait(cx, ta_next(cx, runner_count(cx, runner, 1)), NULL));
    end(cx);
}

TEST(an_activity_starts_while_calls_wait_for_stacks)
{
    ta_ctx *cx = begin_limited(1);
    ta_ref(runner) runner = runner_impl_spawn(cx);
    for (int i = 0; i < CALLS; i++)
        assert_ok(runner_run_quietly(cx, runner, script(nap_in_order), i));
    pass_time(cx, 1);
    assert_int_equal(seen.waiting, LIMIT);
    assert_int_equal(ta_status(cx, ta_launch(NULL, cx, idle)), TA_LATER);
    end(cx);
}

static long max_map_count(void)
{
    char line[32];
    FILE *file = fopen("/proc/sys/vm/max_map_count", "r");
    assert_non_null(fgets(line, sizeof line, file));
    fclose(file);
    return strtol(line, NULL, 10);
}

/* The loops share what the system allows, so with many loops the limit is quickly reached. */
TEST(without_guard_regions_the_limit_follows_the_number_of_mappings)
{
    enum {
        LOOPS = 32,
        PARTS = 2 /* mappings a stack */ * 2 /* of the process */ * 2 /* the reserve */ *
                2 /* activities */
    };
    long most = max_map_count() / PARTS / LOOPS;
    if (most > 1000) {
        print_message("skipped: vm.max_map_count is too high to reach\n");
        skip();
    }
    stack_faults.guard_regions = GUARD_REGIONS_REFUSED;
    ta_ctx *cx = begin_with((ta_options){.threads = LOOPS});
    long count = 0;
    while (ta_status(cx, ta_launch(NULL, cx, idle)) == TA_LATER)
        count++;
    assert_contains(ta_last_error(cx)->message, "the limit vm.max_map_count");
    assert_in_range(count, most - 2, most);
    end(cx);
    stack_faults.guard_regions = GUARD_REGIONS_AS_THE_KERNEL_HAS;
}

/* Cycles. Each runner asks the next, in the way that `way` says, and the last asks the first. */

enum way {
    BY_AWAIT,
    BY_JOIN,
    BY_LATE_AWAIT,
    BY_RETRY,
    BY_STEP,
    BY_STORED_PROMISE,
    BY_FORWARD,
    WAYS
};

static ta_ref(runner) ring[3];
static enum way way;
static ta_promise(int) stored[COUNT(ring) + 1];

TA_STEP(answer_stored, runner_impl, int, (int, n))
{
    return error ? ta_reject(cx, stored[n], error) : ta_reply(cx, int, stored[n], value);
}

SCRIPT(go_round)
{
    if (n == 0)
        return ta_reply(cx, int, reply, 0);
    stub_fn *stub = way >= BY_STEP ? runner_run_plainly : runner_run;
    ta_future(int) next =
        stub(way == BY_RETRY ? ta_retrying(cx, NULL) : cx, ring[n - 1], script(go_round), n - 1);
    if (way == BY_STEP)
        return ta_then(self, cx, next, add_one, reply);
    if (way == BY_FORWARD)
        return ta_forward(cx, reply, next);
    stored[n] = reply;
    if (way == BY_STORED_PROMISE)
        return ta_then(self, cx, next, answer_stored, n);
    if (way == BY_LATE_AWAIT)
        TA_TRY(nap(cx, 100));
    if (way == BY_JOIN)
        return ta_await(cx, ta_all(cx, int, &next, 1), NULL);
    return ta_await(cx, next, NULL);
}

TEST(a_cycle_of_serial_actors_fails_and_is_named)
{
    for (uint32_t threads = 1; threads <= 3; threads += 2) {
        for (way = BY_AWAIT; way < WAYS; way++) {
            ta_ctx *cx = begin_with((ta_options){.threads = threads});
            for (size_t i = 0; i < COUNT(ring); i++)
                ring[i] =
                    spawn_with(cx, (runner_impl){0},
                               (ta_spawn_options){.serial = i != 1 || way == BY_STORED_PROMISE});
            const char *name = way >= BY_STEP ? "runner.run_plainly" : "runner.run";
            stub_fn *stub = way >= BY_STEP ? runner_run_plainly : runner_run;
            uint64_t start = ta_now(cx);
            assert_int_equal(ta_wait(cx, stub(cx, ring[0], script(go_round), 3), NULL),
                             TA_EDEADLOCK);
            assert_string_equal(ta_last_error(cx)->message,
                                ta_fmt(cx,
                                       "a deadlock: %s waits for %s, which waits for %s, which "
                                       "waits for %s, which is queued behind %s",
                                       name, name, name, name, name));
            assert_contains(logged, ta_last_error(cx)->message);
            assert_in_range((ta_now(cx) - start) / 1000000, 0, way == BY_LATE_AWAIT ? 1100 : 10);
            assert_int_equal(answer_of(cx, runner_twice(cx, ring[0], 2)), 4);
            end(cx);
        }
    }
}

SCRIPT(ask_the_other)
{
    int value;
    TA_TRY(nap(cx, 5));
    TA_TRY(ta_await(cx, runner_twice(cx, ring[n], 1), &value));
    return ta_reply(cx, int, reply, value);
}

TEST(two_busy_actors_that_ask_each_other_are_a_cycle)
{
    for (uint32_t threads = 1; threads <= 2; threads++) {
        ta_ctx *cx = begin_with((ta_options){.threads = threads});
        ta_future(int) futures[2];
        for (int i = 0; i < 2; i++)
            ring[i] = spawn_with(cx, (runner_impl){0}, (ta_spawn_options){.serial = true});
        for (int i = 0; i < 2; i++)
            futures[i] = runner_run(cx, ring[i], script(ask_the_other), 1 - i);
        int failed = 0;
        for (int i = 0; i < 2; i++)
            failed += ta_wait(cx, futures[i], NULL) == TA_EDEADLOCK;
        assert_in_range(failed, 1, threads);
        assert_contains(logged,
                        "runner.run waits for runner.twice, which is queued behind runner.run, "
                        "which waits for runner.twice, which is queued behind runner.run");
        end(cx);
    }
}

SCRIPT(ask_self)
{
    ta_ref(runner) me = ta_self(cx, runner);
    return n ? ta_await(cx, ta_next(cx, runner_count(cx, me, 1)), NULL)
             : ta_await(cx, runner_twice(cx, me, 1), NULL);
}

TEST(an_actor_that_waits_for_itself_is_a_cycle)
{
    ta_ctx *cx = begin();
    assert_ok(ta_listen(cx, "tcp://here:1",
                        spawn_with(cx, (runner_impl){0}, (ta_spawn_options){.serial = true})));
    ta_ref(runner) far = runner_connect(cx, "tcp://here:1");
    for (int n = 0; n <= 1; n++)
        assert_fails(cx, ta_wait(cx, runner_run(cx, far, script(ask_self), n), NULL), TA_EDEADLOCK,
                     "queued behind runner.run");
    ta_ref(runner) starting = ta_spawn(cx, runner_impl, &(runner_impl){.script = script(ask_self)});
    assert_fails(cx, ta_wait(cx, ta_watch(cx, starting), NULL), TA_EDEADLOCK,
                 "queued behind start.runner_impl_start");
    end(cx);
}

TA_STEP(note_answer, runner_impl, int)
{
    note(error ? error->name : "answered");
    return TA_OK;
}

TA_STEP(give_up, runner_impl, void, (ta_promise(int), reply))
{
    return ta_reply(cx, int, reply, 7);
}

SCRIPT(ask_self_without_needing_it)
{
    ta_future(int) own = runner_twice(cx, ta_self(cx, runner), 1);
    if (n == 0) {
        ta_then(self, cx, own, note_answer);
        return ta_then(self, cx, ta_after(cx, 3000), give_up, reply);
    }
    if (n == 1) {
        ta_then(self, cx, own, add_one, reply);
        return ta_then(self, cx, ta_after(cx, 3000), give_up, reply);
    }
    ta_future(int) rivals[] = {own, runner_run(cx, self->next, script(nap_in_order), 7)};
    TA_TRY(n == 2 ? nap(cx, 3000) : ta_await(cx, ta_race(cx, int, rivals, 2), NULL));
    return ta_reply(cx, int, reply, 7);
}

TEST(a_wait_that_something_else_can_end_is_no_cycle)
{
    ta_ctx *cx = begin();
    ta_ref(runner) runner = spawn_with(cx, (runner_impl){.next = runner_impl_spawn(cx)},
                                       (ta_spawn_options){.serial = true});
    for (int n = 0; n < 4; n++) {
        stub_fn *stub = n < 2 ? runner_run_plainly : runner_run;
        assert_int_equal(answer_of(cx, stub(cx, runner, script(ask_self_without_needing_it), n)),
                         7);
    }
    assert_string_equal(diary, "answered");
    assert_null(strstr(logged, "deadlock"));
    end(cx);
}
