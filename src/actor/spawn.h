/*
 * Spawning, for the folders that start actors themselves.
 */
#ifndef ACTOR_SPAWN_H
#define ACTOR_SPAWN_H

#include "actor/object.h"

/*
 * Starts an actor on this loop, which is nobody's child. Its start function must have no
 * parameters. Returns NULL, with ta_last_error set, on failure.
 */
struct actor *tai_spawn_here(ta_ctx *cx, const ta_behavior *behavior, struct first_state state);

#endif
