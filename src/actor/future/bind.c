#include "actor/future/bind.h"

#include "actor/future/promise.h"

#include <tellask/future.h>

static NOINLINE struct deadline set_deadline(ta_ctx *cx, struct future *future,
                                             struct promise *call, uint32_t timeout_ms)
{
    struct deadline deadline = {timeout_ms ? loop_now(cx) + timeout_ms * MILLISECOND : 0,
                                timeout_ms};
    if (call && (call->flags & PROMISE_DEADLINE) &&
        (!deadline.due || call->deadline < deadline.due))
        deadline = (struct deadline){call->deadline, 0};
    if (call && unlikely(call->flags & PROMISE_CANCELED))
        tai_future_cancel_children(cx, call);
    else
        tai_deadline_set(cx, future, deadline);
    return deadline;
}

static ALWAYS_INLINE struct deadline bind_options(ta_ctx *cx, struct future *future, bool inherits,
                                                  struct option_values options)
{
    uint32_t timeout_ms = options.flags & OPTION_WITHIN ? options.timeout_ms : 0;
    struct promise *call = inherits && turn_of(cx)->call && !(options.flags & OPTION_DETACHED)
                               ? promise_find_again(cx, turn_of(cx)->call)
                               : NULL;
    if (call)
        tai_future_add_child(future, call);
    if (options.flags & OPTION_DETACHED)
        future->flags |= FUTURE_DETACHED;
    if (timeout_ms || (call && (call->flags & (PROMISE_DEADLINE | PROMISE_CANCELED))))
        return set_deadline(cx, future, call, timeout_ms);
    return (struct deadline){0};
}

static NOINLINE struct deadline bind_with_borrowed_options(ta_ctx *cx, struct future *future,
                                                           bool inherits)
{
    tai_call_options_note_borrower(cx, future->slot.handle, inherits);
    turn_of(cx)->option_flags &= (uint8_t)~OPTION_BORROWED;
    return tai_future_bind(cx, future, inherits);
}

struct deadline tai_future_bind(ta_ctx *cx, struct future *future, bool inherits)
{
    unsigned flags = turn_of(cx)->option_flags;
    if (likely(!flags))
        return bind_options(cx, future, inherits, (struct option_values){0});
    if (unlikely(flags & OPTION_BORROWED))
        return bind_with_borrowed_options(cx, future, inherits);
    turn_of(cx)->option_flags &= (uint8_t)~FUTURE_OPTIONS;
    return bind_options(cx, future, inherits,
                        (struct option_values){flags, core_loop(cx)->call_options.timeout_ms});
}

void tai_future_bind_again(ta_ctx *cx, ta_handle handle, bool inherits,
                           struct option_values options)
{
    struct future *future = future_pending(cx, handle);
    if (!future)
        return;
    tai_future_clear_deadline(cx, future);
    future->flags &= (uint16_t)~FUTURE_DETACHED;
    bool is_child = (future->flags & FUTURE_INHERITS) && list_is_linked(&future->parent.link);
    if (inherits && is_child)
        list_remove(&future->parent.link);
    bind_options(cx, future, inherits, options);
}

struct future *tai_future_open(ta_ctx *given, const ta_type *type, bool inherits)
{
    struct deadline unused;
    return future_open(take_options(given, FUTURE_OPTIONS), type, inherits, &unused);
}

ta_handle ta_raw_canceled(ta_ctx *given, ta_handle handle)
{
    ta_ctx *cx = loop_of(given);
    struct promise *call = promise_find(cx, handle);
    struct future *future = tai_future_open(given, ta_typeof(void), false);
    if (!future || future->state != FUTURE_PENDING)
        return future_handle(future);
    if (!call) {
        tai_promise_stale(cx, handle);
        tai_future_fail(cx, future, &cx->error.view);
    } else if (call->flags & PROMISE_CANCELED) {
        future_end(cx, future, FUTURE_DONE);
    } else {
        future->flags |= FUTURE_AWAITS_CANCEL;
        tai_future_add_child(future, call);
    }
    return future->slot.handle;
}
