#include "actor/deliver.h"

#include "actor/relay.h"
#include "actor/stream/sink.h"

/* Opens a promise if the call wants an answer. Returns false if it refused the call instead. */
static bool accept(ta_ctx *cx, const struct actor *actor, const struct incoming_call *call,
                   struct message *head)
{
    struct promise *promise = call->origin.token ? tai_promise_open(cx, call) : NULL;
    if (promise)
        promise->actor = actor ? actor->handle : 0;
    *head = (struct message){.method = call->method,
                             .promise = promise ? promise->slot.handle : 0,
                             .context = call->context};
    if (promise || !call->origin.token)
        return true;
    tai_mailbox_refuse(cx, call, &tai_out_of_memory);
    return false;
}

void tai_deliver_to_queue(ta_ctx *cx, struct actor *actor, struct record_queue *queue,
                          const struct incoming_call *call)
{
    struct message head;
    if (!accept(cx, actor, call, &head) ||
        (actor && queue == &actor->mailbox
             ? actor_post(cx, actor, RECORDS_BACK, &head, call->arguments) == TA_OK
             : messages_put(cx, queue, RECORDS_BACK, &head, call->arguments) != NULL))
        return;
    if (head.promise)
        promise_release(cx, promise_find(cx, head.promise));
    tai_mailbox_refuse(cx, call, &cx->error.view);
}

void tai_deliver_to_mailbox(ta_ctx *cx, struct actor *actor, struct incoming_call call)
{
    assume(actor);
    tai_deliver_to_queue(cx, actor, &actor->mailbox, &call);
    arena_sweep(&cx->arena);
}

void tai_deliver_by_relay(ta_ctx *cx, ta_handle to, struct incoming_call call)
{
    struct message head;
    if (accept(cx, NULL, &call, &head))
        tai_relay(cx, to, &head, call.arguments);
    arena_sweep(&cx->arena);
}

void tai_deliver_keep_deferred(ta_ctx *cx, struct actor *actor, const ta_method *method,
                               const void *arguments)
{
    struct promise *promise = promise_find(cx, turn_of(cx)->call);
    struct message head = {.method = method,
                           .promise = promise ? turn_of(cx)->call : 0,
                           .context = turn_of(cx)->context};
    if (promise)
        tai_promise_track(cx, promise);
    if (actor_post(cx, actor, RECORDS_FRONT, &head, arguments) == TA_OK)
        return;
    tai_future_discard(cx, future_find(cx, turn_of(cx)->deferred_on));
    tai_actor_end_deferring(cx, actor, NULL);
    if (promise)
        tai_promise_fail(cx, promise, &cx->error.view);
    else
        tai_origin_fail(cx, (struct origin){0}, method, &cx->error.view);
}
