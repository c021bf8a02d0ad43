/*
 * Retries: sending an ask again after a failure, with backoff and jitter.
 *
 * An ask is retried only after an error that makes a retry safe:
 *
 * - TA_ENOTSENT and TA_EFULL are always safe, because the call did not run.
 * - TA_ELOST and TA_EDEADLINE are safe if the method is TA_IDEMPOTENT.
 * - The errors that the policy names in `safe_errors` are safe.
 *
 * See docs/how-to/retries.md.
 */
#ifndef TELLASK_RETRY_H
#define TELLASK_RETRY_H

#include <tellask/types.h>

TA_BEGIN_

/* Says how often and how soon an ask is retried. A field that is zero takes its default. */
typedef struct ta_retry_policy {
    /* The most attempts, including the first. Default: 5. */
    uint32_t max_attempts;

    /* The backoff before the first retry. It doubles after each attempt. Default: 100 ms. */
    uint32_t first_backoff_ms;

    /* The longest backoff. Default: 5,000 ms, or first_backoff_ms if that is more. */
    uint32_t max_backoff_ms;

    /* The time after which one attempt fails with TA_EDEADLINE. Default: no limit. */
    uint32_t attempt_timeout_ms;

    /*
     * The names of more errors that are safe to retry, separated by commas, as in
     * "store.busy,store.locked". Default: none.
     */
    const char *safe_errors;
} ta_retry_policy;

/*
 * A call option that retries one ask. Pass its result in place of `cx`, on the thread of `cx`. It
 * may be nested with the other call options (see ta_detached):
 *
 *     store_get(ta_retrying(ta_within(cx, 2000), NULL), to, key);
 *
 * `policy` may be NULL, for the defaults. The policy is copied, but the string `safe_errors` must
 * stay valid until the ask has been made. The ask copies its arguments and metadata, and retains
 * its target.
 *
 * Each wait between attempts is a random time from half of the backoff to all of it. The ask's
 * deadline, whether its own or inherited, covers all attempts together. If a wait would pass the
 * deadline, the ask fails at once.
 *
 * If no attempt succeeds, the ask fails with the last attempt's error. The message says how many
 * attempts were made. If an earlier attempt may have run, TA_ENOTSENT and TA_EFULL become TA_ELOST.
 *
 * The attempts stop when the ask is canceled, or when the actor whose step waits for it stops.
 * Later calls may overtake a retry.
 *
 * A tell or a stream cannot be retried. Nor can an ask with a stream or a promise among its
 * arguments. Such a call fails with TA_EINVAL, and is not sent. A function that makes no call, such
 * as ta_wait, ignores this option.
 */
TA_API ta_ctx *ta_retrying(ta_ctx *cx, const ta_retry_policy *policy)
    __attribute__((warn_unused_result));

TA_END_

#endif
