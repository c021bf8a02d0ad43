/*
 * Background steps: steps that a peer's call has left behind, and that serve no call. They come
 * from a tell, or from an ask that has been answered.
 *
 * No caller is charged for them, and they can outlive the peer. So the loop counts their memory.
 * Over a quarter of max_buffer_bytes, it ends the oldest.
 */
#ifndef ACTOR_FUTURE_BACKGROUND_H
#define ACTOR_FUTURE_BACKGROUND_H

#include "actor/future/future.h"

/* Counts a future whose step serves no call. It does nothing unless a peer's call made the step. */
void tai_background_add(ta_ctx *cx, struct future *future);

/* Call this when a future with FUTURE_BACKGROUND is released. */
void tai_background_forget(ta_ctx *cx, struct future *future);

#endif
