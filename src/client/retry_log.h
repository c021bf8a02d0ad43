/*
 * The retry log: copies of a remote's idempotent asks that are in flight. failover.h sends them
 * again if the connection is lost.
 *
 * - It holds at most channel_credit_bytes. Further asks are not copied, and so are not retried.
 * - An ask is retried at most three times, because it may be what crashes the instances.
 */
#ifndef CLIENT_RETRY_LOG_H
#define CLIENT_RETRY_LOG_H

#include "actor/send.h"

/* These `proxy_bits` of a future count how often its call has been sent again. */
enum { PROXY_RETRIES = 3 };

/* All zeros is an empty log. */
struct retry_log {
    struct record_queue calls; /* see saved_calls.h; some have been answered already */
    size_t compact_at;         /* the size at which the answered ones are removed */
    ta_handle last;            /* the future of the newest call */
    bool is_disabled;          /* no other instance would take the calls */
};

struct asks;

/* Call it after each call has been sent. It ignores calls that must not be repeated. */
void tai_retry_log_add(ta_ctx *cx, struct retry_log *log, const struct outgoing_call *outgoing);

/* Takes the retryable asks out of `asks` and the log, and returns them as saved calls. */
struct record_queue tai_retry_log_take(ta_ctx *cx, struct retry_log *log, struct asks *asks);

void tai_retry_log_clear(ta_ctx *cx, struct retry_log *log);

#endif
