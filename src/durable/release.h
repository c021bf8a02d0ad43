/*
 * Emptying an actor's gate: after its commit, or because there will be none.
 *
 * Call these outside a gated turn.
 */
#ifndef DURABLE_RELEASE_H
#define DURABLE_RELEASE_H

#include "durable/state.h"

/* Sends the actor's first outputs. One whose destination has no room goes to a send queue. */
void tai_release_send(ta_ctx *cx, struct durable *self, size_t count);

/* Drops all the actor's outputs but the first `kept`. Their calls fail with `why`. */
void tai_release_drop(ta_ctx *cx, struct durable *self, size_t kept, const ta_error *why);

#endif
