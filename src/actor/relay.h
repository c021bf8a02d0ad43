/*
 * Calls that have come in from a channel or another loop. One for an actor of this loop is run or
 * posted. Any other is relayed: made anew, with its outcome forwarded to its origin.
 */
#ifndef ACTOR_RELAY_H
#define ACTOR_RELAY_H

#include "actor/promise.h"

/* These are for outside a turn, and a target that has room. A failure goes to the origin. */
void tai_deliver(ta_ctx *cx, ta_handle to, const struct delivery *delivery);
void tai_relay(ta_ctx *cx, ta_handle to, const struct message *head, const void *arguments);

/* Gives a message's `who`. False if the call has been refused instead, for want of memory. */
bool tai_delivery_accept(ta_ctx *cx, const struct delivery *delivery, ta_handle *who);

/* For a call that will not run, and has no promise. */
void tai_delivery_refuse(ta_ctx *cx, const struct delivery *delivery, const ta_error *why);

/* From now on no actor owns it. */
void tai_promise_disown(struct promise *promise);

/* Passes on the failure of what a promise, which may be stale, was forwarded to. */
void tai_forward_failure(ta_ctx *cx, ta_handle handle, const ta_error *error);

#endif
