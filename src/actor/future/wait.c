/*
 * ta_wait and ta_status: how the driver gets the outcome of a future. ta_wait runs the loop
 * meanwhile.
 */
#include "actor/core/driver.h"
#include "actor/future/future.h"
#include "value/type.h"

#include <tellask/future.h>

int ta_raw_status(ta_ctx *cx, ta_handle handle)
{
    cx = loop_of(cx);
    struct future *future = future_find_again(cx, handle);
    if (unlikely(!future || future->then.step))
        return tai_future_unclaimable(cx, handle);
    if (future->state != FUTURE_FAILED)
        return future->state == FUTURE_DONE ? TA_OK : TA_LATER;
    future->flags |= FUTURE_SEEN;
    return tai_loop_adopt_error(cx, future->result.error);
}

/* Returns the future once it has ended, or NULL if other code has consumed it meanwhile. */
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
        } else if (!list_is_empty(&cx->tasks) && cx->polling.quick_passes++ < MAX_QUICK_PASSES) {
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
    ta_ctx *cx = take_options(given, OPTION_WITHIN);
    struct future *future = future_claim(cx, handle);
    uint32_t timeout_ms = turn_of(cx)->option_flags ? core_loop(cx)->call_options.timeout_ms : 0;
    turn_of(cx)->option_flags = 0;
    if (unlikely(tai_driver_yield(cx, "ta_wait") != TA_OK))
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
    if (unlikely(future->flags & FUTURE_FROM_STREAM))
        future_loop(cx)->hooks->stream_release_next(cx, future);
    driver_borrow_result(cx, future->hold,
                         future->flags & FUTURE_HOLDS ? future->references : NULL);
    future_free(cx, future);
    return status;
}
