/*
 * An endpoint's output: when it is flushed, when it is freed, and who waits for room in it.
 *
 * - Output is flushed when FLUSH_BYTES have gathered, and otherwise at the end of the loop's pass.
 * - Output is freed when the peer has acknowledged it. Without acks, it is freed once written.
 * - The peer's calls run only while it keeps up with our output. Streams stop at half of that
 *   limit, to leave room for calls.
 */
#ifndef RPC_OUTPUT_H
#define RPC_OUTPUT_H

#include "rpc/endpoint.h"

#define FLUSH_BYTES (60 * KIB)

static inline size_t endpoint_unwritten(const struct endpoint *endpoint)
{
    return (size_t)(endpoint->out.queue.committed - endpoint->out.written);
}

/* Returns how much output the peer is known to have. Without acks, that is what was written. */
static inline uint64_t endpoint_confirmed(const struct endpoint *endpoint)
{
    return endpoint->dialect->has_acks ? endpoint->out.confirmed : endpoint->out.written;
}

/* Whether a call from the peer may run. */
static inline bool endpoint_takes_calls(const struct endpoint *endpoint)
{
    const ta_limits *limits = endpoint->limits;
    return likely(queue_size(&endpoint->out.queue) < limits->max_unacked_bytes &&
                  endpoint->calls.unanswered < limits->max_asks) ||
           endpoint->output_lost;
}

static inline size_t endpoint_item_limit(const struct endpoint *endpoint)
{
    return endpoint->cx->options.limits.max_unacked_bytes / 2;
}

static inline bool endpoint_takes_items(const struct endpoint *endpoint)
{
    return queue_size(&endpoint->out.queue) < endpoint_item_limit(endpoint);
}

void tai_endpoint_plan_flush(struct endpoint *endpoint);

/* Call this after a message has been committed to the queue. */
static inline void endpoint_committed(struct endpoint *endpoint)
{
    if (unlikely(endpoint->out.queue.committed >= endpoint->out.flush_at))
        tai_endpoint_plan_flush(endpoint);
}

/* Whether a call or a sender waits for room. */
static ALWAYS_INLINE bool endpoint_has_waiters(const struct endpoint *endpoint)
{
    return unlikely((endpoint->published.stall.is_active | endpoint->out.blocked) ||
                    !list_is_empty(&endpoint->calls.waiting) ||
                    !list_is_empty(&endpoint->out.streaming) ||
                    !list_is_empty(&endpoint->out.waiting));
}

/* Wakes the peer's calls and our senders that waited for room, if there is some now. */
void tai_endpoint_wake_waiters(struct endpoint *endpoint);

/* For the driver: it has taken `size` more bytes, or can never take any more. */
void tai_endpoint_wrote(struct endpoint *endpoint, size_t size);
void tai_endpoint_output_lost(struct endpoint *endpoint, const ta_error *error);

#endif
