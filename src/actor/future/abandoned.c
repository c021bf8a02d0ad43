#include "actor/future/abandoned.h"

#include "actor/core/keep.h"
#include "actor/future/background.h"

/* CALL_BYTES is twice a promise, a future and a timer, because their slots are never freed. */
enum { CALL_BYTES = 1024, BUDGET_FRACTION = 8 };

static size_t budget_of(const ta_ctx *cx)
{
    return cx->options.limits.max_buffer_bytes / BUDGET_FRACTION;
}

static void end_oldest(ta_ctx *cx, struct task *task)
{
    (void)task;
    struct error why;
    tai_error_set(&why, TA_ELIMIT,
                  "calls that their callers have given up hold over %s (an eighth of the limit "
                  "max_buffer_bytes)",
                  tai_size_phrase(budget_of(cx)).text);
    size_t count = 0;
    for (; future_loop(cx)->abandoned.bytes > budget_of(cx); count++) {
        struct promise *call =
            container_of(future_loop(cx)->abandoned.members.next, struct promise, abandoned);
        ta_handle handle = call->slot.handle;
        while (call->slot.handle == handle && (call->flags & PROMISE_STEPS) &&
               !list_is_empty(&call->steps))
            tai_future_abort(cx, container_of(call->steps.next, struct future, parent.link),
                             &why.view);
        if (call->slot.handle == handle)
            tai_promise_fail(cx, call, &why.view);
    }
    if (count > 0)
        ta_log(cx, "%s; the oldest were ended: %zu", why.view.message, count);
}

static void set_weight(ta_ctx *cx, struct promise *call, size_t weight)
{
    future_loop(cx)->abandoned.bytes += weight - call->weight;
    call->weight = weight;
    future_loop(cx)->abandoned.trimming.run = end_oldest;
    if (future_loop(cx)->abandoned.bytes > budget_of(cx))
        task_queue(&cx->tasks, &future_loop(cx)->abandoned.trimming);
}

static size_t weight_without_steps(const struct promise *call)
{
    return CALL_BYTES + (call->flags & PROMISE_CONTEXT ? context_weight(call->context.shared) : 0);
}

static size_t weight_of_step(const struct future *future)
{
    return future->flags & FUTURE_KEEPS_CAPTURES ? tai_kept_size(future->then.captures.pointer) : 0;
}

void tai_abandoned_add(ta_ctx *cx, struct promise *call)
{
    size_t weight = weight_without_steps(call);
    if (call->flags & PROMISE_STEPS)
        list_each (node, &call->steps)
            weight += weight_of_step(container_of(node, struct future, parent.link));
    call->flags |= PROMISE_ABANDONED;
    call->weight = 0;
    list_append(&future_loop(cx)->abandoned.members, &call->abandoned);
    set_weight(cx, call, weight);
}

void tai_abandoned_note_step(ta_ctx *cx, struct promise *call, struct future *future)
{
    if (future->state != FUTURE_PENDING || list_is_linked(&future->parent.link))
        return;
    if (!(call->flags & PROMISE_STEPS))
        list_init(&call->steps);
    call->flags |= PROMISE_STEPS;
    bool is_alone = list_is_empty(&call->steps);
    list_append(&call->steps, &future->parent.link);
    if (call->flags & PROMISE_ABANDONED)
        set_weight(cx, call,
                   (is_alone ? weight_without_steps(call) : call->weight) + weight_of_step(future));
}

void tai_abandoned_forget(ta_ctx *cx, struct promise *call)
{
    for (struct list *link; (call->flags & PROMISE_STEPS) && (link = list_take(&call->steps));)
        tai_background_add(cx, container_of(link, struct future, parent.link));
    if (!(call->flags & PROMISE_ABANDONED))
        return;
    future_loop(cx)->abandoned.bytes -= call->weight;
    list_remove(&call->abandoned);
}
