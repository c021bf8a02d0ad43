/*
 * Relaying a call: it is made anew, with its context, and its outcome is forwarded to its origin.
 */
#ifndef ACTOR_RELAY_H
#define ACTOR_RELAY_H

#include "actor/mailbox.h"

/* For outside a turn, and a target that has room. A failure goes to the origin. */
void tai_relay(ta_ctx *cx, ta_handle to, const struct message *head, const void *arguments);

#endif
