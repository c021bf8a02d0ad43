/*
 * Futures, timers, blocking work, and the options of a call.
 *
 * A future stands for an answer that is still to come. It ends once, with a value or an error.
 * There are three ways to get that outcome:
 *
 * - ta_wait runs the loop until the future ends. Use it outside actors, as in main.
 * - ta_await (see await.h) suspends one handler until the future ends.
 * - ta_then runs a step, which is a callback, when the future ends.
 *
 * A future belongs to the loop that made it. Call each function on the thread of its `cx`. A
 * failure also sets ta_last_error. A function that returns a future reports its failure through
 * that future.
 *
 * A future can be consumed once. Each function here that takes a future consumes it, except for
 * ta_status. A later use gives TA_ESTALE. If an actor's turn leaves a future unused, the future is
 * discarded: its call runs on, and a failure is logged. Outside an actor, a future lasts until it
 * is consumed or the runtime closes.
 *
 * Work that is done for a call inherits that call's deadline and cancellation, until the call is
 * answered. This applies to the asks, streams, tasks and ta_ready futures that the handler starts.
 * It also applies to work started by a step that waits for one of those. And it applies to work
 * started by any step that has captured the call's promise, even after a timer. Tells, timers,
 * watches and spawns never inherit. A handler that awaits passes on its deadline and cancellation
 * only if it is cancelable (see TA_CANCELABLE).
 */
#ifndef TELLASK_FUTURE_H
#define TELLASK_FUTURE_H

#include <tellask/declare.h>

#ifndef __clang__
#pragma GCC system_header
#endif

TA_BEGIN_

/* Getting the outcome. */

/*
 * int ta_wait(ta_ctx *cx, ta_future(T) future, T *value);
 *
 * Sends what is queued, and runs the loop until the future ends. Returns TA_OK, or the future's
 * error, or TA_END after a stream's last item.
 *
 * The result is stored in `*value`, unless `value` is NULL. Strings and lists in the result are
 * borrowed: they are valid until the next ta_wait or ta_poll. On failure `*value` is zero.
 *
 * It fails with TA_EDEADLOCK if nothing could ever end the future. It also fails with TA_EDEADLOCK
 * in a handler, step or callback. Use ta_await or ta_then there.
 */
#define ta_wait(cx, future, value)                                                                \
    ta_raw_wait(cx, (future).must_be_a_future_,                                                   \
                TA_CHECKED_(__typeof__(((void)0, (future).must_be_a_future_of_)), value,          \
                            "ta_wait: " #value " must point to the type of the future " #future), \
                sizeof *(future).size_ - 1)

/*
 * int ta_then(self, ta_ctx *cx, ta_future(T) future, step, captures...);
 *
 * Runs a TA_STEP in a later turn, when the future ends. The step receives deep copies of the
 * captures. Returns TA_LATER, for a handler to return. If it returns an error, the step never runs.
 *
 * In an actor, `self` is the actor's state, and the step is dropped if the actor stops first.
 * Elsewhere, `self` is any pointer of yours.
 *
 * A handler can use ta_await instead, and continue on its next line. A step takes less memory while
 * it waits.
 */
#define ta_then(self, cx, future, ...)                                         \
    TA_CONTINUE_(ta_then_, "ta_then", "the future " #future, self, cx, future, \
                 TA_FIRST_(__VA_ARGS__), __VA_ARGS__)

/*
 * int ta_status(ta_ctx *cx, future);
 *
 * Returns TA_LATER if the future has not ended, TA_OK if it has a value, or the error that it has
 * failed with. It does not wait, and does not consume the future.
 */
#define ta_status(cx, future) ta_raw_status(cx, (future).must_be_a_future_)

/*
 * int ta_cancel(ta_ctx *cx, future);
 *
 * Gives up on a future or a stream, and tells whoever works on it. A call that has not started is
 * then not run. If a step waits for the future, the step runs with TA_ECANCELED. Returns TA_OK, or
 * an error if the handle is stale.
 */
#define ta_cancel(cx, future) ta_raw_cancel(cx, (future).must_be_a_future_or_stream_)

/* Combining futures. */

/*
 * ta_future(ta_list(T)) ta_all(ta_ctx *cx, T, const ta_future(T) *futures, size_t count);
 * ta_future(T) ta_race(ta_ctx *cx, T, const ta_future(T) *futures, size_t count);
 *
 * Each of these consumes an array of futures, and returns one future.
 *
 * - ta_all gives the list of all values, in the order of the array. It fails as soon as any of the
 *   futures fails, with that error. If T is void, the result is a ta_future(void).
 * - ta_race gives the outcome of the future that ends first, whether that is a value or an error. A
 *   race of no futures fails with TA_EINVAL.
 *
 * When the returned future ends, the futures that are still under way are canceled.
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
 * Returns a future that replaces an error with a copy of `*fallback`. Only an error with this
 * `name` is replaced, or any error if `name` is NULL. A NULL `fallback` stands for the type's zero.
 * To do more about an error, look at `error` in a step, or at the status from ta_await.
 */
#define ta_catch(cx, future, name, ...)                                                          \
    TA_WRAPPED_(                                                                                 \
        __typeof__(future),                                                                      \
        ta_raw_catch(cx, (future).must_be_a_future_, name,                                       \
                     TA_CHECKED_CONST_(__typeof__(((void)0, (future).must_be_a_future_of_)),     \
                                       __typeof__(((void)0, (future).fallback_)), (__VA_ARGS__), \
                                       "ta_catch: " #__VA_ARGS__                                 \
                                       " must point to the type of the future " #future)))

/* Timers and events. */

/*
 * ta_future(void) ta_after(ta_ctx *cx, uint64_t milliseconds);
 *
 * Returns a future that ends when the given time has passed.
 */
#define ta_after(cx, milliseconds) TA_GEN_(future, void)(ta_raw_after(cx, milliseconds))

/*
 * ta_future(void) ta_closing(ta_ctx *cx);
 *
 * Returns a future that ends when this loop begins to drain, in ta_run or ta_close. Actors still
 * run at that time. A stored promise would hold up the drain, so an actor should then answer its
 * stored promises and store no more.
 *
 * The drain does not wait for work that this future's step begins. So save state in TA_ON_STOP.
 */
#define ta_closing(cx) TA_GEN_(future, void)(ta_raw_closing(cx))

/*
 * ta_stream(uint64_t) ta_every(ta_ctx *cx, uint64_t milliseconds);
 *
 * Returns a stream that gives one item in each period. The item is the period's number, counted
 * from 1. A reader that is late gets only the latest number. ta_cancel stops the stream. If memory
 * runs out, the stream's `id` is zero.
 */
#define ta_every(cx, milliseconds) TA_WRAPPED_(ta_stream(uint64_t), ta_raw_every(cx, milliseconds))

/*
 * int ta_debounce(self, ta_ctx *cx, ta_future(void) *timer, uint64_t ms, step, captures...);
 *
 * Runs a step after `ms` milliseconds, unless another ta_debounce with the same `timer` comes
 * first. Each call drops the step that is still waiting on `*timer`, and stores a new timer there.
 * `*timer` must be zero at first. In other ways it works like ta_then on ta_after, and returns the
 * same statuses.
 */
#define ta_debounce(self, cx, timer, milliseconds, ...)                                  \
    TA_CONTINUE_(ta_then_, "ta_debounce", "a timer, which gives void,", self, cx,        \
                 TA_GEN_(future, void)(ta_raw_debounce(cx, &(timer)->id, milliseconds)), \
                 TA_FIRST_(__VA_ARGS__), __VA_ARGS__)

/* The events of ta_when. Combine them with `|`. */
enum { TA_READABLE = 1, TA_WRITABLE = 2 };

/*
 * ta_future(int) ta_when(ta_ctx *cx, int descriptor, int events);
 *
 * Returns a future that ends when a file descriptor is ready for any of the `events`, or is hung
 * up. The future's value is the set of events that are ready. The descriptor stays yours, but do
 * not close it until the future has ended.
 */
#define ta_when(cx, descriptor, events) TA_GEN_(future, int)(ta_raw_when(cx, descriptor, events))

/* Blocking work. */

/*
 * ta_future(T) ta_offload(ta_ctx *cx, task, arguments...);
 *
 * Runs a TA_TASK on the thread pool, so that blocking work does not hold up the loop. The task
 * receives deep copies of the arguments. Returns the future of the task's result. The future fails
 * with TA_EFULL if the loop already has max_tasks tasks.
 *
 * Tasks begin in the order in which they were given. A task that has begun always runs to its end,
 * even if its future has failed. Closing the runtime marks the task as canceled, and waits for it
 * during what is left of drain_ms.
 */
#define ta_offload(cx, ...) TA_OFFLOAD_(cx, TA_FIRST_(__VA_ARGS__), __VA_ARGS__)

/*
 * Returns true if nobody waits for the task's result any more. A long task should check this, and
 * return early. Call it on the task's own thread.
 */
TA_API bool ta_task_canceled(const ta_task *task);

/*
 * Allocates memory for the task's result to point to. The runtime copies the result after the task
 * has returned, and frees this memory. Returns NULL if memory runs out. Call it on the task's own
 * thread.
 */
TA_API void *ta_task_alloc(ta_task *task, size_t size);

/*
 * Sets the task's error, with a dotted name and a message that is formatted as by printf. Returns
 * TA_EFAILED, for the task to return. Call it on the task's own thread.
 */
TA_API int ta_task_fail(ta_task *task, const char *name, const char *format, ...) TA_PRINTF_(3, 4);

/* Call options. */

/*
 * A call option that frees an ask, a stream or a task from the deadline and the cancellation that
 * it would inherit.
 *
 * A call option changes one call. The call options are ta_detached, ta_within, ta_expanding,
 * ta_with_metadata and ta_retrying. These rules hold for all of them:
 *
 * - Pass what the option returns in place of the call's `cx`. The result stands for the same loop
 *   as `cx`, but has another address.
 * - The option applies to that call only, and not to a call among its arguments.
 * - Options may be nested, as in ta_detached(ta_within(cx, 500)).
 * - ta_detached, ta_within and ta_expanding may also be written as a statement of their own. They
 *   then apply to the next call of the turn.
 */
TA_API ta_ctx *ta_detached(ta_ctx *cx);

/*
 * A call option that gives an ask a deadline. After that time, the ask fails with TA_EDEADLINE.
 * Zero milliseconds means no deadline.
 *
 *     greeter_greet(ta_within(cx, 500), to, "world");
 *
 * It can also set a deadline for a whole stream, for ta_wait or ta_await, and for any other future
 * except a timer. See ta_detached for the rules of call options.
 */
TA_API ta_ctx *ta_within(ta_ctx *cx, uint32_t milliseconds);

TA_END_

#endif
