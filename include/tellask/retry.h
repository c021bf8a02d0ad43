/*
 * Retries: an ask that is sent again, with backoff and jitter, while that is safe.
 *
 * These errors are safe to retry:
 *
 * - TA_ENOTSENT and TA_EFULL, because the call did not run;
 * - TA_ELOST and TA_EDEADLINE, if the method is TA_IDEMPOTENT;
 * - those that the policy names.
 *
 * See docs/retries.md.
 */
#ifndef TELLASK_RETRY_H
#define TELLASK_RETRY_H

#include <tellask/types.h>

TA_BEGIN_

/* Zero means the default. */
typedef struct ta_retry_policy {
    uint32_t max_attempts;       /* including the first: 5 */
    uint32_t first_backoff_ms;   /* it doubles after each attempt: 100 */
    uint32_t max_backoff_ms;     /* 5,000, or first_backoff_ms if that is more */
    uint32_t attempt_timeout_ms; /* an attempt then fails with TA_EDEADLINE: none */
    const char *safe_errors;     /* names, separated by commas: "store.busy,store.locked" */
} ta_retry_policy;

/*
 * An option of one ask: store_get(ta_retrying(ta_within(cx, 2000), NULL), to, key). It may be
 * nested with the other options. `policy` may be NULL. It is copied, but `safe_errors` must stay
 * valid until the ask has been made. The ask copies its arguments and metadata, and retains its
 * target.
 *
 * Each wait is random, from half of the backoff to all of it. The ask's deadline, its own or an
 * inherited one, bounds all attempts together. If a wait would pass it, the ask fails at once.
 *
 * The ask fails with the last attempt's error, and the message says how many attempts were made.
 * But if an earlier attempt may have run, TA_ENOTSENT and TA_EFULL become TA_ELOST. No attempt
 * follows a cancel, or the stop of the actor whose step waits. Later calls may overtake a retry.
 *
 * A tell, a stream, and an ask with a stream or a promise among its arguments fail with TA_EINVAL,
 * and are not sent. A function that makes no call, such as ta_wait, ignores this option.
 */
TA_API ta_ctx *ta_retrying(ta_ctx *cx, const ta_retry_policy *policy)
    __attribute__((warn_unused_result));

TA_END_

#endif
