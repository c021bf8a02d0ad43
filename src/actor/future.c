#include "actor/future.h"

#include "actor/background.h"
#include "actor/bridge.h"
#include "actor/promise.h"
#include "actor/step.h"
#include "actor/stream.h"
#include "value/type.h"

#include <tellask/future.h>
#include <tellask/value.h>

static const ta_error canceled = {TA_ECANCELED, "tellask.canceled", "it was canceled"};

/* Ending. */

static void clear_deadline(ta_ctx *cx, struct future *future)
{
    if (future->flags & FUTURE_QUEUED)
        tai_deadline_dequeue(cx, future);
    if (unlikely(timer_is_set(&future->timer))) {
        tai_timers_clear(&cx->timers, &future->timer);
        tai_timers_unreserve(&cx->timers);
    }
}

void tai_future_stop_waiting(ta_ctx *cx, struct future *future)
{
    list_remove(&future->task.link);
    clear_deadline(cx, future);
    if (future->flags & FUTURE_INHERITS)
        list_remove(&future->parent.link);
    if (unlikely(future->flags & FUTURE_HELPED)) {
        struct helper *helper = future->callee.helper;
        future->flags &= (uint16_t)~FUTURE_HELPED;
        future->callee.handle = 0;
        helper->dismiss(cx, helper);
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
        tai_names_retain_all(cx, future->references = block + copy.size);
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
        status = cx->converter->to_dynamic(cx, type, value, &dynamic);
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
    size_t name_size = strlen(error->name) + 1;
    size_t message_size = strlen(error->message) + 1;
    ta_error *copy = arena_alloc(&cx->arena, sizeof *copy + name_size + message_size);
    future->result.error = copy ? copy : &tai_out_of_memory;
    if (copy) {
        char *text = (char *)(copy + 1);
        *copy = (ta_error){error->code, memcpy(text, error->name, name_size),
                           memcpy(text + name_size, error->message, message_size)};
        future->hold = tai_arena_hold(&cx->arena, cx->arena.serial);
    }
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
    const struct reference *reference = reference_find(cx, callee);
    if (callee && !loop_owns(cx, callee))
        tai_bridge_signal(cx, callee, future->slot.handle, credit);
    else if (reference && reference_proxy(reference))
        reference_proxy(reference)->ops->signal(reference_proxy(reference), future, credit);
    else
        tai_promise_signal(cx, callee, credit);
}

/* A long chain of calls is canceled a link a task, so that this does not recurse along it. */
static void cancel_later(ta_ctx *cx, const struct parcel *parcel)
{
    tai_promise_signal(cx, parcel->target, 0);
}

static void cancel_callee(ta_ctx *cx, struct future *future)
{
    ta_handle callee = future->callee.handle;
    const struct promise *promise = slots_find(&cx->promises, callee);
    if (!promise || !(promise->flags & PROMISE_HEIRS) ||
        !tai_bridge_errand(cx, (struct parcel){.open = cancel_later, .target = callee}))
        tai_future_signal(cx, future, 0);
}

void tai_future_abort(ta_ctx *cx, struct future *future, const ta_error *error)
{
    tai_future_fail(cx, future, error);
    cancel_callee(cx, future);
}

void tai_future_let_go(ta_ctx *cx, struct future *future)
{
    if (unlikely(future->flags & FUTURE_FED))
        tai_stream_settle_next(cx, future);
    if (unlikely(future->flags & FUTURE_BACKGROUND))
        tai_background_forget(cx, future);
    if (unlikely(future->flags & FUTURE_HOLDS))
        tai_names_release_all(cx, future->references);
    if (unlikely(future->flags & FUTURE_HOLDS_TARGET))
        tai_names_release(cx, future->callee.target);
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
    for (size_t i = 0; i < cx->futures.capacity; i++)
        if (slot_is_used(slots_at(&cx->futures, i)))
            tai_future_discard(cx, (struct future *)slots_at(&cx->futures, i));
}

int ta_raw_cancel(ta_ctx *cx, ta_handle handle)
{
    cx = loop_of(cx);
    if (handle_kind(handle) == HANDLE_STREAM)
        return tai_stream_cancel(cx, handle);
    struct future *future = future_pending(cx, handle);
    if (future && future->then.step) {
        tai_future_abort(cx, future, &canceled);
        return TA_OK;
    }
    if (!(future = future_claim(cx, handle)))
        return cx->error.view.code;
    future->flags |= FUTURE_CANCELS;
    tai_future_discard(cx, future);
    return TA_OK;
}

/* Deadlines, and what is inherited. */

void tai_future_inherit(struct future *future, struct promise *call)
{
    if (!(call->flags & PROMISE_HEIRS))
        list_init(&call->heirs);
    call->flags |= PROMISE_HEIRS;
    future->flags |= FUTURE_INHERITS;
    future->parent.call = call->slot.handle;
    list_append(&call->heirs, &future->parent.link);
}

void tai_future_cancel_heirs(ta_ctx *cx, struct promise *call)
{
    ta_handle handle = call->slot.handle;
    while (call->slot.handle == handle && !list_is_empty(&call->heirs)) {
        struct future *future = container_of(call->heirs.next, struct future, parent.link);
        if (future->flags & FUTURE_AWAITS_CANCEL)
            future_end(cx, future, FUTURE_DONE);
        else
            tai_future_abort(
                cx, future,
                &(ta_error){TA_ECANCELED, canceled.name, "the call that it served was canceled"});
    }
}

void tai_future_free_heirs(ta_ctx *cx, struct promise *call)
{
    for (struct list *link; (link = list_take(&call->heirs));) {
        struct future *future = container_of(link, struct future, parent.link);
        if (future->flags & FUTURE_AWAITS_CANCEL)
            tai_future_fail(
                cx, future,
                &(ta_error){TA_END, ta_error_name(TA_END), "the call has been answered"});
        else
            tai_background_add(cx, future);
    }
}

ta_handle ta_raw_canceled(ta_ctx *given, ta_handle handle)
{
    ta_ctx *cx = loop_of(given);
    struct promise *call = slots_find(&cx->promises, handle);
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
        tai_future_inherit(future, call);
    }
    return future->slot.handle;
}

bool tai_future_set_timer(ta_ctx *cx, struct future *future, uint64_t due, timer_fn *fire)
{
    bool has_room = tai_timers_reserve(&cx->timers);
    if (has_room)
        tai_timers_set(&cx->timers, &future->timer, due, fire);
    else
        tai_future_fail(cx, future, &tai_out_of_memory);
    return has_room;
}

static NOINLINE struct deadline set_deadline(ta_ctx *cx, struct future *future,
                                             struct promise *call, uint32_t timeout_ms)
{
    struct deadline deadline = {timeout_ms ? loop_now(cx) + timeout_ms * MILLISECOND : 0,
                                timeout_ms};
    if (call && (call->flags & PROMISE_DEADLINE) &&
        (!deadline.due || call->deadline < deadline.due))
        deadline = (struct deadline){call->deadline, 0};
    if (call && unlikely(call->flags & PROMISE_CANCELED))
        tai_future_cancel_heirs(cx, call);
    else
        tai_deadline_set(cx, future, deadline);
    return deadline;
}

static ALWAYS_INLINE struct deadline bind_options(ta_ctx *cx, struct future *future, bool inherits,
                                                  struct option_values options)
{
    uint32_t timeout_ms = options.marks & MARK_WITHIN ? options.timeout_ms : 0;
    struct promise *call = inherits && cx->turn.call && !(options.marks & MARK_DETACHED)
                               ? slots_find_again(&cx->promises, cx->turn.call)
                               : NULL;
    if (call)
        tai_future_inherit(future, call);
    if (timeout_ms || (call && (call->flags & (PROMISE_DEADLINE | PROMISE_CANCELED))))
        return set_deadline(cx, future, call, timeout_ms);
    return (struct deadline){0};
}

static NOINLINE struct deadline bind_borrower(ta_ctx *cx, struct future *future, bool inherits)
{
    tai_options_note_borrower(cx, future->slot.handle, inherits);
    cx->turn.marks &= (uint8_t)~MARK_BORROWED;
    return tai_future_bind(cx, future, inherits);
}

struct deadline tai_future_bind(ta_ctx *cx, struct future *future, bool inherits)
{
    unsigned marks = cx->turn.marks;
    if (likely(!marks))
        return bind_options(cx, future, inherits, (struct option_values){0});
    if (unlikely(marks & MARK_BORROWED))
        return bind_borrower(cx, future, inherits);
    cx->turn.marks &= (uint8_t)~MARKS_OF_FUTURES;
    return bind_options(cx, future, inherits,
                        (struct option_values){marks, cx->call_options.timeout_ms});
}

void tai_future_bind_again(ta_ctx *cx, struct future *future, bool inherits,
                           struct option_values options)
{
    clear_deadline(cx, future);
    bool is_heir = (future->flags & FUTURE_INHERITS) && list_is_linked(&future->parent.link);
    if (inherits && is_heir)
        list_remove(&future->parent.link);
    bind_options(cx, future, inherits, options);
}

struct future *tai_future_open(ta_ctx *given, const ta_type *type, bool inherits)
{
    struct deadline unused;
    return future_open(take_options(given, MARKS_OF_FUTURES), type, inherits, &unused);
}

/* Waiting. */

int tai_future_unclaimable(ta_ctx *cx, ta_handle handle)
{
    if (handle == FUTURE_OF_NO_MEMORY)
        return tai_error_no_memory(&cx->error);
    if (handle && !loop_owns(cx, handle))
        return loop_fail(cx, TA_ESTALE, "the future belongs to another loop");
    return loop_fail(cx, TA_ESTALE, "the future has been consumed, or was left unused by its turn");
}

int ta_raw_status(ta_ctx *cx, ta_handle handle)
{
    cx = loop_of(cx);
    struct future *future = slots_find_again(&cx->futures, handle);
    if (unlikely(!future || future->then.step))
        return tai_future_unclaimable(cx, handle);
    if (future->state != FUTURE_FAILED)
        return future->state == FUTURE_DONE ? TA_OK : TA_LATER;
    future->flags |= FUTURE_SEEN;
    return tai_loop_adopt_error(cx, future->result.error);
}

/* Gives the future once it has ended. A step may consume it meanwhile, and then this is NULL. */
static struct future *run_until_ended(ta_ctx *cx, ta_handle handle, uint64_t deadline)
{
    struct future *future;
    while ((future = future_claim(cx, handle)) && future->state == FUTURE_PENDING) {
        if (deadline != UINT64_MAX && loop_now(cx) >= deadline) {
            tai_future_abort(cx, future, &tai_deadline_passed);
        } else if (deadline == UINT64_MAX && !tai_loop_is_alive(cx)) {
            ta_error stuck = {TA_EDEADLOCK, ta_error_name(TA_EDEADLOCK),
                              "ta_wait would never end: no call, timer or channel is left that "
                              "could answer"};
            tai_future_abort(cx, future, &stuck);
        } else if (!list_is_empty(&cx->tasks) && cx->quick_passes++ < MAX_QUICK_PASSES) {
            tai_loop_run_tasks(cx);
        } else {
            tai_loop_pass(cx, deadline);
        }
    }
    return future;
}

static COLD int fail_wait(ta_ctx *cx, const struct future *future, void *value, size_t size)
{
    if (value && future && future->type->size == size)
        tai_type_zero(future->type, value);
    else if (value)
        memset(value, 0, size);
    return cx->error.view.code;
}

int ta_raw_wait(ta_ctx *given, ta_handle handle, void *value, size_t size)
{
    ta_ctx *cx = take_options(given, MARK_WITHIN);
    struct future *future = future_claim(cx, handle);
    uint32_t timeout_ms = cx->turn.marks ? cx->call_options.timeout_ms : 0;
    cx->turn.marks = 0;
    if (unlikely(tai_loop_yield(cx, "ta_wait") != TA_OK))
        return fail_wait(cx, future, value, size);
    if (!list_is_empty(&cx->flushes))
        tai_loop_flush(cx);
    if (future && future->state == FUTURE_PENDING)
        future =
            run_until_ended(cx, handle, timeout_ms ? tai_loop_later(cx, timeout_ms) : UINT64_MAX);
    if (unlikely(!future))
        return fail_wait(cx, future, value, size);

    int status = TA_OK;
    if (unlikely(future->state == FUTURE_FAILED)) {
        tai_loop_adopt_error(cx, future->result.error);
        status = fail_wait(cx, future, value, size);
    } else if (unlikely(value && size != future->type->size)) {
        loop_fail(cx, TA_ETYPE, "ta_wait: the future is of another type, %s", future->type->name);
        status = fail_wait(cx, future, value, size);
    } else if (value && size == sizeof(uint64_t)) {
        memcpy(value, &future->result, sizeof(uint64_t));
    } else if (value) {
        memcpy(value, size <= sizeof(union cell) ? &future->result : future->result.pointer, size);
    }
    if (unlikely(future->flags & FUTURE_FED))
        tai_stream_settle_next(cx, future);
    cx->waited = future->hold;
    cx->waited_holds = future->flags & FUTURE_HOLDS ? future->references : NULL;
    future_free(cx, future);
    return status;
}
