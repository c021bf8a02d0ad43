/*
 * Bindings: references that reach one key of a kind.
 *
 * A binding is a counted reference, which the loop that made it frees. Any loop may read it, under
 * the runtime's lock. So a call through it goes straight to its key's loop, like any keyed call.
 */
#ifndef ACTOR_KEYED_BINDING_H
#define ACTOR_KEYED_BINDING_H

#include "actor/keyed/state.h"

/* These set ta_last_error on failure. */

/* Returns a borrowed reference, or 0. The key must have its target. */
ta_handle tai_binding_open(ta_ctx *cx, const struct key *key);

/* Returns the target of a binding's key, or 0 if the binding is stale. */
ta_handle tai_binding_target(ta_ctx *cx, ta_handle handle);

/* Fails unless this is the binding's key. */
int tai_binding_check(ta_ctx *cx, ta_handle handle, const struct key *key);

/*
 * Returns the kind of a binding, and sets its key. Returns NULL for any other handle, and sets no
 * error. The key is valid while the caller holds the runtime's lock, which it must.
 */
const struct kind *tai_binding_read(const ta_ctx *cx, ta_handle handle, struct span *key);

void tai_binding_free_all(struct keyed_registry *registry);

#endif
