/*
 * An actor's life: its start, its crashes and restarts, and its end.
 *
 * A parent and its child may be on different loops, so they know each other only by handle, and
 * speak by errands.
 */
#ifndef ACTOR_SUPERVISION_H
#define ACTOR_SUPERVISION_H

#include "actor/actor.h"

/* A child, to its parent. */
struct child {
    struct slot slot;
    struct owned owned;
    struct actor *parent; /* NULL if it was spawned outside an actor */
    ta_handle actor;
    bool restarts_with_all;
};

/* And to itself. */
struct supervision {
    struct actor *actor;
    ta_handle child;
    ta_spawn_options options;
    struct timer backoff;
    uint32_t restarts;
    uint32_t ordered_ms; /* one more than the backoff of a restart that its parent has ordered */
    uint64_t started_at;
    void *arguments; /* kept, or NULL */
    alignas(max_align_t) char first_state[];
};

/* Makes a new actor, which no loop has yet, the running actor's child. False sets ta_last_error. */
bool tai_supervise(ta_ctx *cx, struct actor *actor, const ta_spawn_options *options,
                   const void *arguments);

/* Frees an actor that has no calls and owns nothing, and tells its parent. */
void tai_actor_free(ta_ctx *cx, struct actor *actor);

void tai_actor_crash(ta_ctx *cx, struct actor *actor, const ta_error *error);

/* Outside a turn: stops or restarts one that has paused for that. */
void tai_actor_fall(ta_ctx *cx, struct actor *actor);

/* Stops every actor of the loop. Their stop hooks can start no others. */
void tai_actor_stop_all(ta_ctx *cx);

#endif
