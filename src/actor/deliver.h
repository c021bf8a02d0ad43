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

/* The parts of `deliver` that most calls do not need. */
void tai_delivery_post(ta_ctx *cx, struct actor *actor, struct delivery call);
void tai_delivery_relay(ta_ctx *cx, ta_handle to, struct delivery call);
COLD void tai_delivery_mismatch(ta_ctx *cx, struct delivery call);
COLD void tai_delivery_keep_deferred(ta_ctx *cx, struct actor *actor, const ta_method *method,
                                     const void *arguments);

/*
 * For outside a turn, and a target that has room. `actor` is what actor_find gives for `to`. A
 * failure goes to the call's origin.
 */
static ALWAYS_INLINE void deliver(ta_ctx *cx, ta_handle to, struct actor *actor,
                                  struct delivery call)
{
    if (unlikely(!actor || call.method->interface != actor->behavior->interface)) {
        if (!actor || call.method->interface == &tai_builtins) {
            tai_delivery_relay(cx, to, call);
            return;
        }
        const ta_method *own = own_method(cx, actor->behavior, call.method);
        if (unlikely(!own)) {
            tai_delivery_mismatch(cx, call);
            return;
        }
        call.method = own;
    }
    if (unlikely(actor->mailbox.first || (actor->pauses | cx->stopwatch.is_late))) {
        tai_delivery_post(cx, actor, call);
        return;
    }
    handler_run(cx, actor, &call, NULL);
    if (unlikely(actor->pauses & PAUSE_DEFERRED))
        tai_delivery_keep_deferred(cx, actor, call.method, call.arguments);
    turn_end(cx);
}

#endif
