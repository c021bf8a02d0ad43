/*
 * Background steps: those that a peer's call has left behind, and that serve no call. They come
 * from a tell, or from an ask that has been answered.
 *
 * Nobody is charged for them, and they outlast the peer. So the loop counts them, and past a
 * quarter of max_buffer_bytes it ends the oldest, as it does with abandoned calls.
 */
#ifndef ACTOR_FUTURE_BACKGROUND_H
#define ACTOR_FUTURE_BACKGROUND_H

#include "actor/future/future.h"

/* For a future that has a step and serves no call. It does nothing unless a peer has caused it. */
void tai_background_add(ta_ctx *cx, struct future *future);

/* For one with FUTURE_BACKGROUND that is being released. */
void tai_background_forget(ta_ctx *cx, struct future *future);

#endif
