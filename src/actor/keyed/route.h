/*
 * Routing: from a call's arguments to the loop and the actor of its key.
 *
 * - A key's loop is chosen by a hash with a secret, so a peer cannot aim its keys at one loop.
 * - All the calls of one sender to one key take the same path, so they keep their order.
 */
#ifndef ACTOR_KEYED_ROUTE_H
#define ACTOR_KEYED_ROUTE_H

#include "actor/keyed/state.h"

/* Sets the target of a key that has its text. */
void tai_route_key(const ta_ctx *cx, const struct kind *kind, struct key *key);

/* These are hooks: see core/keyed.h. */
const ta_behavior *tai_route_behavior(ta_ctx *cx, ta_handle handle);
int tai_route_call(ta_ctx *cx, ta_handle to, const struct outgoing_call *outgoing);
int tai_route_readiness(ta_ctx *cx, ta_handle to, enum call_class call_class, struct task *task);
ta_handle tai_route_awaited_target(ta_ctx *cx, ta_handle handle);
int tai_route_locate(ta_ctx *cx, ta_handle to, const ta_method *method, const void *arguments,
                     struct key *key);
void tai_route_deliver(ta_ctx *cx, const struct key *key, const struct incoming_call *call);
void tai_route_end_watches(ta_ctx *cx);

#endif
