#include "actor/future/forward.h"

#include "actor/future/step.h"
#include "value/type.h"

void tai_promise_disown(struct promise *promise)
{
    if (promise->flags & PROMISE_OWNED)
        list_remove(&promise->owned.link);
    promise->owned.link.next = NULL;
    promise->flags |= PROMISE_OWNED;
}

void tai_forward_failure(ta_ctx *cx, ta_handle handle, const ta_error *error)
{
    /* A peer's reference to a stopped actor is still valid, so report ESTALE as ENOACTOR. */
    const struct promise *promise = promise_find(cx, handle);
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

static const ta_step forward_step = INTERNAL_STEP("ta_forward", on_outcome);

ta_handle tai_forward_target(const struct future *future)
{
    return future->then.step == &forward_step ? future->then.captures.words[0] : 0;
}

void tai_forward_future(ta_ctx *cx, ta_handle handle, struct future *future)
{
    struct promise *promise = promise_find(cx, handle);
    tai_step_attach_internal(cx, future, &forward_step, (void *)future->type, handle);
    if (!promise)
        return;
    tai_promise_disown(promise);
    if (future->state != FUTURE_PENDING)
        return;
    if (future->flags & FUTURE_INHERITS)
        list_remove(&future->parent.link);
    tai_future_add_child(future, promise);
    if (promise->flags & PROMISE_CANCELED)
        tai_future_cancel_children(cx, promise);
}

int tai_forward_checked(ta_ctx *cx, ta_handle handle, ta_handle from)
{
    struct promise *promise = promise_find(cx, handle);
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
        tai_forward_future(cx, handle, future);
    else
        tai_future_cancel(cx, from);
    return status;
}
