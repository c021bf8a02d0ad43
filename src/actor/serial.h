/*
 * Serial actors: while an ask of such an actor is unanswered, the actor takes no other call.
 */
#ifndef ACTOR_SERIAL_H
#define ACTOR_SERIAL_H

#include "actor/future/promise.h"

/* Pauses the actor until the promise is released. */
void tai_serial_occupy(ta_ctx *cx, struct promise *promise, struct actor *actor);
void tai_serial_vacate(ta_ctx *cx, const struct promise *promise);

#endif
