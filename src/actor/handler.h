/*
 * Running a handler as a turn. The usual way is inline, so that a channel can run a batch of calls
 * in one loop.
 */
#ifndef ACTOR_HANDLER_H
#define ACTOR_HANDLER_H

#include "actor/actor.h"
#include "actor/builtins.h"
#include "actor/promise.h"
#include "value/type.h"

/* Whether handler_run alone can run it. */
static inline bool method_is_usual(const ta_method *method)
{
    return method->kind != TA_METHOD_STREAM && !(method->arguments->flags & TA_FLAG_STREAMS);
}

/* For a method that is not of the actor's first interface. */
ta_handler *tai_handler_find(const ta_behavior *behavior, const ta_method *method);

/* What is left to do when a handler has done anything but finish. `promise` may be NULL. */
void tai_handler_conclude(ta_ctx *cx, struct actor *actor, const ta_method *method,
                          struct promise *promise, int status);

/* Fails a call for whose promise there is no memory. */
COLD int tai_handler_starve(ta_ctx *cx, const ta_method *method, struct origin origin);

/* Once the stopwatch has been seen to. `weight` is 0 for a call that is not timed. */
static ALWAYS_INLINE int handler_enter(ta_ctx *cx, struct actor *actor, const ta_method *method,
                                       struct origin origin, struct promise *promise,
                                       const void *arguments, uint32_t weight)
{
    const ta_behavior *behavior = actor->behavior;
    ta_handler *handler = likely(method->interface == behavior->interface)
                              ? behavior->handlers[method->index]
                              : tai_handler_find(behavior, method);
    struct timing timing = {weight ? loop_now(cx) : 0, weight};
    cx->turn.actor = actor;
    cx->turn.kind = TURN_HANDLER;
    cx->turn.caller = origin.caller;
    if (!promise && origin.token == 0 && likely(method->kind == TA_METHOD_TELL)) {
        int status = handler(actor->state, cx, 0, arguments);
        if (weight)
            tai_ledger_record(cx, method, timing);
        if (unlikely(status < 0))
            tai_handler_conclude(cx, actor, method, NULL, status);
        return status;
    }

    if (promise)
        promise->flags &= ~(unsigned)PROMISE_UNRUN;
    else if (unlikely(!(promise = promise_new(cx, method, origin))))
        return tai_handler_starve(cx, method, origin);
    if (weight) {
        promise->timing = timing;
        promise->flags |= PROMISE_TIMED;
    }
    ta_handle reply = cx->turn.call = promise->slot.handle;
    int status = handler(actor->state, cx, reply, arguments);
    if (unlikely(promise->slot.handle == reply))
        tai_handler_conclude(cx, actor, method, promise, status);
    return status;
}

/* The same out of line, so that only a call that is timed pays for that. */
int tai_handler_enter_timed(ta_ctx *cx, struct actor *actor, const ta_method *method,
                            struct origin origin, struct promise *promise, const void *arguments,
                            uint32_t weight);

/* Begins a turn, which the caller ends. `promise` is the origin's, or NULL if it has none yet. */
static ALWAYS_INLINE int handler_run(ta_ctx *cx, struct actor *actor, const ta_method *method,
                                     struct origin origin, struct promise *promise,
                                     const void *arguments)
{
    if (stopwatch_is_due(&cx->stopwatch, method)) {
        uint32_t weight = tai_stopwatch_read_call(cx, actor->behavior, method);
        if (unlikely(weight))
            return tai_handler_enter_timed(cx, actor, method, origin, promise, arguments, weight);
    }
    return handler_enter(cx, actor, method, origin, promise, arguments, 0);
}

/* A whole turn, for any call. */
void tai_handler_run_message(ta_ctx *cx, struct actor *actor, struct message *message);

/* Whether a call from elsewhere can run at once, without passing through the mailbox. */
static inline bool actor_is_idle(const ta_ctx *cx, const struct actor *actor)
{
    return likely(!((uintptr_t)actor->mailbox.first | actor->pauses | cx->stopwatch.is_late));
}

/* A call that ran at once has deferred, and needs a place in the mailbox. */
COLD void tai_handler_keep_deferred(ta_ctx *cx, struct actor *actor, const ta_method *method,
                                    const void *arguments);

/* Runs a usual call, or a stream that has its promise, on an idle actor, from outside a turn. */
static ALWAYS_INLINE void handler_run_now(ta_ctx *cx, struct actor *actor, const ta_method *method,
                                          struct origin origin, struct promise *promise,
                                          const void *arguments)
{
    handler_run(cx, actor, method, origin, promise, arguments);
    if (unlikely(actor->pauses & PAUSE_DEFERRED))
        tai_handler_keep_deferred(cx, actor, method, arguments);
    turn_end(cx);
}

/* Runs the call at the head again; or, given an error, fails it. */
void tai_actor_end_deferring(ta_ctx *cx, struct actor *actor, const ta_error *error);

#endif
