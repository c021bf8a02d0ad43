/*
 * What can be awaited, and what stays valid meanwhile. Handlers report to the test through their
 * answers and the diary, because a failed assertion cannot jump off their stacks.
 */
#include "await/runner.h"

#include <unistd.h>

TA_TASK(square, int, (int, n))
{
    *result = n * n;
    return TA_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int twice_from_deep(ta_ctx *cx, ta_ref(runner) to, int depth, int *value)
{
    volatile int here = depth;
    TA_TRY(depth ? twice_from_deep(cx, to, depth - 1, value)
                 : ta_await(cx, runner_twice(cx, to, *value), value));
    return here == depth ? TA_OK : TA_EINVAL;
}

SCRIPT(await_each_kind)
{
    int value = n;
    TA_TRY(twice_from_deep(cx, self->next, 200, &value));
    TA_TRY(nap(cx, 1));
    TA_TRY(ta_await(cx, ta_offload(cx, square, value), &value));
    TA_TRY(ta_await(cx, ta_ready(cx, self->next), NULL));

    ta_list(int) all;
    ta_future(int) parts[] = {runner_twice(cx, self->next, value), runner_twice(cx, self->next, 1)};
    TA_TRY(ta_await(cx, ta_all(cx, int, parts, 2), &all));

    ta_str first;
    ta_future(ta_str) rivals[] = {runner_repeat(cx, self->next, "slow", 10000),
                                  runner_repeat(cx, self->next, "a", 0)};
    TA_TRY(ta_await(cx, ta_race(cx, ta_str, rivals, 2), &first));
    ta_str item;
    TA_TRY(ta_await(cx, ta_next(cx, runner_count(cx, self->next, 5)), &item));
    return ta_reply(cx, int, reply,
                    all.items[0] + all.items[1] + (int)(strlen(first) + strlen(item)));
}

TEST(any_future_can_be_awaited_at_any_depth)
{
    for (uint32_t threads = 1; threads <= 2; threads++) {
        ta_ctx *cx = open_runtime(&(ta_options){.threads = threads, .drain_ms = 50});
        assert_int_equal(answer_of(cx, runner_run(cx, spawn_pair(cx), script(await_each_kind), 3)),
                         72 + 2 + 3);
        assert_ok(ta_close(cx));
    }
}

SCRIPT(await_descriptor)
{
    int events;
    TA_TRY(ta_await(cx, ta_when(cx, n, TA_READABLE), &events));
    return ta_reply(cx, int, reply, events);
}

TEST(a_descriptor_can_be_awaited)
{
    int ends[2];
    assert_ok(pipe(ends));
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(runner) runner = runner_impl_spawn(cx);
    ta_future(int) events = runner_run(cx, runner, script(await_descriptor), ends[0]);
    assert_int_equal(answer_of(cx, runner_twice(cx, runner, 1)), 2);
    assert_int_equal(write(ends[1], "x", 1), 1);
    assert_int_equal(answer_of(cx, events), TA_READABLE);
    assert_ok(ta_close(cx));
    close(ends[0]);
    close(ends[1]);
}

SCRIPT(start_many_then_await)
{
    ta_future(ta_str) futures[100];
    ta_str texts[COUNT(futures)];
    for (int i = 0; i < n; i++)
        futures[i] = runner_repeat(cx, self->next, ta_fmt(cx, "%d", i), 100 - i);
    for (int i = 0; i < n; i++)
        TA_TRY(ta_await(cx, futures[i], &texts[i]));
    int right = 0;
    for (int i = 0; i < n; i++)
        right += strcmp(texts[i], ta_fmt(cx, "%d%d", i, i)) == 0;
    return ta_reply(cx, int, reply, right);
}

TEST(futures_and_values_last_until_the_handler_returns)
{
    ta_ctx *cx = begin();
    uint64_t start = ta_now(cx);
    assert_int_equal(
        answer_of(cx, runner_run(cx, spawn_pair(cx), script(start_many_then_await), 100)), 100);
    assert_in_range(ta_now(cx) - start, 100000000, 110000000);
    end(cx);
}

TEST(a_peers_arguments_last_until_the_handler_returns)
{
    static const char *const routes[] = {"tcp://127.0.0.1:0",
                                         "tcp://127.0.0.1:0|dialect=plain&encoding=json",
                                         "http://127.0.0.1:0/|transport=post"};
    for (size_t i = 0; i < COUNT(routes); i++) {
        ta_ctx *cx = open_runtime(&(ta_options){.threads = 2});
        ta_ref(runner) far =
            runner_connect(cx, listen_at(cx, routes[i], runner_impl_spawn(cx), NULL));
        ta_future(ta_str) futures[20];
        for (int k = 0; k < 20; k++)
            futures[k] = runner_repeat(cx, far, ta_fmt(cx, "%02000d", k), 5);
        for (int k = 0; k < 20; k++) {
            ta_str text;
            assert_ok(ta_wait(cx, futures[k], &text));
            assert_string_equal(text, ta_fmt(cx, "%02000d%02000d", k, k));
        }
        assert_ok(ta_close(cx));
    }
}

SCRIPT(note_around_nap)
{
    note(ta_fmt(cx, "%d<", n));
    TA_TRY(nap(cx, 10));
    note(ta_fmt(cx, ">%d", n));
    return reply.id ? ta_reply(cx, int, reply, n) : TA_OK;
}

TEST(other_calls_run_during_an_await_unless_the_actor_is_serial)
{
    for (int is_serial = 0; is_serial <= 1; is_serial++) {
        ta_ctx *cx = begin();
        ta_ref(runner) runner =
            spawn_with(cx, (runner_impl){0}, (ta_spawn_options){.serial = is_serial});
        ta_future(int) late = runner_run(ta_within(cx, 1), runner, script(note_around_nap), 1);
        assert_ok(runner_run_quietly(cx, runner, script(note_around_nap), 2));
        assert_int_equal(answer_of(cx, runner_run(cx, runner, script(note_around_nap), 3)), 3);
        assert_int_equal(ta_wait(cx, late, NULL), TA_EDEADLINE);
        assert_string_equal(diary, is_serial ? "1< >1 2< >2 3< >3" : "1< 2< 3< >1 >2 >3");
        end(cx);
    }
}

TEST(a_waiting_producer_does_not_keep_a_serial_actor_busy)
{
    ta_ctx *cx = begin();
    ta_ref(runner) runner = spawn_with(cx, (runner_impl){0}, (ta_spawn_options){.serial = true});
    ta_stream(ta_str) texts = runner_count(cx, runner, 1000000);
    assert_int_equal(answer_of(cx, runner_twice(cx, runner, 4)), 8);
    assert_ok(ta_cancel(cx, texts));
    end(cx);
}

TEST(a_producer_waits_for_its_reader_in_bounded_memory)
{
    ta_ctx *cx = begin();
    ta_ref(runner) local = runner_impl_spawn(cx);
    assert_ok(ta_listen(cx, "tcp://here:1", local));
    ta_ref(runner) both[] = {local, runner_connect(cx, "tcp://here:1")};
    for (size_t i = 0; i < COUNT(both); i++) {
        pushed = 0;
        ta_stream(ta_str) texts = runner_count(cx, both[i], 100000);
        pass_time(cx, 1000);
        assert_in_range(pushed, 100, 50000);
        assert_int_equal(answer_of(cx, runner_weigh(cx, local, texts)), 488890);
    }
    assert_in_range(memory.peak_bytes, 0, 4 << 20);
    end(cx);
}

TEST(a_producer_that_has_credit_waits_for_a_full_connection)
{
    ta_ctx *cx = begin_with((ta_options){.limits.max_unacked_bytes = 16 << 10});
    ta_ref(runner) local = runner_impl_spawn(cx);
    assert_ok(ta_listen(cx, "tcp://here:1", local));
    ta_stream(ta_str) texts = runner_count(cx, runner_connect(cx, "tcp://here:1"), 100000);
    assert_int_equal(answer_of(cx, runner_weigh(cx, local, texts)), 488890);
    end(cx);
}

SCRIPT(read_one_item)
{
    TA_TRY(ta_await(cx, ta_next(cx, runner_count(cx, self->next, 1000000)), NULL));
    return ta_reply(cx, int, reply, 1);
}

TEST(a_stream_that_a_handler_has_begun_to_read_ends_when_it_returns)
{
    ta_ctx *cx = begin_with((ta_options){.limits.max_waiting_handlers = 4});
    ta_ref(runner) runner = spawn_pair(cx);
    for (int i = 0; i < 10; i++) {
        assert_int_equal(answer_of(cx, runner_run(cx, runner, script(read_one_item), 0)), 1);
        pass_time(cx, 1);
    }
    end(cx);
}

SCRIPT(fail_with_streams_open)
{
    ta_sink(ta_str) sink;
    (void)runner_weigh(cx, self->next, ta_stream_open(cx, ta_str, &sink));
    (void)runner_count(cx, self->next, 1000000);
    TA_TRY(ta_push(cx, ta_str, sink, "one"));
    TA_TRY(n ? nap(cx, 1) : TA_OK);
    return ta_raise(cx, "runner.broken", "it broke");
}

TEST(a_handler_that_fails_ends_the_streams_and_sinks_that_it_has_opened)
{
    ta_ctx *cx = begin_with((ta_options){.limits.max_waiting_handlers = 4});
    ta_ref(runner) runner = spawn_pair(cx);
    for (int i = 0; i < 10; i++) {
        *logged = '\0';
        assert_fails(
            cx, ta_wait(cx, runner_run(cx, runner, script(fail_with_streams_open), i % 2), NULL),
            TA_EFAILED, "it broke");
        pass_time(cx, 10);
        assert_contains(logged, "unused, and it has failed: runner.broken: it broke");
    }
    assert_ok(ta_wait(cx, ta_next(cx, runner_count(cx, ta_spawn(cx, runner_impl, NULL), 1)), NULL));
    end(cx);
}

static ta_stream(ta_str) shared_texts;

TA_ACTIVITY(read_shared_slowly, runner_impl)
{
    int status;
    while ((status = ta_await(cx, ta_next(cx, shared_texts), NULL)) == TA_OK)
        TA_TRY(nap(cx, 10));
    note(status == TA_END ? "whole" : "cut");
    return TA_OK;
}

SCRIPT(open_for_an_activity)
{
    shared_texts = runner_count(cx, self->next, 5);
    ta_launch(self, cx, read_shared_slowly);
    TA_TRY(nap(cx, 15));
    return ta_reply(cx, int, reply, 0);
}

TEST(a_stream_that_other_code_reads_outlives_the_handler_that_opened_it)
{
    ta_ctx *cx = begin();
    answer_of(cx, runner_run(cx, spawn_pair(cx), script(open_for_an_activity), 0));
    pass_time(cx, 100);
    assert_string_equal(diary, "whole");
    end(cx);
}

SCRIPT(load)
{
    TA_TRY(nap(cx, 50));
    self->number = 42;
    return TA_OK;
}

SCRIPT(give_number)
{
    return ta_reply(cx, int, reply, self->number);
}

SCRIPT(fail_later)
{
    TA_TRY(nap(cx, 5));
    return ta_raise(cx, "runner.broken", "it broke");
}

TEST(calls_wait_for_a_start_function_that_awaits)
{
    ta_ctx *cx = begin();
    ta_ref(runner) runner = ta_spawn(cx, runner_impl, &(runner_impl){.script = script(load)});
    assert_int_equal(answer_of(cx, runner_run_plainly(cx, runner, script(give_number), 0)), 42);

    runner = ta_spawn(cx, runner_impl, &(runner_impl){.script = script(fail_later)});
    ta_future(void) gone = ta_watch(cx, runner);
    assert_int_equal(ta_wait(cx, runner_twice(cx, runner, 1), NULL), TA_ENOACTOR);
    assert_fails(cx, ta_wait(cx, gone, NULL), TA_EFAILED, "it broke");
    end(cx);
}

SCRIPT(say_nothing)
{
    return nap(cx, 1);
}

TEST(a_status_means_what_it_does_without_an_await)
{
    ta_ctx *cx = begin();
    ta_ref(runner) runner = runner_impl_spawn(cx);
    assert_fails(cx, ta_wait(cx, runner_run(cx, runner, script(fail_later), 0), NULL), TA_EFAILED,
                 "it broke");
    assert_string_equal(ta_last_error(cx)->name, "runner.broken");
    assert_fails(cx, ta_wait(cx, runner_run(cx, runner, script(say_nothing), 0), NULL), TA_ENOREPLY,
                 "runner.run");
    assert_ok(runner_run_quietly(cx, runner, script(fail_later), 0));
    pass_time(cx, 10);
    assert_string_equal(logged, "a tell to runner.run_quietly failed: runner.broken: it broke\n");

    /* An ask of a tell's method is answered when the handler returns. */
    ta_value arguments[] = {ta_int(script(fail_later)), ta_int(0)};
    assert_ok(ta_listen(cx, "tcp://here:1", runner));
    assert_fails(cx,
                 ta_wait(cx,
                         ta_ask_by_name(cx, runner_connect(cx, "tcp://here:1"), "run_quietly",
                                        ta_array(arguments, 2)),
                         NULL),
                 TA_EFAILED, "it broke");
    end(cx);
}

TA_STEP_OK(pass_on, runner_impl, int, (ta_promise(int), reply))
{
    return ta_reply(cx, int, reply, value);
}

SCRIPT(hand_on)
{
    TA_TRY(nap(cx, 1));
    ta_future(int) future = runner_twice(cx, self->next, 5);
    TA_TRY(nap(cx, 1));
    return n ? ta_forward(cx, reply, future) : ta_then(self, cx, future, pass_on, reply);
}

TEST(a_handler_can_leave_its_answer_to_a_step_or_forward_it)
{
    ta_ctx *cx = begin();
    for (int n = 0; n <= 1; n++)
        assert_int_equal(answer_of(cx, runner_run(cx, spawn_pair(cx), script(hand_on), n)), 10);
    end(cx);
}

/* 0: the cleanup succeeds. 1: it fails otherwise. 2: it fails alike, so the first error is kept. */
SCRIPT(clean_up_after_failure)
{
    int value = 7;
    int status = ta_await(cx, runner_refuse(cx, self->next, ta_fmt(cx, "call %d", n)), &value);
    ta_error first = *ta_last_error(cx);
    nap(cx, 10);
    if (n % 3 == 1)
        ta_await(cx, runner_twice(cx, ta_cast(runner, ta_nobody), 1), NULL);
    if (n % 3 == 2)
        ta_await(cx, runner_refuse(cx, self->next, "the cleanup"), NULL);
    return value != 0 ? TA_EINVAL : n % 3 == 2 ? ta_reject(cx, reply, &first) : status;
}

TEST(each_handler_keeps_its_own_errors)
{
    ta_ctx *cx = begin();
    ta_ref(runner) runner = spawn_pair(cx);
    ta_future(int) futures[9];
    for (int i = 0; i < 9; i++)
        futures[i] = runner_run(cx, runner, script(clean_up_after_failure), i);
    for (int i = 0; i < 9; i++) {
        assert_int_equal(ta_wait(cx, futures[i], NULL), TA_EFAILED);
        assert_string_equal(ta_last_error(cx)->message, ta_fmt(cx, "call %d", i));
    }

    /* A handler that does not fail leaves the program's last error alone. */
    assert_int_equal(answer_of(cx, runner_run(cx, runner, script(note_around_nap), 1)), 1);
    assert_int_equal(ta_last_error(cx)->code, TA_EFAILED);
    end(cx);
}

SCRIPT(give_metadata)
{
    TA_TRY(nap(cx, 1));
    ta_str value = ta_metadata(cx, n ? "own" : "tenant");
    return ta_reply(cx, int, reply, value ? (int)strtol(value, NULL, 10) : -1);
}

SCRIPT(await_among_options)
{
    int inherited;
    int own;
    ta_ctx *options = ta_with_metadata(cx, "own", ta_fmt(cx, "%d", n));
    TA_TRY(ta_await(cx, runner_run(cx, self->next, script(give_metadata), 0), &inherited));
    TA_TRY(ta_await(cx, runner_run(options, self->next, script(give_metadata), 1), &own));
    return ta_reply(cx, int, reply, inherited + own);
}

TEST(metadata_and_options_survive_an_await)
{
    ta_ctx *cx = begin();
    ta_ref(runner) runner = spawn_pair(cx);
    ta_future(int) one =
        runner_run(ta_with_metadata(cx, "tenant", "100"), runner, script(await_among_options), 1);
    ta_future(int) two =
        runner_run(ta_with_metadata(cx, "tenant", "200"), runner, script(await_among_options), 2);
    assert_int_equal(answer_of(cx, one), 101);
    assert_int_equal(answer_of(cx, two), 202);
    end(cx);
}

SCRIPT(await_within)
{
    int status = ta_await(ta_within(cx, 20), ta_after(cx, (uint64_t)n), NULL);
    TA_TRY(nap(cx, 50));
    return ta_reply(cx, int, reply, status);
}

TEST(ta_within_bounds_one_await)
{
    ta_ctx *cx = begin();
    ta_ref(runner) runner = runner_impl_spawn(cx);
    assert_int_equal(answer_of(cx, runner_run(cx, runner, script(await_within), 10)), TA_OK);
    assert_int_equal(answer_of(cx, runner_run(cx, runner, script(await_within), 30)), TA_EDEADLINE);
    end(cx);
}

SCRIPT(log_in_after_await)
{
    TA_TRY(nap(cx, 1));
    if (n)
        TA_TRY(ta_login(cx, "ada", ta_nobody));
    TA_TRY(nap(cx, 1));
    const char *user = ta_caller(cx)->user;
    return ta_reply(cx, int, reply, user &&strcmp(user, "ada") == 0);
}

TEST(a_handler_can_log_its_caller_in_after_an_await)
{
    for (uint32_t loop = 0; loop <= 1; loop++) {
        ta_ctx *cx = begin_with((ta_options){.threads = 2});
        assert_ok(
            ta_listen(cx, "tcp://here:1",
                      spawn_with(cx, (runner_impl){0}, (ta_spawn_options){.loop = TA_LOOP(loop)})));
        ta_ref(runner) far = runner_connect(cx, "tcp://here:1");
        assert_false(answer_of(cx, runner_run(cx, far, script(log_in_after_await), 0)));
        assert_true(answer_of(cx, runner_run(cx, far, script(log_in_after_await), 1)));
        assert_true(answer_of(cx, runner_run(cx, far, script(log_in_after_await), 0)));
        end(cx);
    }
}

SCRIPT(gather_texts)
{
    uint64_t mark = ta_mark(cx);
    for (int i = 0; i < 1000; i++) {
        ta_str text;
        TA_TRY(ta_await(cx, runner_repeat(cx, self->next, ta_fmt(cx, "%0500d", i), 0), &text));
        if (n)
            ta_rewind(cx, mark);
    }
    int status = ta_await(cx, runner_refuse(cx, self->next, "at the end"), NULL);
    ta_rewind(cx, mark);
    nap(cx, 1);
    return status;
}

TEST(a_long_loop_must_rewind)
{
    ta_ctx *cx = begin_with((ta_options){.limits.max_decoded_bytes = 256 << 10});
    ta_ref(runner) runner = spawn_pair(cx);
    assert_fails(cx, ta_wait(cx, runner_run(cx, runner, script(gather_texts), 1), NULL), TA_EFAILED,
                 "at the end");
    assert_fails(cx, ta_wait(cx, runner_run(cx, runner, script(gather_texts), 0), NULL), TA_ELIMIT,
                 "(limit max_decoded_bytes); call ta_rewind");
    end(cx);
}

/* Each round leaves two futures unused: one from before its await, and one from after. */
SCRIPT(leave_futures)
{
    ta_future(int) earlier = runner_twice(cx, self->next, 21);
    uint64_t mark = ta_mark(cx);
    for (int i = 0; i < 2000; i++) {
        (void)(i == 1 ? runner_refuse(cx, self->next, "unheard") : runner_twice(cx, self->next, i));
        TA_TRY(nap(cx, 1));
        (void)runner_twice(cx, self->next, i);
        if (i == 100)
            note(ta_fmt(cx, "%s", logged));
        if (n)
            ta_rewind(cx, mark);
    }
    TA_TRY(ta_await(cx, earlier, &n));
    return ta_reply(cx, int, reply, n);
}

TEST(a_rewind_gives_up_the_unused_futures_since_its_mark)
{
    ta_ctx *cx = begin_with((ta_options){.limits.max_decoded_bytes = 256 << 10});
    ta_ref(runner) runner = spawn_pair(cx);
    assert_int_equal(answer_of(cx, runner_run(cx, runner, script(leave_futures), 1)), 42);
    assert_contains(diary, "left a future unused, and it has failed: runner.refused: unheard");
    assert_fails(cx, ta_wait(cx, runner_run(cx, runner, script(leave_futures), 0), NULL), TA_ELIMIT,
                 "unused futures (limit max_decoded_bytes); call ta_rewind");
    end(cx);
}

SCRIPT(spin_until_told)
{
    while (self->number == 0)
        TA_TRY(ta_await(cx, ta_ready(cx, self->next), NULL));
    return ta_reply(cx, int, reply, self->number);
}

SCRIPT(set_number)
{
    self->number = n;
    return TA_OK;
}

TEST(a_loop_of_awaits_that_need_not_wait_lets_others_run)
{
    ta_ctx *cx = begin();
    ta_ref(runner) runner = spawn_pair(cx);
    ta_future(int) spinning = runner_run(cx, runner, script(spin_until_told), 0);
    assert_ok(runner_run_quietly(cx, runner, script(set_number), 9));
    assert_int_equal(answer_of(cx, spinning), 9);
    end(cx);
}

TA_STEP(await_in_step, runner_impl, void, (ta_promise(int), reply))
{
    return nap(cx, 1);
}

SCRIPT(misuse)
{
    ta_future(void) timer = ta_after(cx, 1);
    if (n == 0)
        return ta_then(self, cx, timer, await_in_step, reply);
    if (n == 1)
        return ta_defer(cx, timer);
    if (n == 2)
        return ta_wait(cx, timer, NULL);
    TA_TRY(ta_await(cx, timer, NULL));
    return ta_await(cx, timer, NULL);
}

typedef struct {
    int unused;
} hasty;
#define idler_METHODS TA_TELL(rest)
TA_INTERFACE(idler);
TA_ACTOR(hasty, idler, TA_ON_START(hasty_start));

static int hasty_start(hasty *self, ta_ctx *cx)
{
    (void)self;
    return nap(cx, 1);
}

static int hasty_rest(hasty *self, ta_ctx *cx)
{
    return hasty_start(self, cx);
}

TEST(an_await_in_the_wrong_place_says_what_to_do)
{
    static const struct {
        int code;
        const char *message;
    } cases[] = {
        {TA_EINVAL, "await_in_step is a step or a callback, which cannot await"},
        {TA_EINVAL, "ta_defer is not for a function that can use ta_await"},
        {TA_EDEADLOCK, "use ta_await or ta_then"},
        {TA_ESTALE, "the future has been consumed"},
    };
    ta_ctx *cx = begin();
    ta_ref(runner) runner = runner_impl_spawn(cx);
    for (int i = 0; i < 4; i++)
        assert_fails(cx, ta_wait(cx, runner_run(cx, runner, script(misuse), i), NULL),
                     cases[i].code, cases[i].message);
    assert_fails(cx, ta_wait(cx, runner_run_plainly(cx, runner, script(say_nothing), 0), NULL),
                 TA_EINVAL,
                 "the handler of run_plainly was not declared to await; add a TA_ASYNC for it to "
                 "the TA_ACTOR of runner_impl");
    assert_contains(logged, "run_plainly was not declared to await");
    assert_fails(cx, ta_wait(cx, ta_watch(cx, hasty_spawn(cx)), NULL), TA_EINVAL,
                 "write TA_ASYNC_START");
    assert_fails(cx, nap(cx, 1), TA_EINVAL, "use ta_wait here");
    end(cx);
}

/* Activities. */

TA_ACTIVITY(tick, runner_impl, (ta_str, name), (int, count))
{
    for (int i = 0; i < count; i++) {
        int status = nap(cx, 10);
        note(status == TA_OK ? name : ta_last_error(cx)->name);
        TA_TRY(status);
    }
    return count == 1 ? ta_raise(cx, "runner.once", "only once") : TA_OK;
}

TA_ACTIVITY(answer_later, runner_impl, (ta_promise(int), reply), (int, n))
{
    TA_TRY(nap(cx, 10));
    return n > 0 ? ta_reply(cx, int, reply, n) : n;
}

SCRIPT(launch_ticks)
{
    ta_launch(self, cx, tick, ta_fmt(cx, "t%d", n), n);
    return ta_reply(cx, int, reply, 0);
}

SCRIPT(launch_answer)
{
    ta_launch(self, cx, answer_later, reply, n);
    return TA_LATER;
}

SCRIPT(join_ticks)
{
    ta_future(void) both[] = {ta_launch(self, cx, tick, "a", 2), ta_launch(self, cx, tick, "b", n)};
    note("launched");
    TA_TRY(ta_await(cx, ta_all(cx, void, both, 2), NULL));
    return ta_reply(cx, int, reply, 0);
}

TEST(an_activity_runs_in_the_background_until_its_actor_stops)
{
    ta_ctx *cx = begin();
    ta_ref(runner) runner = ta_spawn(cx, runner_impl, &(runner_impl){.number = -1});
    answer_of(cx, runner_run_plainly(cx, runner, script(launch_ticks), 1));
    answer_of(cx, runner_run(cx, runner, script(launch_ticks), 1000));
    pass_time(cx, 25);
    ta_stop(cx, runner);
    pass_time(cx, 25);
    assert_string_equal(diary, "t1 t1000 t1000 tellask.no_actor stop");
    assert_string_equal(logged, "the activity tick failed: runner.once: only once\n");
    end(cx);
}

TA_ACTIVITY(publish_for_ever, runner_impl)
{
    ta_topic(int) topic = ta_topic_open(cx, int, TA_SLOW_BLOCKS, 0);
    int status;
    while ((status = ta_publish(cx, int, topic, pushed)) == TA_OK)
        pushed++;
    note(ta_last_error(cx)->name);
    return status;
}

SCRIPT(launch_publisher)
{
    ta_launch(self, cx, publish_for_ever);
    return ta_reply(cx, int, reply, 0);
}

TEST(an_activity_that_publishes_to_nobody_lets_others_run)
{
    *diary = '\0';
    pushed = 0;
    ta_ctx *cx = open_runtime(NULL);
    ta_ref(runner) runner = runner_impl_spawn(cx);
    answer_of(cx, runner_run(cx, runner, script(launch_publisher), 0));
    while (pushed < 10000)
        assert_int_equal(answer_of(cx, runner_twice(cx, runner, 2)), 4);
    assert_ok(ta_close(cx));
    assert_string_equal(diary, "tellask.no_actor");
}

TEST(an_activity_can_be_awaited_and_canceled)
{
    ta_ctx *cx = begin();
    ta_ref(runner) runner = runner_impl_spawn(cx);
    answer_of(cx, runner_run(cx, runner, script(join_ticks), 2));
    assert_string_equal(diary, "launched a b a b");
    *diary = '\0';
    assert_fails(cx, ta_wait(cx, runner_run(cx, runner, script(join_ticks), 1), NULL), TA_EFAILED,
                 "only once");
    pass_time(cx, 50);
    assert_string_equal(diary, "launched a b tellask.canceled");

    *diary = '\0';
    assert_ok(ta_cancel(cx, ta_launch(NULL, cx, tick, "never", 5)));
    ta_launch(NULL, cx, tick, "main", 1000000);
    pass_time(cx, 15);
    end(cx);
    assert_string_equal(diary, "main tellask.no_actor");
    assert_string_equal(logged, "");
}

SCRIPT(launch_or_cancel)
{
    static ta_future(void) ticking;
    if (n)
        ticking = ta_launch(self, cx, tick, "t", n);
    return ta_reply(cx, int, reply, n ? TA_OK : ta_cancel(cx, ticking));
}

TEST(a_stored_activity_can_be_canceled_from_a_later_call)
{
    ta_ctx *cx = begin();
    ta_ref(runner) runner = runner_impl_spawn(cx);
    answer_of(cx, runner_run_plainly(cx, runner, script(launch_or_cancel), 100));
    pass_time(cx, 15);
    assert_ok(answer_of(cx, runner_run_plainly(cx, runner, script(launch_or_cancel), 0)));
    pass_time(cx, 50);
    assert_string_equal(diary, "t tellask.canceled");
    assert_string_equal(logged, "");
    end(cx);
}

TEST(an_activity_ends_the_promises_that_it_was_given)
{
    ta_ctx *cx = begin();
    ta_ref(runner) runner = runner_impl_spawn(cx);
    int number = script(launch_answer);
    assert_int_equal(answer_of(cx, runner_run_plainly(cx, runner, number, 5)), 5);
    assert_int_equal(ta_wait(cx, runner_run_plainly(cx, runner, number, 0), NULL), TA_ENOREPLY);
    assert_int_equal(ta_wait(cx, runner_run_plainly(cx, runner, number, TA_ETYPE), NULL), TA_ETYPE);
    end(cx);
}
