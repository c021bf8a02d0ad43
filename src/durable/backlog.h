/*
 * Backlogs: released outputs whose destination has no room, such as a full mailbox or a slow reader.
 *
 * - Each destination has its own, so it delays no other output of the same actor.
 * - Later outputs for that destination join it, and so keep their order.
 * - The gate refuses tells and items for a destination that is behind. So a backlog stays small.
 */
#ifndef DURABLE_BACKLOG_H
#define DURABLE_BACKLOG_H

#include "durable/output.h"

size_t tai_backlog_size(const ta_ctx *cx, ta_handle to);

static inline bool backlog_exists(const ta_ctx *cx, ta_handle to)
{
    return unlikely(durable_loop(cx)->backlogs.count > 0) && tai_backlog_size(cx, to) > 0;
}

/* Copies the output. If it cannot wait, it is dropped. */
void tai_backlog_add(ta_ctx *cx, const struct held *held);

#endif
