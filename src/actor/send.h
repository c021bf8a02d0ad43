/*
 * Sending: a call through a reference, to a mailbox or to a proxy.
 */
#ifndef ACTOR_SEND_H
#define ACTOR_SEND_H

#include "actor/actor.h"

/* TA_OK if the actor takes a call now; otherwise sets ta_last_error. */
int tai_send_check(ta_ctx *cx, const struct actor *actor);

COLD int tai_no_such_method(struct error *error, const ta_interface *interface, const void *name,
                            size_t size);

#endif
