/*
 * Handlers that await: code that waits for a future and then goes on, top to bottom.
 *
 * A function may await if it is declared with TA_ASYNC, TA_ASYNC_START or TA_ACTIVITY, or if such a
 * function calls it. It runs on a stack of its own. Only that function waits; the loop never does.
 *
 * - Its arguments, its locals, the values that it awaits and its results of ta_fmt and ta_scratch
 *   are valid until it returns. So are its futures.
 * - Other calls to its actor may run during an await, and may change the actor's state. A serial
 *   actor takes no call until the handler of an ask or a tell has returned.
 * - Once started, it runs to its end. A caller that cancels, times out or disconnects does not
 *   interrupt it, or the asks that it makes. TA_CANCELABLE changes that.
 * - If its actor stops or crashes, each await fails at once, so that it can free what it holds.
 *   That happens before TA_ON_STOP.
 *
 * See docs/await.md.
 */
#ifndef TELLASK_AWAIT_H
#define TELLASK_AWAIT_H

#include <tellask/declare.h>

#ifndef __clang__
#pragma GCC system_header
#endif

/*
 * TA_ACTOR(bidder, account, TA_ASYNC(bid), TA_ASYNC(settle, TA_TIME_LIMIT(5000)));
 *
 * An option of TA_ACTOR: the handler of this method may await. Its signature stays the same, and so
 * does the meaning of what it returns. Callers see no difference.
 */
#define TA_ASYNC(...) (ta_option_async, __VA_ARGS__)

/*
 * TA_ACTOR(cache, lookup, TA_ASYNC_START(cache_load, (ta_ref(store), from)));
 *
 * An option of TA_ACTOR: like TA_ON_START, for a start function that may await. Calls to the actor
 * wait until the function has returned.
 */
#define TA_ASYNC_START(...) (ta_option_start, __VA_ARGS__), (ta_option_async_start, __VA_ARGS__)

/*
 * TA_ACTIVITY(poll_prices, ticker, (ta_str, symbol)) { ... }
 *
 * Defines background work that may await: its name, the type of `self`, and its parameters. The
 * body sees `self`, `cx` and the parameters. It returns as a step does, so a promise or a sink
 * among its parameters is ended for it.
 */
#define TA_ACTIVITY(name, ...) TA_ACTIVITY_(name, TA_FIRST_(__VA_ARGS__), __VA_ARGS__)

/* Options of the three above. They come last. */

/*
 * When the function has run for so many milliseconds, its await fails with TA_EDEADLINE, and what
 * it awaited is canceled. It then has as long again to clean up. After that, each await fails at
 * once. The default is 60,000, but a stream's handler and an activity have no limit by default.
 */
#define TA_TIME_LIMIT(milliseconds) (ta_option_limit, milliseconds)
#define TA_NO_TIME_LIMIT TA_TIME_LIMIT(UINT32_MAX)

/*
 * The handler gives up when its caller does. Its asks inherit the caller's deadline, and its awaits
 * fail with TA_ECANCELED or TA_EDEADLINE. To clean up after that, use ta_detached. The handlers of
 * streams and of TA_IDEMPOTENT methods are always cancelable, and so are activities.
 */
#define TA_CANCELABLE (ta_option_flag, TA_FLAG_CANCELABLE)

/*
 * int ta_await(ta_ctx *cx, ta_future(T) future, T *value);
 *
 * Waits until the future has ended, and consumes it. Returns TA_OK; or TA_END after a stream's last
 * item; or the future's error, which ta_last_error then describes. `value` may be NULL. On failure
 * it is set to the type's zero.
 *
 * ta_await(ta_within(cx, 500), ...) cancels the future after that time, and fails with
 * TA_EDEADLINE. ta_await(ta_detached(cx), ...) goes on waiting although the call was canceled.
 *
 * In a function that was not declared to await, this fails with TA_EINVAL and logs the reason.
 */
#define ta_await(cx, future, value)                                                       \
    ta_raw_await(cx, (future).must_be_a_future_,                                          \
                 TA_CHECKED_(__typeof__(((void)0, (future).must_be_a_future_of_)), value, \
                             "ta_await: " #value                                          \
                             " must point to the type of the future " #future),           \
                 sizeof *(future).size_ - 1)

/* Returns from the function if the status is an error: TA_TRY(ta_await(cx, future, &value)); */
#define TA_TRY(...)                     \
    do {                                \
        int ta_status_ = (__VA_ARGS__); \
        if (ta_status_ < 0)             \
            return ta_status_;          \
    } while (0)

/*
 * ta_future(void) ta_launch(self, ta_ctx *cx, activity, arguments...);
 *
 * Starts a TA_ACTIVITY in a later turn, with deep copies of the arguments. It belongs to the
 * running actor. Outside an actor it belongs to the loop, and `self` is any pointer of yours.
 *
 * The future ends when the activity returns, and ta_cancel of it cancels the activity. If you leave
 * the future unused, the activity runs on, and a failure is logged. Past max_waiting_handlers the
 * future fails with TA_EFULL. Neither a drain nor a logout waits for an activity.
 */
#define ta_launch(self, cx, ...) TA_LAUNCH_(self, cx, TA_FIRST_(__VA_ARGS__), __VA_ARGS__)

TA_BEGIN_

/*
 * For a long loop that awaits. ta_rewind frees the values that were awaited since ta_mark, and the
 * results of ta_fmt and ta_scratch since then. A mark may be used again and again.
 *
 * Without this, that memory lasts until the function returns. Once it is over max_decoded_bytes,
 * awaits fail with TA_ELIMIT. Values without strings, lists or references take no memory. Outside a
 * function that may await, these two do nothing.
 */
TA_API size_t ta_mark(ta_ctx *cx);
TA_API void ta_rewind(ta_ctx *cx, size_t mark);

TA_END_

#endif
