#include "actor/deliver.h"

#include "actor/relay.h"

void tai_delivery_refuse(ta_ctx *cx, const struct delivery *call, const ta_error *why)
{
    if (call->origin.token)
        tai_origin_fail(cx, call->origin, call->method, why);
    else
        tai_loop_lose_tell(cx, call->context, call->method->name, why);
    tai_bundle_drop(cx, call->method->arguments, call->arguments, why);
}

/* Gives the call a promise, if it wants an answer. False if it has been refused instead. */
static bool accept(ta_ctx *cx, const struct delivery *call, struct message *head)
{
    const struct promise *promise = call->origin.token ? tai_promise_open(cx, call) : NULL;
    *head = (struct message){.method = call->method,
                             .promise = promise ? promise->slot.handle : 0,
                             .context = call->context};
    if (promise || !call->origin.token)
        return true;
    tai_delivery_refuse(cx, call, &tai_out_of_memory);
    return false;
}

void tai_delivery_queue(ta_ctx *cx, struct actor *actor, struct mailbox *queue,
                        const struct delivery *call)
{
    struct message head;
    if (!accept(cx, call, &head) ||
        (actor ? actor_post(cx, actor, MAILBOX_BACK, &head, call->arguments) == TA_OK
               : messages_put(cx, queue, MAILBOX_BACK, &head, call->arguments) != NULL))
        return;
    if (head.promise)
        promise_release(cx, slots_find(&cx->promises, head.promise));
    tai_delivery_refuse(cx, call, &cx->error.view);
}

void tai_delivery_post(ta_ctx *cx, struct actor *actor, struct delivery call)
{
    assume(actor);
    tai_delivery_queue(cx, actor, &actor->mailbox, &call);
    arena_sweep(&cx->arena);
}

void tai_delivery_relay(ta_ctx *cx, ta_handle to, struct delivery call)
{
    struct message head;
    if (accept(cx, &call, &head))
        tai_relay(cx, to, &head, call.arguments);
    arena_sweep(&cx->arena);
}

void tai_delivery_keep_deferred(ta_ctx *cx, struct actor *actor, const ta_method *method,
                                const void *arguments)
{
    struct promise *promise = slots_find(&cx->promises, cx->turn.call);
    struct message head = {
        .method = method, .promise = promise ? cx->turn.call : 0, .context = cx->turn.context};
    if (promise)
        tai_promise_track(cx, promise);
    if (actor_post(cx, actor, MAILBOX_FRONT, &head, arguments) == TA_OK)
        return;
    tai_future_discard(cx, slots_find(&cx->futures, cx->turn.deferred_on));
    tai_actor_end_deferring(cx, actor, NULL);
    if (promise)
        tai_promise_fail(cx, promise, &cx->error.view);
    else
        tai_origin_fail(cx, (struct origin){0}, method, &cx->error.view);
}
