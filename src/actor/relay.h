/*
 * Relaying a call: it is made anew, with its context, and its outcome is forwarded to its origin.
 */
#ifndef ACTOR_RELAY_H
#define ACTOR_RELAY_H

#include "actor/promise.h"

/* For outside a turn, and a target that has room. A failure goes to the origin. */
void tai_relay(ta_ctx *cx, ta_handle to, const struct message *head, const void *arguments);

/* From now on no actor owns it. */
void tai_promise_disown(struct promise *promise);

/* Passes on the failure of what a promise, which may be stale, was forwarded to. */
void tai_forward_failure(ta_ctx *cx, ta_handle handle, const ta_error *error);

#endif
