/*
 * Futures: answers to come.
 *
 * A future is consumed once, by ta_wait, ta_then, ta_defer or ta_cancel; after that it gives
 * TA_ESTALE. One that an actor's turn leaves unused is discarded. Elsewhere it lasts until it is
 * consumed or the runtime closes.
 */
#ifndef TELLASK_FUTURE_H
#define TELLASK_FUTURE_H

#include <tellask/declare.h>

TA_BEGIN_

/*
 * int ta_wait(ta_ctx *cx, ta_future(T) future, T *value);
 *
 * Sends what is queued, and runs the loop until the future ends. `value` may be NULL; what it
 * points to is valid until the next ta_wait or ta_poll, and on failure it is zero. In a handler,
 * step or callback this fails with TA_EDEADLOCK, as it does when nothing could end the future.
 */
#define ta_wait(cx, future, value)                                                               \
    ta_raw_wait(cx, (future).id, TA_CHECKED_(__typeof__((future).type_), value, ta_wrong_wait_), \
                sizeof *(future).size_ - 1)

/*
 * int ta_then(self, ta_ctx *cx, ta_future(T) future, step, captures...);
 *
 * Runs the TA_STEP in a later turn, when the future ends, with deep copies of the captures. In an
 * actor the step is dropped if the actor stops first; elsewhere `self` is any pointer of yours.
 * Returns TA_LATER, for a handler to return, or an error, and then the step never runs.
 */
#define ta_then(self, cx, future, ...) \
    TA_GEN_(then, TA_FIRST_(__VA_ARGS__))(self, cx, future, __VA_ARGS__)

/* TA_LATER, TA_OK or the error that the future has ended with. It consumes nothing. */
#define ta_status(cx, future) ta_raw_status(cx, (future).id)

/* Gives up on a future. The call may still run, and counts toward max_asks until it is answered. */
#define ta_cancel(cx, future) ta_raw_cancel(cx, (future).id)

/* A ta_future(void) that ends after so many milliseconds. */
#define ta_after(cx, milliseconds) TA_GEN_(future, void)(ta_raw_after(cx, milliseconds))

/*
 * Gives the next ask on `cx` a deadline, after which it fails with TA_EDEADLINE, and returns `cx`:
 * greeter_greet(ta_within(cx, 500), to, "world"). It also bounds ta_ready
 * and ta_wait. Zero means none.
 */
TA_API ta_ctx *ta_within(ta_ctx *cx, uint32_t milliseconds);

TA_END_

#endif
