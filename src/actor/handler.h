/*
 * Running a handler as a turn. It is inline, so that a channel can run a batch of calls in one
 * loop.
 */
#ifndef ACTOR_HANDLER_H
#define ACTOR_HANDLER_H

#include "actor/actor.h"
#include "actor/promise.h"

/* What is left to do when a handler has done anything but finish. `promise` is NULL for a tell. */
void tai_handler_conclude(ta_ctx *cx, struct actor *actor, const ta_method *method,
                          struct promise *promise, int status);

/* A call that ran straight from a channel has deferred, and needs a place in the mailbox. */
COLD void tai_handler_keep_deferred(ta_ctx *cx, struct actor *actor, const ta_method *method,
                                    const void *arguments);

/* Begins a turn, which the caller ends. If the handler defers, the turn's origin is what is owed.
 */
static ALWAYS_INLINE void handler_run(ta_ctx *cx, struct actor *actor, const ta_method *method,
                                      struct origin origin, const void *arguments)
{
    ta_handler *handler = actor->behavior->handlers[method->index];
    turn_begin(cx, actor, TURN_HANDLER);
    cx->turn.origin = origin;
    if (method->kind == TA_METHOD_TELL) {
        int status = handler(actor->state, cx, 0, arguments);
        if (unlikely(status < 0 || origin.token))
            tai_handler_conclude(cx, actor, method, NULL, status);
        return;
    }

    struct promise *promise = slots_take(&cx->promises);
    if (unlikely(!promise)) {
        tai_origin_fail(cx, origin, method, &tai_out_of_memory);
        return;
    }
    ta_handle reply = promise->slot.handle;
    promise->origin = origin;
    promise->method = method;
    promise->owned.next = NULL;
    int status = handler(actor->state, cx, reply, arguments);
    if (likely(promise->slot.handle != reply))
        cx->turn.origin.token = 0;
    else
        tai_handler_conclude(cx, actor, method, promise, status);
}

/* Whether a call from a channel can run at once, without passing through the mailbox. */
static inline bool actor_is_idle(const struct actor *actor)
{
    return !actor->mailbox.first && !actor->stopping;
}

/* Runs a call on an idle actor, from outside a turn. */
static ALWAYS_INLINE void handler_run_now(ta_ctx *cx, struct actor *actor, const ta_method *method,
                                          struct origin origin, const void *arguments)
{
    handler_run(cx, actor, method, origin, arguments);
    if (unlikely(actor->deferred))
        tai_handler_keep_deferred(cx, actor, method, arguments);
    turn_end(cx);
}

#endif
