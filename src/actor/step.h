/*
 * Steps: what runs, as a turn of its own, when a future ends.
 */
#ifndef ACTOR_STEP_H
#define ACTOR_STEP_H

#include "actor/actor.h"
#include "actor/future.h"

/* For a future that has ended and has a step. Running it consumes the future. */
void tai_step_run(ta_ctx *cx, struct future *future);
void tai_step_schedule(ta_ctx *cx, struct future *future);

/* Holds a step to the rule of handlers: what it neither answers nor puts off, fails. */
void tai_step_conclude(ta_ctx *cx, const struct future *future, int status);

static ALWAYS_INLINE const void *step_captures(const struct future *future)
{
    return future->captures_on_heap ? future->captures.pointer : &future->captures;
}

/* Such a step never runs. Its future stays with the actor, whose stop disposes of it. */
static ALWAYS_INLINE bool step_is_dropped(const struct future *future)
{
    return future->owner && unlikely(future->owner->stopping);
}

/* Runs the step as a turn, and leaves the future to its caller. */
static ALWAYS_INLINE void step_take_turn(ta_ctx *cx, struct future *future, const ta_error *error,
                                         const void *value)
{
    const ta_step *step = future->step;
    turn_begin(cx, future->owner, TURN_OTHER);
    int status = step->run(future->self, cx, error, value, step_captures(future));
    if (status < 0 || (status != TA_LATER && (step->captures->flags & TA_FLAG_PROMISES)))
        tai_step_conclude(cx, future, status);
    turn_end(cx);
}

/*
 * An ask's value is in its place, and was built since the arena's serial was `serial`. Outside a
 * turn alone, since the step runs at once.
 */
static ALWAYS_INLINE void future_arrived(ta_ctx *cx, struct future *future, size_t serial)
{
    if (unlikely(timer_is_set(&future->timer)))
        tai_future_clear_timer(cx, future);
    future->state = FUTURE_DONE;
    if (!future->step) {
        if (future_needs_hold(future))
            future->hold = tai_arena_hold(&cx->arena, serial);
        arena_sweep(&cx->arena);
        return;
    }
    if (step_is_dropped(future))
        return;
    step_take_turn(cx, future, NULL,
                   future->type->size <= sizeof(union cell) ? &future->result
                                                            : future->result.pointer);
    if (unlikely(future->captures_on_heap)) {
        tai_future_discard(cx, future);
        return;
    }
    list_remove(&future->owned);
    slots_release(&cx->futures, &future->slot);
}

#endif
