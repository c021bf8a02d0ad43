#include "actor/step.h"

#include "actor/actor.h"
#include "actor/memory.h"
#include "actor/promise.h"
#include "value/copy.h"
#include "value/type.h"

#include <tellask/future.h>

static void run_task(ta_ctx *cx, struct task *task)
{
    tai_step_run(cx, container_of(task, struct future, task));
}

void tai_step_schedule(ta_ctx *cx, struct future *future)
{
    future->task.run = run_task;
    loop_schedule(cx, &future->task);
}

static ALWAYS_INLINE int attach(void *self, ta_ctx *cx, struct future *future, const ta_step *step)
{
    future->step = step;
    future->self = self;
    future->owner = cx->turn.actor;
    list_remove(&future->owned);
    if (future->owner)
        list_append(&future->owner->futures, &future->owned);
    if (future->state != FUTURE_PENDING)
        tai_step_schedule(cx, future);
    return TA_LATER;
}

static NOINLINE int attach_with_copy(void *self, ta_ctx *cx, struct future *future,
                                     const ta_step *step, const void *captures)
{
    size_t limit = cx->options.limits.max_decoded_bytes;
    void *copy =
        cx->turn.starved ? NULL : tai_copy_new(step->captures, captures, limit, &cx->error);
    if (!copy) {
        tai_future_discard(cx, future);
        return cx->turn.starved ? tai_loop_starved(cx)
                                : tai_error_prefix(&cx->error, "%s", step->name);
    }
    future->captures.pointer = copy;
    future->captures_on_heap = true;
    return attach(self, cx, future, step);
}

int ta_raw_then(void *self, ta_ctx *cx, ta_handle handle, const ta_step *step, const void *captures)
{
    struct future *future = future_claim(cx, handle);
    if (unlikely(!future))
        return cx->error.view.code;
    const ta_type *type = step->captures;
    if (unlikely(step->captures_size > sizeof(union cell) || (type->flags & TA_FLAG_DEEP) ||
                 cx->turn.starved))
        return attach_with_copy(self, cx, future, step, captures);

    future->captures_on_heap = false;
    if (step->captures_size == sizeof(uint64_t))
        memcpy(&future->captures, captures, sizeof(uint64_t));
    else if (step->captures_size > 0)
        memcpy(&future->captures, captures, step->captures_size);
    return attach(self, cx, future, step);
}

void tai_step_conclude(ta_ctx *cx, const struct future *future, int status)
{
    const ta_step *step = future->step;
    const char *captures = step_captures(future);
    const ta_error *given = future->state == FUTURE_FAILED ? future->result.error : NULL;
    bool answers = step->captures->flags & TA_FLAG_PROMISES;
    for (size_t i = 0; answers && i < step->captures->count; i++) {
        struct promise *promise = promise_in_field(cx, &step->captures->fields[i], captures);
        if (promise && given && given->code == status)
            tai_promise_fail(cx, promise, given);
        else if (promise)
            tai_promise_abandon(cx, promise, status);
    }
    if (unlikely(status < 0) && !answers)
        tai_loop_log(cx, "the step %s failed: %s", step->name,
                     given && given->code == status ? given->message
                                                    : tai_error_of_status(cx, status).message);
}

void tai_step_run(ta_ctx *cx, struct future *future)
{
    if (step_is_dropped(future))
        return;
    const ta_error *error = future->state == FUTURE_FAILED ? future->result.error : NULL;
    bool is_small = future->type->size <= sizeof(union cell);
    void *value = is_small ? &future->result : future->result.pointer;

    /* A failed future gives the step a zero, for which a large type needs room. */
    if (unlikely(error)) {
        value = is_small ? value : arena_alloc(&cx->arena, future->type->size);
        if (!value) {
            tai_step_schedule(cx, future);
            return;
        }
        tai_type_zero(future->type, value);
    }
    step_take_turn(cx, future, error, value);
    tai_future_discard(cx, future);
}
