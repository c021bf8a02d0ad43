#include "actor/step.h"

#include "actor/actor.h"
#include "actor/memory.h"
#include "actor/promise.h"
#include "value/copy.h"
#include "value/type.h"

static void run_task(ta_ctx *cx, struct task *task)
{
    tai_step_run(cx, container_of(task, struct future, task));
}

void tai_step_schedule(ta_ctx *cx, struct future *future)
{
    future->task.run = run_task;
    loop_schedule(cx, &future->task);
}

static int capture(ta_ctx *cx, struct future *future, const ta_step *step, const void *captures)
{
    const ta_type *type = step->captures;
    if (unlikely(cx->turn.starved))
        return tai_loop_starved(cx);
    if (!step_captures_inline(step)) {
        size_t limit = cx->options.limits.max_decoded_bytes;
        future->captures.pointer = tai_copy_new(type, captures, limit, &cx->error);
        return future->captures.pointer ? TA_OK : tai_error_prefix(&cx->error, "%s", step->name);
    }
    if (type->size >= sizeof(union cell))
        memcpy(&future->captures, captures, sizeof(union cell));
    else if (type->count > 0)
        memcpy(&future->captures, captures, type->size);
    return TA_OK;
}

int ta_raw_then(void *self, ta_ctx *cx, ta_handle handle, const ta_step *step, const void *captures)
{
    struct future *future = tai_future_claim(cx, handle);
    if (unlikely(!future))
        return cx->error.view.code;
    int status = capture(cx, future, step, captures);
    if (unlikely(status != TA_OK)) {
        tai_future_discard(cx, future);
        return status;
    }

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

/* Holds a step to the rule of handlers: what it neither answers nor puts off, fails. */
static void settle_promises(ta_ctx *cx, const ta_step *step, const char *captures, int status,
                            const ta_error *given)
{
    bool answers = false;
    for (size_t i = 0; i < step->captures->count; i++) {
        const ta_field *field = &step->captures->fields[i];
        if (likely(field->type->kind != TA_KIND_PROMISE))
            continue;
        answers = true;
        struct promise *promise = slots_find(&cx->promises, load_le64(captures + field->offset));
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
    const ta_step *step = future->step;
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
    if (likely(!future->owner || !future->owner->stopping)) {
        const void *captures =
            step_captures_inline(step) ? &future->captures : future->captures.pointer;
        turn_begin(cx, future->owner, NULL);
        int status = step->run(future->self, cx, error, value, captures);
        if (status != TA_LATER)
            settle_promises(cx, step, captures, status, error);
        turn_end(cx);
    }
    tai_future_discard(cx, future);
}
