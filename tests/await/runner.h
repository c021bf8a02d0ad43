/*
 * The runner: an actor whose handlers run a function of the test's, called a script.
 */
#ifndef TESTS_AWAIT_RUNNER_H
#define TESTS_AWAIT_RUNNER_H

#include "support.h"

#define runner_METHODS                                                                          \
    TA_ASK(int, run, (int, script), (int, n))                                                   \
    TA_ASK(int, run_briefly, (int, script), (int, n)) /* with a time limit of 100 ms */         \
    TA_ASK(int, run_cancelably, (int, script), (int, n))                                        \
    TA_ASK(int, run_again, (int, script), (int, n), TA_IDEMPOTENT)                              \
    TA_ASK(int, run_plainly, (int, script), (int, n)) /* it is not declared to await */         \
    TA_TELL(run_quietly, (int, script), (int, n))                                               \
    TA_STREAM(ta_str, count, (int, n))                /* "0", "1", ... */                       \
    TA_ASK(int, weigh, (ta_stream(ta_str), texts))    /* gives the sum of their lengths */      \
    TA_ASK(ta_str, repeat, (ta_str, text), (int, ms)) /* gives the text twice, after so long */ \
    TA_ASK(int, twice, (int, n))                                                                \
    TA_ASK(int, refuse, (ta_str, message))
TA_INTERFACE(runner);

typedef struct {
    int script; /* what its start function runs, unless this is 0 */
    ta_ref(runner) next;
    int number;
} runner_impl;

typedef ta_future(int) stub_fn(ta_ctx *cx, ta_ref(runner) to, int script, int n);

typedef int script_fn(runner_impl *self, ta_ctx *cx, ta_promise(int) reply, int n);

#define SCRIPT(name)                                                                               \
    static int name(runner_impl *self __attribute__((unused)), ta_ctx *cx __attribute__((unused)), \
                    ta_promise(int) reply __attribute__((unused)), int n __attribute__((unused)))

static script_fn *scripts[64];

static inline int script(script_fn *function)
{
    int number = 1;
    while (scripts[number] && scripts[number] != function)
        number++;
    if (!scripts[number])
        scripts[number] = function;
    return number;
}

/* What the scripts have done, for tests on one thread. */
static char diary[4096];
static int pushed;

static inline void note(const char *text)
{
    size_t used = strlen(diary);
    snprintf(diary + used, sizeof diary - used, "%s%s", used ? " " : "", text);
}

static inline int nap(ta_ctx *cx, int ms)
{
    return ta_await(cx, ta_after(cx, (uint64_t)ms), NULL);
}

TA_ACTOR(runner_impl, runner, TA_ASYNC(run), TA_ASYNC(run_briefly, TA_TIME_LIMIT(100)),
         TA_ASYNC(run_cancelably, TA_CANCELABLE), TA_ASYNC(run_again), TA_ASYNC(run_quietly),
         TA_ASYNC(count), TA_ASYNC(weigh), TA_ASYNC(repeat), TA_ASYNC_START(runner_impl_start),
         TA_ON_STOP(runner_impl_stop));

#define RUNS_SCRIPT(method)                                                               \
    static int runner_impl_##method(runner_impl *self, ta_ctx *cx, ta_promise(int) reply, \
                                    int number, int n)                                    \
    {                                                                                     \
        return scripts[number](self, cx, reply, n);                                       \
    }
RUNS_SCRIPT(run)
RUNS_SCRIPT(run_briefly)
RUNS_SCRIPT(run_cancelably)
RUNS_SCRIPT(run_again)
RUNS_SCRIPT(run_plainly)

static int runner_impl_run_quietly(runner_impl *self, ta_ctx *cx, int number, int n)
{
    return scripts[number](self, cx, (ta_promise(int)){0}, n);
}

static int runner_impl_start(runner_impl *self, ta_ctx *cx)
{
    return self->script ? runner_impl_run_quietly(self, cx, self->script, 0) : TA_OK;
}

static void runner_impl_stop(runner_impl *self, ta_ctx *cx)
{
    (void)cx;
    if (self->number < 0)
        note("stop");
}

static int runner_impl_count(runner_impl *self, ta_ctx *cx, ta_sink(ta_str) out, int n)
{
    (void)self;
    uint64_t mark = ta_mark(cx);
    for (int i = 0; i < n; i++, pushed++) {
        TA_TRY(ta_push(cx, ta_str, out, ta_fmt(cx, "%d", i)));
        ta_rewind(cx, mark);
    }
    return TA_OK;
}

static int runner_impl_weigh(runner_impl *self, ta_ctx *cx, ta_promise(int) reply,
                             ta_stream(ta_str) texts)
{
    (void)self;
    int sum = 0;
    int status;
    uint64_t mark = ta_mark(cx);
    for (ta_str text; (status = ta_await(cx, ta_next(cx, texts), &text)) == TA_OK;) {
        sum += (int)strlen(text);
        ta_rewind(cx, mark);
    }
    return status == TA_END ? ta_reply(cx, int, reply, sum) : status;
}

static int runner_impl_repeat(runner_impl *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str text,
                              int ms)
{
    (void)self;
    ta_str before = ta_fmt(cx, "%s", text);
    TA_TRY(nap(cx, ms));
    return ta_reply(cx, ta_str, reply, ta_fmt(cx, "%s%s", before, text));
}

static int runner_impl_twice(runner_impl *self, ta_ctx *cx, ta_promise(int) reply, int n)
{
    (void)self;
    return ta_reply(cx, int, reply, 2 * n);
}

static int runner_impl_refuse(runner_impl *self, ta_ctx *cx, ta_promise(int) reply, ta_str message)
{
    (void)self;
    return ta_fail(cx, reply, "runner.refused", "%s", message);
}

/* One simulated host, whose warnings gather in `logged`. */

static ta_sim *sim;

static inline void log_to_logged(void *user, const char *line)
{
    (void)user;
    size_t used = strlen(logged);
    snprintf(logged + used, sizeof logged - used, "%s\n", line);
}

static inline ta_ctx *begin_with(ta_options options)
{
    *diary = *logged = '\0';
    pushed = 0;
    options.log = log_to_logged;
    sim = ta_sim_open(NULL);
    return ta_sim_host(sim, "here", &options);
}

static inline ta_ctx *begin(void)
{
    return begin_with((ta_options){0});
}

static inline void end(ta_ctx *cx)
{
    assert_ok(ta_close(cx));
    assert_ok(ta_sim_close(sim));
}

static inline ta_ref(runner) spawn_with(ta_ctx *cx, runner_impl state, ta_spawn_options options)
{
    return ta_spawn_with(cx, runner_impl, &state, &options);
}

/* A runner whose `next` is another. */
static inline ta_ref(runner) spawn_pair(ta_ctx *cx)
{
    return ta_spawn(cx, runner_impl, &(runner_impl){.next = runner_impl_spawn(cx)});
}

static inline int answer_of(ta_ctx *cx, ta_future(int) future)
{
    int value;
    if (ta_wait(cx, future, &value) != TA_OK)
        fail_msg("%s", ta_last_error(cx)->message);
    return value;
}

static inline void pass_time(ta_ctx *cx, int ms)
{
    assert_ok(ta_wait(cx, ta_after(cx, (uint64_t)ms), NULL));
}

#endif
