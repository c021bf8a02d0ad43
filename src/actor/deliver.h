/*
 * Delivering a call that has come from a channel or another loop. If its actor is idle, the call
 * runs at once, from where it lies. If not, it is copied to the mailbox. A call for anything but an
 * actor of this loop is relayed.
 */
#ifndef ACTOR_DELIVER_H
#define ACTOR_DELIVER_H

#include "actor/handler.h"
#include "actor/send.h"

/* For a call that will not run, and has no promise. */
void tai_delivery_refuse(ta_ctx *cx, const struct delivery *call, const ta_error *why);

/* Adds it to a queue of messages, which is the actor's mailbox unless that is NULL; or refuses it.
 */
void tai_delivery_queue(ta_ctx *cx, struct actor *actor, struct mailbox *queue,
                        const struct delivery *call);

/* Where the calls of one method to one target go. It holds until the next task. */
struct recipient {
    ta_handle handle;
    struct actor *actor; /* NULL unless it is one of this loop, and has the method */
    struct entry entry;
};

static ALWAYS_INLINE struct recipient recipient_of(ta_ctx *cx, ta_handle to,
                                                   const ta_method *method)
{
    struct actor *actor = actor_find(cx, to);
    const ta_method *own = likely(actor) && method->interface != &tai_builtins
                               ? own_method(cx, actor->behavior, method)
                               : NULL;
    if (unlikely(!own))
        return (struct recipient){.handle = to};
    return (struct recipient){to, actor, entry_of(actor->behavior, own)};
}

/* Whether a call can run at once, without passing through the mailbox. */
static ALWAYS_INLINE bool actor_is_idle(const ta_ctx *cx, const struct actor *actor)
{
    return !((uintptr_t)actor->mailbox.first | actor->pauses | cx->stopwatch.is_late);
}

/* The parts of `deliver` that most calls do not need. */
void tai_delivery_post(ta_ctx *cx, struct actor *actor, struct delivery call);
void tai_delivery_relay(ta_ctx *cx, ta_handle to, struct delivery call);
COLD void tai_delivery_keep_deferred(ta_ctx *cx, struct actor *actor, const ta_method *method,
                                     const void *arguments);

/* For outside a turn, and a target that has room. A failure goes to the call's origin.
 * It ends the life of what is in the arena. */
static ALWAYS_INLINE void deliver(ta_ctx *cx, const struct recipient *to,
                                  const struct delivery *call)
{
    struct actor *actor = to->actor;
    const struct entry entry = to->entry;
    if (unlikely(!actor)) {
        tai_delivery_relay(cx, to->handle, delivery_as(call, call->method));
    } else if (unlikely(!actor_is_idle(cx, actor))) {
        tai_delivery_post(cx, actor, delivery_as(call, entry.method));
    } else {
        handler_run(cx, actor, &entry, call, NULL);
        if (unlikely(actor->pauses & PAUSE_DEFERRED))
            tai_delivery_keep_deferred(cx, actor, entry.method, call->arguments);
        turn_end(cx);
    }
}

#endif
