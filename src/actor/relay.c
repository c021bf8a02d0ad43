#include "actor/relay.h"

#include "actor/send.h"
#include "actor/sink.h"
#include "actor/step.h"
#include "actor/stream.h"
#include "value/type.h"

/* Forwarding. */

void tai_promise_disown(struct promise *promise)
{
    if (promise->flags & PROMISE_OWNED)
        list_remove(&promise->owned.link);
    promise->owned.link.next = NULL;
    promise->flags |= PROMISE_OWNED;
}

void tai_forward_failure(ta_ctx *cx, ta_handle handle, const ta_error *error)
{
    /* A peer's own reference is not stale. */
    const struct promise *promise = slots_find(&cx->promises, handle);
    bool is_gone = error->code == TA_ESTALE && promise && (promise->flags & PROMISE_RELAYS) &&
                   promise->origin.caller;
    ta_error gone = error_of(TA_ENOACTOR, "the actor has stopped, or its channel has ended");
    tai_promise_fail_anywhere(cx, handle, is_gone ? &gone : error);
}

static int on_outcome(void *type, ta_ctx *cx, const ta_error *error, const void *value,
                      const void *promise)
{
    if (error)
        tai_forward_failure(cx, load_le64(promise), error);
    else
        ta_raw_reply(cx, load_le64(promise), type, value);
    return TA_OK;
}

static void forward(ta_ctx *cx, ta_handle handle, struct future *future)
{
    static const ta_step step = OWN_STEP("ta_forward", on_outcome);
    struct promise *promise = slots_find(&cx->promises, handle);
    tai_step_attach_own(cx, future, &step, (void *)future->type, handle);
    if (!promise)
        return;
    tai_promise_disown(promise);
    if (future->state != FUTURE_PENDING)
        return;
    if (future->flags & FUTURE_INHERITS)
        list_remove(&future->parent.link);
    tai_future_inherit(future, promise);
    if (promise->flags & PROMISE_CANCELED)
        tai_future_cancel_heirs(cx, promise);
}

int ta_raw_forward(ta_ctx *cx, ta_handle handle, ta_handle from)
{
    cx = loop_of(cx);
    struct promise *promise = slots_find(&cx->promises, handle);
    if (handle_kind(from) == HANDLE_STREAM || (promise && (promise->flags & PROMISE_FLOW)))
        return tai_stream_forward(cx, handle, from);
    struct future *future = future_claim(cx, from);
    if (!future)
        return cx->error.view.code;
    int status = TA_LATER;
    if (!promise && (handle_kind(handle) != HANDLE_PROMISE || loop_owns(cx, handle)))
        status = tai_promise_stale(cx, 0);
    else if (promise && !tai_type_equal(promise->method->result, future->type))
        status = loop_fail(cx, TA_ETYPE, "ta_forward: the promise is of type %s, the future of %s",
                           promise->method->result->name, future->type->name);
    if (status == TA_LATER)
        forward(cx, handle, future);
    else
        ta_raw_cancel(cx, from);
    return status;
}

/* Relaying. */

static void relay_tell(ta_ctx *cx, ta_handle to, const struct request *request)
{
    if (tai_send(cx, to, request) == TA_OK)
        return;
    if (request->method != &tai_builtin_stop)
        tai_loop_lose_tell(cx, request->context, request->name, &cx->error.view);
    if (request->method)
        tai_bundle_drop(cx, request->type, request->arguments, &cx->error.view);
}

static void relay_ask(ta_ctx *cx, ta_handle to, struct request *request, struct promise *promise)
{
    ta_handle handle = cx->turn.call = promise->slot.handle;
    struct stream *stream = promise->flags & PROMISE_FLOW
                                ? tai_stream_open(cx, promise->flow->type, true, request)
                                : NULL;
    if (!(promise->flags & PROMISE_FLOW))
        request->future = future_open(cx, promise->method->result, true, &request->deadline);
    cx->turn.call = 0;
    promise->flags |= PROMISE_RELAYS;

    struct future *future = request->future;
    if (future && !request->method)
        future->flags |= FUTURE_BY_NAME;
    bool is_sent = future && future->state == FUTURE_PENDING && tai_send(cx, to, request) == TA_OK;
    if (!is_sent && future && future->state == FUTURE_PENDING)
        tai_future_fail(cx, future, &cx->error.view);
    if (!is_sent && request->method)
        tai_bundle_drop(cx, request->type, request->arguments,
                        future ? &cx->error.view : &tai_out_of_memory);
    if (!future)
        tai_promise_fail(cx, promise, &tai_out_of_memory);
    else if (stream)
        tai_stream_forward(cx, handle, stream->slot.handle);
    else
        forward(cx, handle, future);
}

void tai_relay(ta_ctx *cx, ta_handle to, const struct message *head, const void *arguments)
{
    struct promise *promise = slots_find(&cx->promises, head->promise);
    struct request request = request_of(head->method, arguments, NULL);
    request.context = head->context;
    request.is_forced =
        head->method->interface == &tai_builtins && !method_is_by_name(head->method);
    if (promise)
        relay_ask(cx, to, &request, promise);
    else if (!head->promise)
        relay_tell(cx, to, &request);
}
