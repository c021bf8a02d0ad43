/*
 * Bridges: the sending side of messages between loops. A loop has one for each loop it sends to.
 *
 * - Messages are copied into a batch. The batch is pushed onto the other loop's inbox when 16 KiB
 *   has gathered or the pass ends, so messages keep their order.
 * - A bridge has no flow control of its own. Calls add theirs: see actor/cross_loop_credit.h.
 * - If there is no memory for a message, the other loop's `on_lost_message` hook runs.
 */
#ifndef LOOP_BRIDGE_H
#define LOOP_BRIDGE_H

#include "base/slots.h"
#include "loop/inbox.h"
#include "loop/tasks.h"

struct bridge {
    unsigned to;
    struct record_queue out; /* the batch that is being filled */
    struct task flush;
};

/* A loop's bridges, by the number of the other loop. Those that are not open yet are NULL. */
static inline struct bridge *bridge_at(const struct buffer *bridges, size_t loop)
{
    return buffer_items(bridges, struct bridge *)[loop];
}

static inline size_t bridge_count(const struct buffer *bridges)
{
    return buffer_count(bridges, struct bridge *);
}

/* Returns NULL, with ta_last_error set, if memory runs out or there is no such loop. */
struct bridge *tai_bridge_to(ta_ctx *cx, unsigned loop);

/*
 * Adds a message, and returns its head to fill in. Returns NULL, with ta_last_error set, on
 * failure.
 */
void *tai_bridge_put(ta_ctx *cx, struct bridge *bridge, size_t head_size, const ta_type *type,
                     const void *value);

/*
 * Sends to the loop of the message's target, even if that is this one. Returns false if it was
 * lost.
 */
bool tai_bridge_send(ta_ctx *cx, struct loop_message message);

/* A target that only names a loop. */
static inline ta_handle loop_as_target(unsigned loop)
{
    return handle_prefix(loop, HANDLE_REFERENCE);
}

void tai_bridge_flush(ta_ctx *cx, unsigned loop);

/* Sends a message with a copy of the value. Returns the message's size, or an error. */
ptrdiff_t tai_bridge_send_value(ta_ctx *cx, struct loop_message head, const ta_type *type,
                                const void *value);

/* Tells the target's loop that a message for it could not be sent. */
COLD void tai_bridge_report_loss(ta_ctx *cx, ta_handle target);

void tai_bridge_free_all(ta_ctx *cx);

#endif
