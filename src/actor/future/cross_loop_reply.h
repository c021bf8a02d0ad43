/*
 * Replies, failures, credit and cancels between a future and a promise on different loops.
 *
 * These messages need no credit. If there is no memory for one, the other loop fails all of its
 * calls to other loops, so that no future waits for ever.
 */
#ifndef ACTOR_FUTURE_CROSS_LOOP_REPLY_H
#define ACTOR_FUTURE_CROSS_LOOP_REPLY_H

#include "actor/future/state.h"

/* The target is a future or a promise of another loop. They return as ta_reply does. */
int tai_cross_loop_reply(ta_ctx *cx, ta_handle target, const ta_type *type, const void *value);
int tai_cross_loop_fail(ta_ctx *cx, ta_handle target, const ta_error *error);

/* Grants credit to the future's stream on the callee's loop. A credit of 0 cancels the call. */
void tai_cross_loop_signal(ta_ctx *cx, ta_handle callee, ta_handle future, size_t credit);

/* Fails every pending future whose callee is on another loop. */
COLD void tai_cross_loop_abort_all(ta_ctx *cx);

#endif
