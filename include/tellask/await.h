/*
 * Handlers that await: code that waits for a future and then continues on its next line.
 *
 * A function may await if it is declared with TA_ASYNC, TA_ASYNC_START or TA_ACTIVITY, or if such a
 * function calls it. It runs on a stack of its own, on its loop's thread. An await suspends only
 * that function, and the loop keeps running other work.
 *
 * - The function's arguments, locals and futures are valid until it returns. So are the values that
 *   it has awaited, and its results of ta_fmt and ta_scratch.
 * - Other calls to the actor may run during an await, and may change the actor's state. But a
 *   serial actor takes no call until the handler of an ask or a tell has returned.
 * - A function that has started runs to its end. A caller that cancels, times out or disconnects
 *   does not interrupt the function or its asks. TA_CANCELABLE changes that.
 * - If the actor stops or crashes, each await fails at once with TA_ENOACTOR, so that the function
 *   can free what it holds. That happens before TA_ON_STOP runs.
 *
 * Call each function on the thread of its `cx`. See docs/await.md.
 */
#ifndef TELLASK_AWAIT_H
#define TELLASK_AWAIT_H

#include <tellask/declare.h>

#ifndef __clang__
#pragma GCC system_header
#endif

/* Declaring functions that await. */

/*
 * TA_ACTOR(bidder, account, TA_ASYNC(bid), TA_ASYNC(settle, TA_TIME_LIMIT(5000)));
 *
 * An option of TA_ACTOR that lets the handler of one method await. The handler keeps its signature,
 * and its return value keeps its meaning. Callers see no difference.
 */
#define TA_ASYNC(...) (ta_option_async, __VA_ARGS__)

/*
 * TA_ACTOR(cache, lookup, TA_ASYNC_START(cache_load, (ta_ref(store), from)));
 *
 * An option of TA_ACTOR that replaces TA_ON_START, for a start function that may await. Calls to
 * the actor wait until the function has returned.
 */
#define TA_ASYNC_START(...) (ta_option_start, __VA_ARGS__), (ta_option_async_start, __VA_ARGS__)

/*
 * TA_ACTIVITY(poll_prices, ticker, (ta_str, symbol)) { ... }
 *
 * Defines an activity, which is background work that may await. ta_launch starts it. The arguments
 * are the activity's name, the type of `self`, and its parameters.
 *
 * The body sees `self`, `cx` and the parameters. It returns the same statuses as a step. Unless it
 * returns TA_LATER, an unanswered promise among its parameters fails, and a sink among them ends.
 */
#define TA_ACTIVITY(name, ...) TA_ACTIVITY_(name, TA_FIRST_(__VA_ARGS__), __VA_ARGS__)

/*
 * Options of TA_ASYNC, TA_ASYNC_START and TA_ACTIVITY, which come after the other arguments.
 * TA_TIME_LIMIT sets how long the function may take. TA_NO_TIME_LIMIT removes the limit. The
 * default is 60,000 ms, but a stream's handler and an activity have no limit by default.
 *
 * When the time has passed, the current await fails with TA_EDEADLINE, and its future is canceled.
 * The function then has the same time again to clean up. After that, each await fails at once.
 */
#define TA_TIME_LIMIT(milliseconds) (ta_option_limit, milliseconds)
#define TA_NO_TIME_LIMIT TA_TIME_LIMIT(UINT32_MAX)

/*
 * An option that makes a handler give up when its caller does. It stands in the same place as
 * TA_TIME_LIMIT. The handler's asks inherit the caller's deadline. When the caller gives up, the
 * handler's awaits fail with TA_ECANCELED or TA_EDEADLINE. To clean up after that, make the asks
 * with ta_detached.
 *
 * Activities, the handlers of streams, and the handlers of TA_IDEMPOTENT methods are always
 * cancelable.
 */
#define TA_CANCELABLE (ta_option_flag, TA_FLAG_CANCELABLE)

/* Awaiting. */

/*
 * int ta_await(ta_ctx *cx, ta_future(T) future, T *value);
 *
 * Suspends the function until the future has ended, and consumes the future. Returns TA_OK, or
 * TA_END after a stream's last item, or the future's error. ta_last_error describes that error.
 *
 * The result is stored in `*value`, unless `value` is NULL. It is valid until the function returns,
 * or until ta_rewind frees it. On failure `*value` is the type's zero.
 *
 * With ta_within(cx, 500) in place of `cx`, the await cancels the future after that time, and fails
 * with TA_EDEADLINE. With ta_detached(cx), it keeps waiting even if the handler's own call has been
 * canceled.
 *
 * In a function that may not await, ta_await fails with TA_EINVAL and logs the reason. Use ta_wait
 * in main, and ta_then in a plain handler.
 */
#define ta_await(cx, future, value)                                                       \
    ta_raw_await(cx, (future).must_be_a_future_,                                          \
                 TA_CHECKED_(__typeof__(((void)0, (future).must_be_a_future_of_)), value, \
                             "ta_await: " #value                                          \
                             " must point to the type of the future " #future),           \
                 sizeof *(future).size_ - 1)

/*
 * TA_TRY(ta_await(cx, future, &value));
 *
 * Evaluates a status once. If the status is an error, the enclosing function returns it. TA_LATER
 * and TA_END are not errors.
 */
#define TA_TRY(...)                     \
    do {                                \
        int ta_status_ = (__VA_ARGS__); \
        if (ta_status_ < 0)             \
            return ta_status_;          \
    } while (0)

/*
 * ta_future(void) ta_launch(self, ta_ctx *cx, activity, arguments...);
 *
 * Starts a TA_ACTIVITY in a later turn, with deep copies of the arguments. The activity belongs to
 * the running actor. Outside an actor it belongs to the loop, and `self` is any pointer of yours.
 *
 * Returns a future that ends when the activity returns. ta_cancel of that future cancels the
 * activity. If you leave the future unused, the activity runs on, and a failure is logged. If
 * activities and streams' handlers already take half of max_waiting_handlers, the future fails with
 * TA_EFULL.
 *
 * Neither a drain nor a logout waits for an activity.
 */
#define ta_launch(self, cx, ...) TA_LAUNCH_(self, cx, TA_FIRST_(__VA_ARGS__), __VA_ARGS__)

TA_BEGIN_

/*
 * These free memory in a long loop that awaits. ta_mark returns a mark, and you may rewind to the
 * same mark many times. ta_rewind frees what the function has gathered since that mark:
 *
 * - the values that it has awaited, and its results of ta_fmt, ta_scratch and ta_last_error;
 * - the futures that it has not consumed. Their asks run on, and a failure is logged.
 *
 * Without ta_rewind, that memory lasts until the function returns. Once it exceeds
 * max_decoded_bytes, awaits fail with TA_ELIMIT. Values without strings, lists or references take
 * no such memory. In a function that may not await, ta_mark and ta_rewind do nothing.
 */
TA_API uint64_t ta_mark(ta_ctx *cx);
TA_API void ta_rewind(ta_ctx *cx, uint64_t mark);

TA_END_

#endif
