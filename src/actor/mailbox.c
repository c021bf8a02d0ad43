#include "actor/mailbox.h"

#include "actor/core/proxy.h"
#include "actor/cross_loop_credit.h"
#include "actor/future/promise.h"
#include "actor/undelivered.h"

void tai_message_drop(ta_ctx *cx, const struct message *message, const ta_error *why)
{
    struct promise *promise = promise_find(cx, message->promise);
    if (promise && (promise->flags & PROMISE_NOT_STARTED))
        tai_counters_add_incident(cx, INCIDENT_DROPPED);
    if (promise)
        tai_promise_fail(cx, promise, why);
    else if (!message->promise && method_is_users(message->method))
        tai_undelivered_report(cx, message->context, message->method->name, why);
    tai_promise_drop_fields(cx, message->method->arguments, message + 1, why);
}

void tai_mailbox_refuse(ta_ctx *cx, const struct incoming_call *call, const ta_error *why)
{
    if (call->origin.token)
        tai_origin_fail(cx, call->origin, call->method, why);
    else
        tai_undelivered_report(cx, call->context, call->method->name, why);
    tai_promise_drop_fields(cx, call->method->arguments, call->arguments, why);
}

void tai_actor_end_deferring(ta_ctx *cx, struct actor *actor, const ta_error *error)
{
    actor->pauses &= ~(unsigned)PAUSE_DEFERRED;
    if (error) {
        const struct message *message = records_first(&actor->mailbox);
        if (!message->promise)
            tai_origin_fail(cx, (struct origin){0}, message->method, error);
        tai_message_drop(cx, message, error);
        actor_remove_first(cx, actor);
    }
    task_queue(&cx->tasks, &actor->task);
}

int tai_mailbox_readiness(ta_ctx *cx, ta_handle to, struct task *task)
{
    if (to && !loop_owns(cx, to))
        return tai_cross_loop_readiness(cx, to, task);
    const struct reference *reference = reference_find(cx, to);
    if (!reference)
        return tai_reference_stale(cx, to);
    struct proxy *proxy = reference_proxy(reference);
    if (proxy)
        return proxy->ops->readiness(proxy, task);

    struct actor *actor = reference_actor(reference);
    if (actor->pauses & PAUSE_STOPPING)
        return tai_actor_stopped_error(cx, actor);
    if (actor_has_room(cx, actor))
        return TA_OK;
    return wait_in(tai_actor_extras(actor) ? &actor->extras->waiting : &cx->tasks, task);
}
