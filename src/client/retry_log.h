/*
 * The retry log: copies of a remote's asks that are in flight, and that can be sent again if the
 * connection is lost. There are two sorts:
 *
 * - An idempotent ask to a service is sent again as it is, to any instance.
 * - An ask to a durable kind is sent again with a retry tag, and only to a server of the same
 *   store. See base/retry_tag.h.
 *
 * The log holds at most channel_credit_bytes. Further asks are not copied, and so are not retried.
 * An ask is retried at most three times, because it may be what crashes the server.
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
    bool is_for_service;
    bool is_disabled; /* no other instance would take the calls */
};

struct endpoint;

/* Call it before each call is sent. It fails a retry that this endpoint's server must not get. */
int tai_retry_log_check(const struct endpoint *endpoint, const struct outgoing_call *outgoing);

/* Call it after each call has been sent. It ignores calls that must not be repeated. */
void tai_retry_log_add(struct retry_log *log, struct endpoint *endpoint,
                       const struct outgoing_call *outgoing);

/* Returns a sequence number of the endpoint below which no call will be retried. It may be 0. */
int64_t tai_retry_log_settled(struct retry_log *log, const struct endpoint *endpoint);

/* Takes the retryable asks out of the endpoint and the log, and returns them as saved calls. */
struct record_queue tai_retry_log_take(struct retry_log *log, struct endpoint *endpoint);

void tai_retry_log_clear(ta_ctx *cx, struct retry_log *log);

#endif
