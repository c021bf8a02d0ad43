/*
 * Blocked actors: those that take no call until a serial call or a start function has ended, or
 * until a stack is free.
 *
 * An ask from this runtime that is queued at such an actor may be what the actor is waiting for. So
 * the loop looks at the actor a moment later: see deadlock.h and await/admission.h. A call to any
 * other actor pays nothing for this.
 */
#ifndef ACTOR_BLOCKED_H
#define ACTOR_BLOCKED_H

#include "actor/future/future.h"

struct blocked_actors {
    struct list fresh;   /* the extras of those that are yet to be looked at */
    struct list watched; /* of those that were still busy then, and had calls queued */
    struct timer soon;
    struct timer later;
    uint64_t rest_ms; /* the longer the last look took, the later the next comes */
    uint64_t probes;  /* how many deadlock.c has sent */
};

/* Whether the actor's first call waits for a stack. */
static inline bool actor_is_stalled(const ta_ctx *cx, const struct actor *actor)
{
    return actor->extras && future_pending(cx, actor->extras->stall.future);
}

/* Has the loop look at the actor soon. The actor must have extras. */
void tai_blocked_note(ta_ctx *cx, struct actor *actor);

/* A call has been queued for an actor that is paused. `handle` is its promise, or 0. */
void tai_blocked_note_call(ta_ctx *cx, struct actor *actor, ta_handle handle);

#endif
