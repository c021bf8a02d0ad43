/*
 * Futures: answers to come.
 *
 * A future belongs to its loop, and is consumed once, by any function here but ta_status; after
 * that it gives TA_ESTALE. One that an actor's turn leaves unused is discarded: its call runs on,
 * and a failure is logged. Elsewhere it lasts until it is consumed or the runtime closes.
 *
 * Until a call is answered, the asks, streams, tasks and ta_ready of its handler inherit its
 * deadline and its cancel. So do those of their steps, and of any step that has captured the call's
 * promise, even after a timer. Tells, timers, watches and spawns never do.
 */
#ifndef TELLASK_FUTURE_H
#define TELLASK_FUTURE_H

#include <tellask/declare.h>

#ifndef __clang__
#pragma GCC system_header
#endif

TA_BEGIN_

/*
 * int ta_wait(ta_ctx *cx, ta_future(T) future, T *value);
 *
 * Sends what is queued, and runs the loop until the future ends. `value` may be NULL; what it
 * points to is valid until the next ta_wait or ta_poll, and on failure it is zero. In a handler,
 * step or callback this fails with TA_EDEADLOCK, as it does when nothing could end the future.
 */
#define ta_wait(cx, future, value)                                                                \
    ta_raw_wait(cx, (future).must_be_a_future_,                                                   \
                TA_CHECKED_(__typeof__(((void)0, (future).must_be_a_future_of_)), value,          \
                            "ta_wait: " #value " must point to the type of the future " #future), \
                sizeof *(future).size_ - 1)

/*
 * int ta_then(self, ta_ctx *cx, ta_future(T) future, step, captures...);
 *
 * Runs the TA_STEP in a later turn, when the future ends, with deep copies of the captures. In an
 * actor the step is dropped if the actor stops first; elsewhere `self` is any pointer of yours.
 * Returns TA_LATER, for a handler to return, or an error, and then the step never runs.
 */
#define ta_then(self, cx, future, ...)                                         \
    TA_CONTINUE_(ta_then_, "ta_then", "the future " #future, self, cx, future, \
                 TA_FIRST_(__VA_ARGS__), __VA_ARGS__)

/* TA_LATER, TA_OK or the error that the future has ended with. It consumes nothing. */
#define ta_status(cx, future) ta_raw_status(cx, (future).must_be_a_future_)

/*
 * Gives up on a future or a stream, and tells whoever works on it. A call that has not started is
 * then not run. If it has a step, that runs with TA_ECANCELED.
 */
#define ta_cancel(cx, future) ta_raw_cancel(cx, (future).must_be_a_future_or_stream_)

/*
 * ta_future(ta_list(T)) ta_all(ta_ctx *cx, T, const ta_future(T) *futures, size_t count);
 * ta_future(T) ta_race(ta_ctx *cx, T, const ta_future(T) *futures, size_t count);
 *
 * All the values in order (for void, none), or the first error; and the first outcome of any kind.
 * What is then still under way is canceled.
 */
#define ta_all(cx, T, futures, count) TA_JOINED_(all, cx, T, TA_ALL_(T), futures, #futures, count)
#define ta_race(cx, T, futures, count) TA_JOINED_(race, cx, T, T, futures, #futures, count)
#define TA_ALL_(T) TA_WHEN_(void, T)(void) TA_UNLESS_(void, T)(ta_list(T))
#define TA_JOINED_(join, cx, T, R, futures, text, count)                                        \
    TA_IF_DECLARED_("ta_" #join, T, TA_GEN_(future, R))                                         \
    (ta_raw_##join(cx, ta_typeof(R),                                                            \
                   TA_CHECKED_CONST_(ta_future(T) *, ta_future(T) const *, futures,             \
                                     "ta_" #join ": " text " must be an array of ta_future(" #T \
                                     ")"),                                                      \
                   count))

/*
 * ta_future(T) ta_catch(ta_ctx *cx, ta_future(T) future, const char *name, const T *fallback);
 *
 * Turns an error of this name, or any if that is NULL, into a copy of `*fallback`, or the type's
 * zero if that is NULL. To do more about an error, look at `error` in a step.
 */
#define ta_catch(cx, future, name, ...)                                                          \
    TA_WRAPPED_(                                                                                 \
        __typeof__(future),                                                                      \
        ta_raw_catch(cx, (future).must_be_a_future_, name,                                       \
                     TA_CHECKED_CONST_(__typeof__(((void)0, (future).must_be_a_future_of_)),     \
                                       __typeof__(((void)0, (future).fallback_)), (__VA_ARGS__), \
                                       "ta_catch: " #__VA_ARGS__                                 \
                                       " must point to the type of the future " #future)))

/* A ta_future(void) that ends after so many milliseconds. */
#define ta_after(cx, milliseconds) TA_GEN_(future, void)(ta_raw_after(cx, milliseconds))

/*
 * A ta_future(void) that ends when this loop begins to drain, in ta_run or ta_close. Actors still
 * run then: it is the time to answer the promises that they have stored, which would hold it up,
 * and to store no more. The drain does not wait for what its step begins, so save in TA_ON_STOP.
 */
#define ta_closing(cx) TA_GEN_(future, void)(ta_raw_closing(cx))

/* A ta_stream(uint64_t) that counts periods from 1. A reader that is late gets only the latest. */
#define ta_every(cx, milliseconds) TA_WRAPPED_(ta_stream(uint64_t), ta_raw_every(cx, milliseconds))

/*
 * int ta_debounce(self, ta_ctx *cx, ta_future(void) *timer, uint64_t ms, step, captures...);
 *
 * As ta_then on ta_after, but it first drops the step that `*timer`, zero at first, still waits
 * for.
 */
#define ta_debounce(self, cx, timer, milliseconds, ...)                                  \
    TA_CONTINUE_(ta_then_, "ta_debounce", "a timer, which gives void,", self, cx,        \
                 TA_GEN_(future, void)(ta_raw_debounce(cx, &(timer)->id, milliseconds)), \
                 TA_FIRST_(__VA_ARGS__), __VA_ARGS__)

enum { TA_READABLE = 1, TA_WRITABLE = 2 };

/*
 * A ta_future(int) that ends when a descriptor of yours is ready for any of the `events`, or is
 * hung up, and gives those that it is ready for. Close the descriptor only once the future has
 * ended.
 */
#define ta_when(cx, descriptor, events) TA_GEN_(future, int)(ta_raw_when(cx, descriptor, events))

/*
 * ta_future(T) ta_offload(ta_ctx *cx, task, arguments...);
 *
 * Runs a TA_TASK on the blocking pool, with deep copies of the arguments. Past max_tasks it fails
 * with TA_EFULL. Tasks begin in the order given. One that has begun always runs to its end, even if
 * its future has failed; closing cancels it, and waits for it for what is left of drain_ms.
 */
#define ta_offload(cx, ...) TA_OFFLOAD_(cx, TA_FIRST_(__VA_ARGS__), __VA_ARGS__)

/* For a task's own thread. */

/* Whether nobody waits for its result any more. */
TA_API bool ta_task_canceled(const ta_task *task);

/* Memory for the result to point to, which is copied after the task has returned; or NULL. */
TA_API void *ta_task_alloc(ta_task *task, size_t size);

/* Sets the task's error, and returns TA_EFAILED for it to return. */
TA_API int ta_task_fail(ta_task *task, const char *name, const char *format, ...) TA_PRINTF_(3, 4);

/*
 * The options of one call: this, ta_within, ta_expanding, ta_with_metadata and ta_retrying. Pass
 * what an option returns in place of `cx`. It then applies to that call, and not to a call among
 * its arguments. Options may be nested. Written as a statement of its own, any but the last two
 * applies to the next call of the turn. What an option returns is another address than `cx`, for
 * the same loop.
 *
 * ta_detached frees an ask, a stream or a task from the deadline and the cancel that it would
 * inherit.
 */
TA_API ta_ctx *ta_detached(ta_ctx *cx);

/*
 * Gives an ask a deadline, after which it fails with TA_EDEADLINE:
 * greeter_greet(ta_within(cx, 500), to, "world"). It also bounds a whole stream, ta_wait, and any
 * other future but a timer. Zero means none.
 */
TA_API ta_ctx *ta_within(ta_ctx *cx, uint32_t milliseconds);

TA_END_

#endif
