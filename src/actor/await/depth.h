/*
 * The tier that an ask may use. It is one above the highest tier of the coroutines that wait for
 * the ask, directly or through other calls. It is 0 if none does.
 *
 * The chain of waits is followed only once tier 0 is full, and once for each ask.
 */
#ifndef ACTOR_AWAIT_DEPTH_H
#define ACTOR_AWAIT_DEPTH_H

#include "actor/await/state.h"

/*
 * Returns a number up to RESERVE_TIERS + 1. If the chain leads to another loop, the number may grow
 * later, and then the actor is looked at again. The actor must have extras.
 */
unsigned tai_depth_of(ta_ctx *cx, struct actor *actor, struct promise *promise);

#endif
