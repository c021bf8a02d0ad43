/*
 * Forwarding: a promise is answered with the outcome of a future.
 *
 * The future becomes a child of the promise, so a cancel reaches the callee. No actor owns a
 * forwarded promise, so it is answered even if its actor stops.
 */
#ifndef ACTOR_FUTURE_FORWARD_H
#define ACTOR_FUTURE_FORWARD_H

#include "actor/future/future.h"
#include "actor/future/promise.h"

/* Takes the promise away from its actor, so that it survives the actor's stop. */
void tai_promise_disown(struct promise *promise);

/* Fails a forwarded promise with the error of its source. The promise may be stale. */
void tai_forward_failure(ta_ctx *cx, ta_handle handle, const ta_error *error);

/* Consumes the future. The promise may be stale or of another loop. */
void tai_forward_future(ta_ctx *cx, ta_handle handle, struct future *future);

/* Returns the promise that the future is forwarded to, or 0. */
ta_handle tai_forward_target(const struct future *future);

/* ta_forward, for the handle of a future. */
int tai_forward_checked(ta_ctx *cx, ta_handle handle, ta_handle from);

#endif
