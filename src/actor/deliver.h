/*
 * Delivery of a call that has come from a channel or another loop.
 *
 * - If the actor is idle, the handler runs at once, and the arguments are not copied.
 * - If the actor is busy, the call is copied to its mailbox.
 * - If the target is not an actor of this loop, the call is relayed.
 */
#ifndef ACTOR_DELIVER_H
#define ACTOR_DELIVER_H

#include "actor/handler.h"
#include "actor/mailbox.h"
#include "actor/methods.h"
#include "actor/send.h"

/*
 * Adds the call to the actor's mailbox, or to a queue in which it waits for that. `actor` is NULL
 * if the target is no local actor. A failure refuses the call.
 */
void tai_deliver_to_queue(ta_ctx *cx, struct actor *actor, struct record_queue *queue,
                          const struct incoming_call *call);

/* Where the calls of one method to one target go. It is valid until the next task runs. */
struct recipient {
    ta_handle handle;
    struct actor *actor; /* NULL unless the target is a local actor that has the method */
    struct handler_entry entry;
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

/* The less common cases of `deliver`. */
void tai_deliver_to_mailbox(ta_ctx *cx, struct actor *actor, struct incoming_call call);
void tai_deliver_by_relay(ta_ctx *cx, ta_handle to, struct incoming_call call);
COLD void tai_deliver_keep_deferred(ta_ctx *cx, struct actor *actor, const ta_method *method,
                                    const void *arguments);

/*
 * Call this outside a turn, for a target that has room. A failure goes to the call's origin.
 * Afterwards, the arena's memory is no longer valid.
 */
static ALWAYS_INLINE void deliver(ta_ctx *cx, const struct recipient *to,
                                  const struct incoming_call *call)
{
    struct actor *actor = to->actor;
    const struct handler_entry entry = to->entry;
    if (unlikely(!actor)) {
        tai_deliver_by_relay(cx, to->handle, incoming_call_copy(call, call->method));
    } else if (unlikely(!actor_is_idle(cx, actor))) {
        tai_deliver_to_mailbox(cx, actor, incoming_call_copy(call, entry.method));
    } else {
        handler_run(cx, actor, &entry, call, NULL);
        if (unlikely(actor->pauses & PAUSE_DEFERRED))
            tai_deliver_keep_deferred(cx, actor, entry.method, call->arguments);
        turn_end(cx);
    }
}

#endif
