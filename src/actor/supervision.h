/*
 * An actor's life: its start, its crashes and restarts, and its end.
 *
 * A parent and its child may be on different loops, so they know each other only by handle, and
 * speak by errands.
 */
#ifndef ACTOR_SUPERVISION_H
#define ACTOR_SUPERVISION_H

#include "actor/core/actor.h"

/* A child, to its parent. */
struct child {
    struct slot slot;
    struct owned owned;
    struct actor *parent; /* NULL if it was spawned outside an actor */
    ta_handle actor;
    struct list running; /* in its parent's `restart_set`, unless it is restarting already */
};

/* And to itself. */
struct supervision {
    struct actor *actor;
    ta_handle child;
    ta_spawn_options options;
    struct timer backoff;
    uint32_t restarts;
    struct task restart;         /* of a restart, from its parent */
    uint32_t requested_delay_ms; /* the backoff for that */
    bool is_restart_requested;   /* it falls for that, and not by a crash of its own */
    uint64_t started_at;
    void *arguments; /* kept, or NULL */
    alignas(max_align_t) char first_state[];
};

/* Makes a new actor, which no loop has yet, the running actor's child. False sets ta_last_error. */
bool tai_supervision_add_child(ta_ctx *cx, struct actor *actor, const ta_spawn_options *options,
                               const void *arguments);

/* Frees an actor that has no calls and owns nothing, and tells its parent. */
void tai_actor_free(ta_ctx *cx, struct actor *actor);

void tai_actor_crash(ta_ctx *cx, struct actor *actor, const ta_error *error);

/* Outside a turn: stops or restarts one that has paused for that. */
void tai_actor_stop_or_restart(ta_ctx *cx, struct actor *actor);

/* Stops every actor of the loop. Their stop hooks can start no others. */
void tai_actor_stop_all(ta_ctx *cx);

#endif
