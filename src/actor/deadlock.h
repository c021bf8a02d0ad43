/*
 * Finding a cycle of calls that wait for each other, through an actor that is serial or starting.
 *
 * A *probe* begins at an occupied actor, and follows what that actor waits for, from loop to loop.
 * If it comes to an ask that is queued at the same actor, that ask fails with TA_EDEADLOCK.
 *
 * - A probe follows only waits that nothing else can end. So it stops at a race, and at a promise
 *   that several steps could answer.
 * - It does not cross a connection.
 */
#ifndef ACTOR_DEADLOCK_H
#define ACTOR_DEADLOCK_H

#include "actor/core/actor.h"

/* The actor must have one of PAUSES_THAT_OCCUPY. Call this outside a turn. */
void tai_deadlock_check(ta_ctx *cx, struct actor *actor);

#endif
