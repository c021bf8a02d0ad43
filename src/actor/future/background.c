#include "actor/future/background.h"

#include "actor/core/keep.h"

/* STEP_BYTES covers a future, its timer, and the identity of a peer that may have gone. */
enum { STEP_BYTES = 512, BUDGET_FRACTION = 4 };

static size_t budget_of(const ta_ctx *cx)
{
    return cx->options.limits.max_buffer_bytes / BUDGET_FRACTION;
}

static size_t weight_of(const struct future *future)
{
    size_t captures =
        future->flags & FUTURE_KEEPS_CAPTURES ? tai_kept_size(future->then.captures.pointer) : 0;
    return STEP_BYTES + context_weight(future->then.context.shared) + captures;
}

void tai_background_forget(ta_ctx *cx, struct future *future)
{
    future_loop(cx)->background.bytes -= weight_of(future);
    future->flags &= (uint16_t)~FUTURE_BACKGROUND;
    list_remove(&future->parent.link);
}

static void end_oldest(ta_ctx *cx, struct task *task)
{
    (void)task;
    struct error why;
    tai_error_set(&why, TA_ELIMIT,
                  "steps that peers' calls have left behind hold over %s (a quarter of the limit "
                  "max_buffer_bytes)",
                  tai_size_phrase(budget_of(cx)).text);
    size_t count = 0;
    while (future_loop(cx)->background.bytes > budget_of(cx) &&
           !list_is_empty(&future_loop(cx)->background.members)) {
        struct future *future =
            container_of(future_loop(cx)->background.members.next, struct future, parent.link);
        tai_background_forget(cx, future);
        count += future->state == FUTURE_PENDING;
        if (future->state == FUTURE_PENDING)
            tai_future_abort(cx, future, &why.view);
    }
    if (count > 0)
        ta_log(cx, "%s; the oldest were ended: %zu", why.view.message, count);
}

void tai_background_add(ta_ctx *cx, struct future *future)
{
    if (future->state != FUTURE_PENDING || !(future->flags & FUTURE_CONTEXT) ||
        !future->then.context.shared->identity)
        return;
    future->flags = (future->flags | FUTURE_BACKGROUND) & (uint16_t)~FUTURE_INHERITS;
    list_append(&future_loop(cx)->background.members, &future->parent.link);
    future_loop(cx)->background.bytes += weight_of(future);
    future_loop(cx)->background.trimming.run = end_oldest;
    if (future_loop(cx)->background.bytes > budget_of(cx))
        task_queue(&cx->tasks, &future_loop(cx)->background.trimming);
}
