#include "actor/future/cross_loop_reply.h"

#include "actor/future/future.h"
#include "actor/future/promise.h"
#include "loop/bridge.h"

#include <tellask/actor.h>

TA_STRUCT(failure, (int, code), (ta_str, name), (ta_str, message));

static void on_answer(ta_ctx *cx, const struct loop_message *message)
{
    struct future *future = future_pending(cx, message->target);
    if (future)
        tai_future_resolve(cx, future, message->pointer, message + 1);
    else if (handle_kind(message->target) == HANDLE_PROMISE)
        ta_raw_reply(cx, message->target, message->pointer, message + 1);
}

static void on_failure(ta_ctx *cx, const struct loop_message *message)
{
    const failure *given = (const failure *)(message + 1);
    ta_error error = {given->code, given->name, given->message};
    tai_future_fail_handle(cx, message->target, &error);
    tai_promise_fail_anywhere(cx, message->target, &error);
}

int tai_cross_loop_fail(ta_ctx *cx, ta_handle target, const ta_error *error)
{
    failure value = {error->code, error->name, error->message};
    ptrdiff_t size =
        tai_bridge_send_value(cx, (struct loop_message){.handle = on_failure, .target = target},
                              ta_typeof(failure), &value);
    if (size < 0)
        tai_bridge_report_loss(cx, target);
    return size < 0 ? (int)size : TA_OK;
}

int tai_cross_loop_reply(ta_ctx *cx, ta_handle target, const ta_type *type, const void *value)
{
    ptrdiff_t size = tai_bridge_send_value(
        cx, (struct loop_message){.handle = on_answer, .target = target, .pointer = type}, type,
        value);
    if (likely(size > 0))
        return TA_OK;
    tai_cross_loop_fail(cx, target, &cx->error.view);
    return (int)size;
}

static void on_signal(ta_ctx *cx, const struct loop_message *message)
{
    struct promise *promise =
        tai_pending_find(&future_loop(cx)->cross_loop_replies, message->subject, 0);
    if (promise)
        tai_promise_signal(cx, promise->slot.handle, (size_t)message->number);
}

void tai_cross_loop_signal(ta_ctx *cx, ta_handle callee, ta_handle future, size_t credit)
{
    struct loop_message message = {
        .handle = on_signal, .target = callee, .subject = future, .number = credit};
    if (!tai_bridge_send(cx, message))
        tai_future_fail_handle(cx, future, &tai_out_of_memory);
}

void tai_cross_loop_abort_all(ta_ctx *cx)
{
    for (size_t i = 0; i < future_loop(cx)->futures.capacity; i++) {
        struct future *future = (struct future *)slots_at(&future_loop(cx)->futures, i);
        if (slot_is_used(&future->slot) && future->state == FUTURE_PENDING &&
            !(future->flags & FUTURE_HAS_PRODUCER) && future->callee.handle &&
            !loop_owns(cx, future->callee.handle))
            tai_future_abort(cx, future, &tai_out_of_memory);
    }
}
