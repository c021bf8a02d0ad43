/*
 * Retirement: the graceful stop of an actor whose login or tie has ended.
 *
 * The actor stops once its calls have finished, or after drain_ms. A timer checks that every few
 * milliseconds, so calls pay nothing for it.
 */
#ifndef ACTOR_RETIREMENT_H
#define ACTOR_RETIREMENT_H

#include "actor/core/actor.h"

void tai_actor_retire(ta_ctx *cx, struct actor *actor);

#endif
