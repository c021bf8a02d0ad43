/*
 * Steps: the continuation that runs, as a turn of its own, when a future ends.
 *
 * - A future has at most one step, and running the step consumes the future.
 * - The actor that attaches a step owns it. If the actor stops or crashes, the step never runs.
 * - A step must answer each promise that it has captured, or return TA_LATER.
 */
#ifndef ACTOR_FUTURE_STEP_H
#define ACTOR_FUTURE_STEP_H

#include "actor/future/future.h"

/* Queues the step of a future that has ended. */
static inline void step_schedule(ta_ctx *cx, struct future *future)
{
    future->task.run = tai_step_run;
    loop_schedule(cx, &future->task);
}

/* The call that a step serves. */
struct served_call {
    ta_handle call; /* its promise, or 0 */
    struct call_context context;
};

/*
 * Finds the call that a new step serves. That is `inherited`, unless it is 0 or stale. Next comes a
 * call whose promise the step has captured. With neither, the step has only the turn's context.
 */
struct served_call tai_step_served(ta_ctx *cx, ta_handle inherited, const ta_step *step,
                                   const void *captures);

/* Attaches a step of the runtime's own. No actor owns it, and it captures one word. */
void tai_step_attach_internal(ta_ctx *cx, struct future *future, const ta_step *step, void *self,
                              uint64_t capture);

/* Returns the future that contains `owned`, or NULL if it belongs to something else. */
struct future *tai_owned_step(struct owned *owned);

#define INTERNAL_STEP(name, run) {0, name, ta_typeof(void), run}

/*
 * Ends the captured promises that a step has left open, according to the status that it returned.
 */
void tai_step_conclude(ta_ctx *cx, const ta_step *step, const void *captures, const ta_error *given,
                       int status);

static ALWAYS_INLINE const void *step_captures(const struct future *future)
{
    return future->flags & FUTURE_KEEPS_CAPTURES ? future->then.captures.pointer
                                                 : &future->then.captures;
}

/* Whether the step has captured only the promise of its own call, and has answered it. */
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
 * Runs the step as a turn. The caller must release the future. `is_bare` is a constant, which may
 * be true only if future_is_bare is.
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

/* Holds an answer's memory until the future's step can run, or until it gets a step. */
void tai_future_keep_arrived(ta_ctx *cx, struct future *future, size_t serial);

/*
 * Ends a future whose value has been decoded into `place`. The value has no references, and was
 * built since the arena's serial was `serial`. Call this outside a turn, because the step may run
 * at once.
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

/* The step that such a future gets. Its `self` is the actor's name. */
extern const ta_step tai_unused_step;

static inline bool future_is_unused(const struct future *future)
{
    return future->then.step == &tai_unused_step;
}

/* Discards a future whose step will never run, and fails the promises that the step captured. */
void tai_step_drop(ta_ctx *cx, struct future *future, const ta_error *why);

#endif
