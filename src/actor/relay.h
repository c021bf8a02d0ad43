/*
 * Relaying: a call whose target is not an actor of this loop is sent again, with its context. Its
 * outcome is forwarded to its origin.
 */
#ifndef ACTOR_RELAY_H
#define ACTOR_RELAY_H

#include "actor/mailbox.h"

/* Call this outside a turn, for a target that has room. A failure goes to the call's origin. */
void tai_relay(ta_ctx *cx, ta_handle to, const struct message *head, const void *arguments);

#endif
