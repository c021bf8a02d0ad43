/*
 * Calls to an actor on another loop. Their flow control is in cross_loop_credit.h.
 *
 * - A call whose target is full waits in an *overflow queue* on the target's loop, and its sender
 *   is told to pause. So such a queue holds at most the credit of one bridge.
 * - The queue of a proxy holds as much again before the pause.
 * - Later calls to the same target join the queue, so the order is kept.
 */
#ifndef ACTOR_CROSS_LOOP_H
#define ACTOR_CROSS_LOOP_H

#include "actor/core/call.h"
#include "loop/loop.h"

/* Works as a proxy's `send` does. */
int tai_cross_loop_call(ta_ctx *cx, ta_handle to, const struct outgoing_call *outgoing);

/* Returns the messages from that loop that wait for the target, or NULL. */
const struct record_queue *tai_cross_loop_overflow(ta_ctx *cx, unsigned loop, ta_handle target);

/* Fails the calls that wait in the loop's overflow queues. */
void tai_cross_loop_drop_waiting(ta_ctx *cx, const ta_error *why);

#endif
