/*
 * An actor's state as an object: one with a constructor and a destructor, or a large alignment.
 *
 * - An object is never moved or copied as bytes.
 * - Each object that was constructed is destroyed exactly once.
 */
#ifndef ACTOR_OBJECT_H
#define ACTOR_OBJECT_H

#include "actor/core/actor.h"

/* How to make an actor's state. Without a constructor, it is the bytes of `from`, or zeros. */
struct first_state {
    ta_constructor *construct;
    const void *from;
};

/* The spare bytes that an allocation needs, so that the state can be aligned in it. */
static inline size_t state_slack(const ta_behavior *behavior)
{
    return behavior->state_alignment > alignof(max_align_t) ? behavior->state_alignment : 0;
}

/* These three set ta_last_error, and return false or NULL, on failure. */

bool tai_object_make(ta_ctx *cx, const ta_behavior *behavior, void *state,
                     struct first_state first);

/* Makes a state at an aligned place in `storage`, which has the slack, and returns that place. */
void *tai_object_keep(ta_ctx *cx, const ta_behavior *behavior, char *storage,
                      struct first_state first);

/* Allocates an actor that has its state, and is otherwise zero. */
struct actor *tai_object_new_actor(ta_ctx *cx, const ta_behavior *behavior,
                                   struct first_state first);

static inline void object_destroy(ta_ctx *cx, const ta_behavior *behavior, void *state)
{
    if (behavior->destroy)
        behavior->destroy(cx, state);
}

#endif
