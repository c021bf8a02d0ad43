/*
 * Snapshots: an actor's stored part as bytes, and back. These set ta_last_error on failure.
 */
#ifndef DURABLE_SNAPSHOT_H
#define DURABLE_SNAPSHOT_H

#include "durable/state.h"

/* Fails unless each change to a value of this type can be seen, and the value can be stored. */
int tai_snapshot_check_type(ta_ctx *cx, const ta_type *type);

/* Encodes a value of at most max_state_bytes. The bytes are valid until the next call. */
int tai_snapshot_encode(ta_ctx *cx, const ta_type *type, const void *value, struct span *bytes);

/* The value is valid until the next call, within the turn. Returns NULL on failure. */
void *tai_snapshot_decode(ta_ctx *cx, const ta_type *type, struct span bytes);

/* Adds the actor's state to its open changes. */
int tai_snapshot_take(ta_ctx *cx, struct durable *self);

/* Sets the actor's state. Call this in a turn of the actor, which then owns the memory. */
int tai_snapshot_restore(ta_ctx *cx, struct durable *self, struct span bytes);

void tai_snapshot_forget(ta_ctx *cx, struct durable *self);

#endif
