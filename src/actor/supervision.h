/*
 * Supervision: an actor's crashes, restarts and stop.
 *
 * - A parent and its child may be on different loops. So they know each other only by handle, and
 *   communicate by messages between loops.
 * - A crash or a stop only pauses the actor. Its own task tears it down later, outside any turn.
 */
#ifndef ACTOR_SUPERVISION_H
#define ACTOR_SUPERVISION_H

#include "actor/object.h"

/* A parent's record of its child. */
struct child {
    struct slot slot;
    struct owned owned;
    struct actor *parent; /* NULL if it was spawned outside an actor */
    ta_handle actor;
    struct list running; /* in the parent's `restart_set`, unless the child is restarting */
};

/* A child's own supervision state. */
struct supervision {
    struct actor *actor;
    ta_handle child;
    ta_spawn_options options;
    struct timer backoff;
    uint32_t restarts;
    struct task restart;         /* carries out a restart that the parent has requested */
    uint32_t requested_delay_ms; /* the backoff of that restart */
    bool is_restart_requested;   /* the actor is torn down for that, and not for its own crash */
    uint64_t started_at;
    void *arguments;          /* a kept copy of the start arguments, or NULL */
    struct first_state first; /* what a restart begins from; it points into `storage`, or is NULL */
    alignas(max_align_t) char storage[];
};

/*
 * Makes a new actor the child of the running one. Returns false, with ta_last_error set, on
 * failure.
 */
bool tai_supervision_add_child(ta_ctx *cx, struct actor *actor, const ta_spawn_options *options,
                               struct first_state first, const void *arguments);

/* Frees an actor that has no calls and owns nothing, and tells its parent. */
void tai_actor_free(ta_ctx *cx, struct actor *actor);

void tai_actor_crash(ta_ctx *cx, struct actor *actor, const ta_error *error);

/* Tears down an actor with PAUSE_STOPPING or PAUSE_CRASHED. Call this outside a turn. */
void tai_actor_stop_or_restart(ta_ctx *cx, struct actor *actor);

/* Runs the stop function, and ends what the actor owns. With PAUSE_BACKOFF, it has no state. */
void tai_actor_tear_down(ta_ctx *cx, struct actor *actor, const ta_error *why);

/* Tears the actor down, fails its calls, and frees it. Call this outside a turn. */
void tai_actor_stop_now(ta_ctx *cx, struct actor *actor);

/* Stops every actor of the loop. Their stop hooks cannot spawn others. */
void tai_actor_stop_all(ta_ctx *cx);

#endif
