/*
 * Steps: what runs, as a turn of its own, when a future ends.
 */
#ifndef ACTOR_FUTURE_STEP_H
#define ACTOR_FUTURE_STEP_H

#include "actor/future/future.h"

/* For a future that has ended and has a step. */
static inline void step_schedule(ta_ctx *cx, struct future *future)
{
    future->task.run = tai_step_run;
    loop_schedule(cx, &future->task);
}

/* The call that a step serves. */
struct served_call {
    ta_handle call; /* its promise; or 0 */
    struct call_context context;
};

/*
 * For a step that is being attached. It serves the call that it has `inherited`, which may be 0 or
 * stale; or else one whose promise it has captured. Failing both, it has the turn's context alone.
 */
struct served_call tai_step_served(ta_ctx *cx, ta_handle inherited, const ta_step *step,
                                   const void *captures);

/* Gives the future a step of the runtime's own, which belongs to no actor. Its capture is a word.
 */
SHARED void tai_step_attach_internal(ta_ctx *cx, struct future *future, const ta_step *step,
                                     void *self, uint64_t capture);

/* The future whose step this is; NULL if it is something else. */
struct future *tai_owned_step(struct owned *owned);

#define INTERNAL_STEP(name, run)      \
    {                                 \
        0, name, ta_typeof(void), run \
    }

/* Holds a step to the rule of handlers: what it neither answers nor puts off, ends. */
void tai_step_conclude(ta_ctx *cx, const ta_step *step, const void *captures, const ta_error *given,
                       int status);

static ALWAYS_INLINE const void *step_captures(const struct future *future)
{
    return future->flags & FUTURE_KEEPS_CAPTURES ? future->then.captures.pointer
                                                 : &future->then.captures;
}

/* Such an actor's steps never run. They stay with it, and its fall disposes of them. */
static ALWAYS_INLINE bool actor_drops_steps(const struct actor *owner)
{
    return owner && unlikely(owner->pauses & PAUSES_THAT_DROP_STEPS);
}

/* Whether it has captured no promise but that of its call, and its turn has answered that. */
static ALWAYS_INLINE bool step_has_answered(const ta_ctx *cx, const struct future *future,
                                            const char *captures)
{
    const ta_type *type = future->then.step->captures;
    if (!(future->flags & FUTURE_INHERITS) || turn_of(cx)->call)
        return false;
    if (type->count == 1)
        return load_le64(captures) == future->parent.call;
    for (const ta_field *field = type->fields; field < type->fields + type->count; field++)
        if (field->type->kind == TA_KIND_PROMISE &&
            load_le64(captures + field->offset) != future->parent.call)
            return false;
    return true;
}

/*
 * Runs the step as a turn, and leaves the future to its caller. `is_bare` is a constant, true only
 * if future_is_bare.
 */
static ALWAYS_INLINE void step_take_turn(ta_ctx *cx, struct future *future, const ta_error *error,
                                         const void *value, bool is_bare)
{
    const ta_step *step = future->then.step;
    turn_begin(cx, future->then.owner, TURN_STEP, "", step->name);
    unsigned flags = is_bare ? 0 : future->flags;
    const void *captures =
        flags & FUTURE_KEEPS_CAPTURES ? future->then.captures.pointer : &future->then.captures;
    if (flags & FUTURE_INHERITS)
        turn_of(cx)->call = future->parent.call;
    if (flags & FUTURE_CONTEXT)
        turn_of(cx)->context = future->then.context;
    int status = step->run(future->then.self, cx, error, value, captures);
    if (unlikely(status < 0) || ((step->captures->flags & TA_FLAG_PROMISES) && status != TA_LATER &&
                                 !step_has_answered(cx, future, captures)))
        tai_step_conclude(cx, step, captures, error, status);
    turn_end(cx);
}

/* For an answer whose step cannot run now, or that has none yet. */
void tai_future_keep_arrived(ta_ctx *cx, struct future *future, size_t serial);

/*
 * An ask's value is in its place, has no references in it, and was built since the arena's serial
 * was `serial`. Outside a turn alone, since the step may run at once.
 */
static ALWAYS_INLINE void future_arrived(ta_ctx *cx, struct future *future, const void *place,
                                         size_t serial, bool is_bare)
{
    future->state = FUTURE_DONE;
    if (!is_bare)
        tai_future_stop_waiting(cx, future);
    if (unlikely(!future->then.step || cx->stopwatch.is_late ||
                 actor_drops_steps(future->then.owner))) {
        tai_future_keep_arrived(cx, future, serial);
        return;
    }
    step_take_turn(cx, future, NULL, place, is_bare);
    if (!is_bare && future->flags)
        tai_future_release_contents(cx, future);
    future_free(cx, future);
}

/* An actor's turn has not consumed this future. If its call fails, the failure is logged. */
void tai_step_drop_unused(ta_ctx *cx, struct owned *owned);

/* Discards a future whose step will never run, and fails the promises that the step captured. */
void tai_step_drop(ta_ctx *cx, struct future *future, const ta_error *why);

#endif
