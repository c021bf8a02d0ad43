/*
 * Retirement: an actor whose login or tie has ended stops once its calls under way have finished,
 * or after drain_ms. Until then it looks again every few milliseconds, so calls pay nothing for it.
 */
#ifndef ACTOR_RETIREMENT_H
#define ACTOR_RETIREMENT_H

#include "actor/core/actor.h"

void tai_actor_retire(ta_ctx *cx, struct actor *actor);

#endif
