/*
 * What a detached coroutine's status means for its call. It is the same as for a handler's.
 */
#ifndef ACTOR_AWAIT_OUTCOME_H
#define ACTOR_AWAIT_OUTCOME_H

#include "actor/await/state.h"
#include "actor/future/promise.h"

/* Makes the loop's last error the one that the coroutine has returned the code of, if it had one.
 */
COLD void tai_outcome_recall_error(ta_ctx *cx, const struct coroutine *coroutine);

/* `promise` is NULL if the call has none, or has been answered. */
void tai_outcome_report(ta_ctx *cx, const struct coroutine *coroutine, struct promise *promise);

static ALWAYS_INLINE void outcome_report(ta_ctx *cx, const struct coroutine *coroutine)
{
    struct promise *promise = promise_find(cx, coroutine->call.promise);
    if (promise || coroutine->status < 0 || coroutine->kept_arguments)
        tai_outcome_report(cx, coroutine, promise);
}

#endif
