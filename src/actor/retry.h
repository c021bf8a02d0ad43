/*
 * Retried asks. The user has the *outer* future, which a retry produces. Each *attempt* is an
 * ordinary ask with a future of its own.
 *
 * - At any time, a retry has one attempt under way or one backoff timer.
 * - The outer future has the deadline and the parent call. When it ends, the retry is freed.
 * - Only ta_retrying leads to retry.c. Nothing in this header links it.
 */
#ifndef ACTOR_RETRY_H
#define ACTOR_RETRY_H

#include "actor/future/future.h"

/* In a future's `proxy_bits`. The proxies use the low bits. */
enum { RETRY_OUTER = 1 << 7, RETRY_ATTEMPT = 1 << 6 };

/* The first member of a retry. It is the `then.self` of each attempt. */
struct retry_link {
    struct producer producer;
    struct future *outer;
    ta_handle awaited; /* the future of the attempt or of the backoff timer; or 0 */
};

/* Returns the pending attempt of an outer future. NULL during a backoff, or for any other future.
 */
static inline struct future *retry_attempt_of(const ta_ctx *cx, const struct future *outer)
{
    if (!(outer->proxy_bits & RETRY_OUTER) || !(outer->flags & FUTURE_HAS_PRODUCER))
        return NULL;
    struct future *attempt = future_pending(
        cx, container_of(outer->callee.producer, struct retry_link, producer)->awaited);
    return attempt && (attempt->proxy_bits & RETRY_ATTEMPT) ? attempt : NULL;
}

/* Returns the outer future of a pending attempt, or NULL for any other future. */
static inline struct future *retry_outer_of(const struct future *attempt)
{
    return (attempt->proxy_bits & RETRY_ATTEMPT) && attempt->state == FUTURE_PENDING
               ? ((const struct retry_link *)attempt->then.self)->outer
               : NULL;
}

#endif
