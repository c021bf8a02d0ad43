#include "actor/future.h"

#include "actor/step.h"
#include "value/copy.h"
#include "value/type.h"

#include <tellask/future.h>
#include <tellask/heap.h>

/* So many ta_waits may be served by local work alone before the host gets a look in. */
enum { MAX_QUICK_PASSES = 64 };

void tai_future_clear_timer(ta_ctx *cx, struct future *future)
{
    tai_timers_clear(&cx->timers, &future->timer);
    tai_timers_unreserve(&cx->timers);
}

static void stop_waiting(ta_ctx *cx, struct future *future)
{
    list_remove(&future->task.link);
    if (unlikely(timer_is_set(&future->timer)))
        tai_future_clear_timer(cx, future);
}

static void end(ta_ctx *cx, struct future *future, enum future_state state)
{
    stop_waiting(cx, future);
    future->state = (uint8_t)state;
    if (future->step)
        tai_step_schedule(cx, future);
}

static struct future *future_of_timer(ta_ctx *cx, struct timer *timer)
{
    tai_timers_unreserve(&cx->timers);
    return container_of(timer, struct future, timer);
}

static void fail_as_late(ta_ctx *cx, struct future *future)
{
    ta_error late = {TA_EDEADLINE, ta_error_name(TA_EDEADLINE), "no answer before the deadline"};
    tai_future_fail(cx, future, &late);
}

static void on_deadline(ta_ctx *cx, struct timer *timer)
{
    fail_as_late(cx, future_of_timer(cx, timer));
}

static void on_time(ta_ctx *cx, struct timer *timer)
{
    end(cx, future_of_timer(cx, timer), FUTURE_DONE);
}

static NOINLINE struct future *set_timer(ta_ctx *cx, struct future *future, uint64_t milliseconds,
                                         timer_fn *fire)
{
    cx->turn.timeout_ms = 0;
    if (!tai_timers_reserve(&cx->timers)) {
        tai_future_discard(cx, future);
        return NULL;
    }
    tai_timers_set(&cx->timers, &future->timer, tai_loop_later(cx, milliseconds), fire);
    return future;
}

struct future *tai_future_set_deadline(ta_ctx *cx, struct future *future)
{
    return set_timer(cx, future, cx->turn.timeout_ms, on_deadline);
}

ta_ctx *ta_within(ta_ctx *cx, uint32_t milliseconds)
{
    cx->turn.timeout_ms = milliseconds;
    return cx;
}

ta_handle ta_raw_after(ta_ctx *cx, uint64_t milliseconds)
{
    cx->turn.timeout_ms = 0;
    struct future *future = future_new(cx, ta_typeof(void));
    if (future)
        future = set_timer(cx, future, milliseconds, on_time);
    return future ? future->slot.handle : FUTURE_OF_NO_MEMORY;
}

static int copy_to_arena(ta_ctx *cx, struct future *future, const void *value)
{
    const ta_type *type = future->type;
    struct copy_plan plan = loop_copy_plan(cx);
    int status = copy_measure(type, value, &plan, &cx->error);
    if (status != TA_OK)
        return status;
    void *block = arena_alloc(&cx->arena, plan.size);
    if (!block)
        return tai_error_no_memory(&cx->error);
    status = copy_into(type, block, value, &plan, &cx->error);
    if (status != TA_OK)
        return status;

    future->hold = tai_arena_hold(&cx->arena, cx->arena.serial);
    future->result.pointer = block;
    if (type->size <= sizeof(union cell))
        memcpy(&future->result, block, type->size);
    return TA_OK;
}

int tai_future_resolve(ta_ctx *cx, struct future *future, const void *value)
{
    int status = TA_OK;
    if (future_needs_hold(future))
        status = copy_to_arena(cx, future, value);
    else if (value)
        memcpy(&future->result, value, future->type->size);

    if (likely(status == TA_OK))
        end(cx, future, FUTURE_DONE);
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
    end(cx, future, FUTURE_FAILED);
}

void tai_future_fail_handle(ta_ctx *cx, ta_handle handle, const ta_error *error)
{
    struct future *future = future_pending(cx, handle);
    if (future)
        tai_future_fail(cx, future, error);
}

void tai_future_fail_waiting(ta_ctx *cx, struct list *waiting, const ta_error *error)
{
    while (!list_is_empty(waiting))
        tai_future_fail(cx, container_of(waiting->next, struct future, task.link), error);
}

void tai_future_discard(ta_ctx *cx, struct future *future)
{
    stop_waiting(cx, future);
    list_remove(&future->owned);
    if (future->hold.count > 0)
        tai_hold_release(&future->hold);
    if (future->step && future->captures_on_heap)
        ta_free(future->captures.pointer);
    slots_release(&cx->futures, &future->slot);
}

void tai_future_discard_unused(ta_ctx *cx)
{
    while (!list_is_empty(&cx->turn.unused))
        tai_future_discard(cx, container_of(cx->turn.unused.next, struct future, owned));
}

void tai_future_discard_all(ta_ctx *cx)
{
    for (size_t i = 0; i < cx->futures.capacity; i++)
        if (slot_is_used(slots_at(&cx->futures, i)))
            tai_future_discard(cx, (struct future *)slots_at(&cx->futures, i));
}

void tai_future_unclaimable(ta_ctx *cx, ta_handle handle)
{
    if (handle == FUTURE_OF_NO_MEMORY)
        tai_error_no_memory(&cx->error);
    else
        loop_fail(cx, TA_ESTALE, "the future has been consumed, or was left unused by its turn");
}

int ta_raw_status(ta_ctx *cx, ta_handle handle)
{
    const struct future *future = future_claim(cx, handle);
    if (!future)
        return cx->error.view.code;
    if (future->state == FUTURE_FAILED)
        return tai_loop_adopt_error(cx, future->result.error);
    return future->state == FUTURE_DONE ? TA_OK : TA_LATER;
}

int ta_raw_cancel(ta_ctx *cx, ta_handle handle)
{
    struct future *future = future_claim(cx, handle);
    if (!future)
        return cx->error.view.code;
    tai_future_discard(cx, future);
    return TA_OK;
}

/* Gives the future once it has ended. A step may consume it meanwhile, and then this is NULL. */
static struct future *run_until_ended(ta_ctx *cx, ta_handle handle, uint64_t deadline)
{
    struct future *future;
    while ((future = future_claim(cx, handle)) && future->state == FUTURE_PENDING) {
        if (deadline != UINT64_MAX && loop_now(cx) >= deadline) {
            fail_as_late(cx, future);
        } else if (deadline == UINT64_MAX && !loop_is_alive(cx)) {
            ta_error stuck = {TA_EDEADLOCK, ta_error_name(TA_EDEADLOCK),
                              "ta_wait would never end: no call, timer or channel is left that "
                              "could answer"};
            tai_future_fail(cx, future, &stuck);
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

int ta_raw_wait(ta_ctx *cx, ta_handle handle, void *value, size_t size)
{
    struct future *future = future_claim(cx, handle);
    uint32_t timeout_ms = cx->turn.timeout_ms;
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
    cx->waited = future->hold;
    list_remove(&future->owned);
    slots_release(&cx->futures, &future->slot);
    return status;
}
