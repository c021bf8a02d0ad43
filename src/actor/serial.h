/*
 * Occupied actors. A serial actor takes no call while it has an ask unanswered, or while the
 * handler of an ask or a tell awaits. No actor takes a call while its start function awaits.
 */
#ifndef ACTOR_SERIAL_H
#define ACTOR_SERIAL_H

#include "actor/future/promise.h"

/* Pauses the actor until the promise is released. */
void tai_serial_occupy(ta_ctx *cx, struct promise *promise, struct actor *actor);
void tai_serial_vacate(ta_ctx *cx, const struct promise *promise);

/* These set and clear one of PAUSES_THAT_OCCUPY. The actor must have extras. */
void tai_serial_pause(ta_ctx *cx, struct actor *actor, unsigned pause);
void tai_serial_unpause(ta_ctx *cx, struct actor *actor, unsigned pause);

#endif
