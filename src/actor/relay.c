#include "actor/relay.h"

#include "actor/future/bind.h"
#include "actor/future/forward.h"
#include "actor/send.h"
#include "actor/stream/sink.h"
#include "actor/stream/stream.h"
#include "actor/undelivered.h"

static void relay_tell(ta_ctx *cx, ta_handle to, const struct outgoing_call *outgoing)
{
    if (tai_send(cx, to, outgoing) == TA_OK)
        return;
    if (outgoing->method != &tai_builtin_stop)
        tai_undelivered_report(cx, outgoing->context, outgoing->name, &cx->error.view);
    if (outgoing->method)
        tai_promise_drop_fields(cx, outgoing->type, outgoing->arguments, &cx->error.view);
}

static void relay_ask(ta_ctx *cx, ta_handle to, struct outgoing_call *outgoing,
                      struct promise *promise)
{
    ta_handle handle = turn_of(cx)->call = promise->slot.handle;
    struct stream *stream = promise->flags & PROMISE_SINK
                                ? tai_stream_open(cx, promise->sink->type, true, outgoing)
                                : NULL;
    if (!(promise->flags & PROMISE_SINK))
        outgoing->future = future_open(cx, promise->method->result, true, &outgoing->deadline);
    turn_of(cx)->call = 0;
    promise->flags |= PROMISE_RELAYS;

    struct future *future = outgoing->future;
    if (future && !outgoing->method)
        future->flags |= FUTURE_BY_NAME;
    bool is_sent = future && future->state == FUTURE_PENDING && tai_send(cx, to, outgoing) == TA_OK;
    if (!is_sent && future && future->state == FUTURE_PENDING)
        tai_future_fail(cx, future, &cx->error.view);
    if (!is_sent && outgoing->method)
        tai_promise_drop_fields(cx, outgoing->type, outgoing->arguments,
                                future ? &cx->error.view : &tai_out_of_memory);
    if (!future)
        tai_promise_fail(cx, promise, &tai_out_of_memory);
    else if (stream)
        tai_stream_forward(cx, handle, stream->slot.handle);
    else
        tai_forward_future(cx, handle, future);
}

void tai_relay(ta_ctx *cx, ta_handle to, const struct message *head, const void *arguments)
{
    struct promise *promise = promise_find(cx, head->promise);
    struct outgoing_call outgoing = outgoing_call_of(head->method, arguments, NULL);
    outgoing.context = head->context;
    outgoing.is_forced =
        head->method->interface == &tai_builtins && !method_is_by_name(head->method);
    if (promise)
        relay_ask(cx, to, &outgoing, promise);
    else if (!head->promise)
        relay_tell(cx, to, &outgoing);
}
