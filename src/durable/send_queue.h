/*
 * Send queues: released outputs whose destination has no room, such as a full mailbox or a slow
 * reader.
 *
 * - Each destination has its own, so it delays no other output of the same actor.
 * - Later outputs for that destination join it, and so keep their order.
 * - The gate refuses tells and items for a destination that is behind. So a send queue stays small.
 */
#ifndef DURABLE_SEND_QUEUE_H
#define DURABLE_SEND_QUEUE_H

#include "durable/output.h"

size_t tai_send_queue_size(const ta_ctx *cx, ta_handle to);

static inline bool send_queue_exists(const ta_ctx *cx, ta_handle to)
{
    return unlikely(durable_loop(cx)->send_queues.count > 0) && tai_send_queue_size(cx, to) > 0;
}

/* Copies the output. If it cannot wait, it is dropped. */
void tai_send_queue_add(ta_ctx *cx, const struct held *held);

#endif
