#include "actor/watch.h"

#include "actor/core/durable.h"
#include "actor/future/bind.h"
#include "actor/readiness.h"
#include "actor/send.h"
#include "actor/stream/arguments.h"

#include <tellask/actor.h>

static void check_readiness(ta_ctx *cx, struct task *task)
{
    struct future *future = container_of(task, struct future, task);
    ta_handle handle = future->slot.handle;
    if (turn_is_gated(cx) && durable_hooks(cx)->wait_if_full(cx, task))
        return;
    int status = tai_readiness(cx, future->callee.target, task);
    if (status == TA_OK)
        tai_future_resolve(cx, future, ta_typeof(void), NULL);
    else if (status != TA_LATER)
        tai_future_fail_handle(cx, handle, &cx->error.view);
}

/* Sends rpc.watch, or rpc.read for a stream's future, once the target has room. */
static void send_when_ready(ta_ctx *cx, struct task *task)
{
    struct future *future = container_of(task, struct future, task);
    ta_handle to = future->callee.target;
    const struct reference *reference = handle_is_keyed(to) ? NULL : reference_find(cx, to);
    int status = reference && reference_proxy(reference) ? tai_readiness(cx, to, task) : TA_OK;
    struct outgoing_call outgoing =
        typed_call(future_stream(future) ? &tai_builtin_read : &tai_builtin_watch, &(uint64_t){0});
    outgoing.future = future;
    outgoing.is_forced = true;
    if (status == TA_OK)
        status = tai_send(cx, to, &outgoing);
    if (status >= 0)
        return;
    tai_future_fail_handle(cx, future->slot.handle, &cx->error.view);
    if (future_stream(future))
        tai_stream_drop(cx, to);
}

static ta_handle begin(ta_ctx *cx, struct future *future, ta_handle to,
                       void (*run)(ta_ctx *, struct task *))
{
    if (future && future->state == FUTURE_PENDING) {
        future->callee.target = to;
        future->task.run = run;
        run(cx, &future->task);
    }
    return future_handle(future);
}

ta_handle ta_raw_ready(ta_ctx *given, ta_handle to)
{
    ta_ctx *cx = loop_of(given);
    if (keyed_hooks_for(cx, to))
        to = keyed_hooks(cx)->awaited_target(cx, to);
    return begin(cx, tai_future_open(given, ta_typeof(void), true), to, check_readiness);
}

static void check_draining(ta_ctx *cx, struct task *task)
{
    if (cx->draining.has_begun)
        tai_future_resolve(cx, container_of(task, struct future, task), ta_typeof(void), NULL);
    else
        wait_in(&cx->draining.waiting, task);
}

ta_handle ta_raw_closing(ta_ctx *given)
{
    ta_ctx *cx = loop_of(given);
    return begin(cx, tai_future_open(given, ta_typeof(void), false), 0, check_draining);
}

ta_handle ta_raw_watch(ta_ctx *given, ta_handle to)
{
    ta_ctx *cx = loop_of(given);
    struct future *future = tai_future_open(given, ta_typeof(void), false);
    if (future)
        future->flags |= FUTURE_CANCELS;
    return begin(cx, future, to, send_when_ready);
}

void tai_send_read(ta_ctx *cx, struct future *future, ta_handle stream)
{
    future->callee.target = stream;
    future->flags |= FUTURE_HOLDS_TARGET;
    tai_reference_retain(cx, stream);
    begin(cx, future, stream, send_when_ready);
}
