#include "actor/future/future.h"

#include "actor/core/proxy.h"
#include "actor/future/background.h"
#include "actor/future/cross_loop_reply.h"
#include "actor/future/promise.h"
#include "actor/future/step.h"
#include "loop/bridge.h"
#include "value/type.h"

#include <tellask/future.h>
#include <tellask/value.h>

static const ta_error canceled = {TA_ECANCELED, "tellask.canceled", "it was canceled"};

const ta_error tai_deadline_passed = {TA_EDEADLINE, "tellask.deadline",
                                      "no answer before the deadline"};

const ta_error tai_call_waited_too_long = {
    TA_EDEADLINE, "tellask.deadline", "the deadline passed while the call waited for its actor"};

/* Ending. */

static void leave_deadline_queue(ta_ctx *cx, struct future *future)
{
    struct list *next = future->deadline.link.next;
    future->flags &= (uint16_t)~FUTURE_QUEUED;
    list_remove(&future->deadline.link);
    if (likely(!list_is_empty(next)))
        return;
    tai_timers_clear(&cx->timers, &container_of(next, struct deadline_queue, futures)->timer);
    tai_timers_unreserve(&cx->timers, 1);
}

void tai_future_clear_deadline(ta_ctx *cx, struct future *future)
{
    if (future->flags & FUTURE_QUEUED)
        leave_deadline_queue(cx, future);
    if (unlikely(timer_is_set(&future->timer))) {
        tai_timers_clear(&cx->timers, &future->timer);
        tai_timers_unreserve(&cx->timers, 1);
    }
}

void tai_future_stop_waiting(ta_ctx *cx, struct future *future)
{
    list_remove(&future->task.link);
    tai_future_clear_deadline(cx, future);
    if (future->flags & FUTURE_INHERITS)
        list_remove(&future->parent.link);
    if (unlikely(future->flags & FUTURE_HAS_PRODUCER)) {
        struct producer *producer = future->callee.producer;
        future->flags &= (uint16_t)~FUTURE_HAS_PRODUCER;
        future->callee.handle = 0;
        producer->release(cx, producer);
    }
}

static int copy_to_arena(ta_ctx *cx, struct future *future, const void *value)
{
    const ta_type *type = future->type;
    struct copy copy;
    loop_copy_init(cx, &copy);
    char *block = tai_copy_to_arena(type, &cx->arena, value, &copy, &cx->error);
    if (!block)
        return cx->error.view.code;

    future->hold = tai_arena_hold(&cx->arena, cx->arena.serial);
    if (unlikely(copy.holds > 0)) {
        future->flags |= FUTURE_HOLDS;
        tai_reference_retain_all(cx, future->references = block + copy.size);
    }
    future->result.pointer = block;
    if (type->size <= sizeof(union cell))
        memcpy(&future->result, block, type->size);
    return TA_OK;
}

int tai_future_resolve(ta_ctx *cx, struct future *future, const ta_type *type, const void *value)
{
    int status = TA_OK;
    ta_value dynamic;
    if (unlikely(future->flags & FUTURE_BY_NAME) && !(future->flags & FUTURE_STREAM) &&
        type->kind != TA_KIND_ANY) {
        status = core_loop(cx)->converter->to_dynamic(cx, type, value, &dynamic);
        value = &dynamic;
    }
    if (status == TA_OK && future_needs_hold(future))
        status = copy_to_arena(cx, future, value);
    else if (status == TA_OK && value)
        memcpy(&future->result, value, future->type->size);

    if (likely(status == TA_OK))
        future_end(cx, future, FUTURE_DONE);
    else
        tai_future_fail(cx, future, &cx->error.view);
    return status;
}

void tai_future_fail(ta_ctx *cx, struct future *future, const ta_error *error)
{
    void *block = arena_alloc(&cx->arena, tai_error_size(error));
    future->result.error = block ? tai_error_copy_to(block, error) : &tai_out_of_memory;
    if (block)
        future->hold = tai_arena_hold(&cx->arena, cx->arena.serial);
    future_end(cx, future, FUTURE_FAILED);
}

void tai_future_fail_handle(ta_ctx *cx, ta_handle handle, const ta_error *error)
{
    struct future *future = future_pending(cx, handle);
    if (future)
        tai_future_fail(cx, future, error);
}

/* Canceling. */

void tai_future_signal(ta_ctx *cx, struct future *future, size_t credit)
{
    ta_handle callee = future->callee.handle;
    struct proxy *proxy = proxy_find(cx, callee);
    if (callee && !loop_owns(cx, callee))
        tai_cross_loop_signal(cx, callee, future->slot.handle, credit);
    else if (proxy)
        proxy->ops->signal(proxy, future, credit);
    else
        tai_promise_signal(cx, callee, credit);
}

/* Each link of a chain of calls is canceled by its own message, which avoids deep recursion. */
static void cancel_later(ta_ctx *cx, const struct loop_message *message)
{
    tai_promise_signal(cx, message->target, 0);
}

static void cancel_callee(ta_ctx *cx, struct future *future)
{
    ta_handle callee = future->callee.handle;
    const struct promise *promise = promise_find(cx, callee);
    if (!promise || !(promise->flags & PROMISE_CHILDREN) ||
        !tai_bridge_send(cx, (struct loop_message){.handle = cancel_later, .target = callee}))
        tai_future_signal(cx, future, 0);
}

void tai_future_abort(ta_ctx *cx, struct future *future, const ta_error *error)
{
    tai_future_fail(cx, future, error);
    cancel_callee(cx, future);
}

void tai_future_release_contents(ta_ctx *cx, struct future *future)
{
    if (unlikely(future->flags & FUTURE_FROM_STREAM))
        future_loop(cx)->hooks->stream_release_next(cx, future);
    if (unlikely(future->flags & FUTURE_BACKGROUND))
        tai_background_forget(cx, future);
    if (unlikely(future->flags & FUTURE_HOLDS))
        tai_reference_release_all(cx, future->references);
    if (unlikely(future->flags & FUTURE_HOLDS_TARGET))
        tai_reference_release(cx, future->callee.target);
    if (future->hold.count > 0)
        tai_hold_release(&future->hold);
    if (future->flags & FUTURE_KEEPS_CAPTURES)
        ta_drop(cx, future->then.captures.pointer);
    if (future->flags & FUTURE_CONTEXT)
        context_release(future->then.context.shared);
}

void tai_future_discard(ta_ctx *cx, struct future *future)
{
    bool is_pending = future->state == FUTURE_PENDING;
    if (is_pending)
        future->state = FUTURE_FAILED;
    tai_future_stop_waiting(cx, future);
    if (is_pending && (future->flags & FUTURE_CANCELS))
        cancel_callee(cx, future);
    future_release(cx, future);
}

void tai_future_discard_all(ta_ctx *cx)
{
    for (size_t i = 0; i < future_loop(cx)->futures.capacity; i++)
        if (slot_is_used(slots_at(&future_loop(cx)->futures, i)))
            tai_future_discard(cx, (struct future *)slots_at(&future_loop(cx)->futures, i));
}

int tai_future_cancel(ta_ctx *cx, ta_handle handle)
{
    struct future *future = future_pending(cx, handle);
    if (future && future->then.step && !future_is_unused(future)) {
        tai_future_abort(cx, future, &canceled);
        return TA_OK;
    }
    if (!future && !(future = future_claim(cx, handle)))
        return cx->error.view.code;
    future->flags |= FUTURE_CANCELS;
    tai_future_discard(cx, future);
    return TA_OK;
}

/* Children of a call, and timers. */

void tai_future_add_child(struct future *future, struct promise *call)
{
    if (!(call->flags & PROMISE_CHILDREN))
        list_init(&call->children);
    call->flags |= PROMISE_CHILDREN;
    future->flags |= FUTURE_INHERITS;
    future->parent.call = call->slot.handle;
    list_append(&call->children, &future->parent.link);
}

void tai_future_cancel_children(ta_ctx *cx, struct promise *call)
{
    ta_handle handle = call->slot.handle;
    while (call->slot.handle == handle && !list_is_empty(&call->children)) {
        struct future *future = container_of(call->children.next, struct future, parent.link);
        if (future->flags & FUTURE_AWAITS_CANCEL)
            future_end(cx, future, FUTURE_DONE);
        else
            tai_future_abort(
                cx, future,
                &(ta_error){TA_ECANCELED, canceled.name, "the call that it served was canceled"});
    }
}

void tai_future_detach_children(ta_ctx *cx, struct promise *call)
{
    for (struct list *link; (link = list_take(&call->children));) {
        struct future *future = container_of(link, struct future, parent.link);
        if (future->flags & FUTURE_AWAITS_CANCEL)
            tai_future_fail(
                cx, future,
                &(ta_error){TA_END, ta_error_name(TA_END), "the call has been answered"});
        else
            tai_background_add(cx, future);
    }
}

bool tai_future_set_timer(ta_ctx *cx, struct future *future, uint64_t due, timer_fn *fire)
{
    bool has_room = tai_timers_reserve(&cx->timers, 1);
    if (has_room)
        tai_timers_set(&cx->timers, &future->timer, due, fire);
    else
        tai_future_fail(cx, future, &tai_out_of_memory);
    return has_room;
}

int tai_future_unclaimable(ta_ctx *cx, ta_handle handle)
{
    if (handle == FUTURE_OF_NO_MEMORY)
        return tai_error_no_memory(&cx->error);
    if (handle && handle_kind(handle) != HANDLE_FUTURE)
        return loop_fail(cx, TA_ESTALE, "the handle is not that of a future");
    if (handle && !loop_owns(cx, handle))
        return loop_fail(cx, TA_ESTALE, "the future belongs to another loop");
    return loop_fail(cx, TA_ESTALE, "the future has been consumed, or was left unused by its turn");
}
