#include "client/call_queue.h"

#include "client/saved_calls.h"
#include "rpc/loss.h"

/* Returns false if the call must stay queued. */
static bool send_first(struct call_queue *queue)
{
    ta_ctx *cx = queue->cx;
    struct outgoing_call outgoing = tai_saved_calls_begin_sending(cx, records_first(&queue->calls));
    int status = turn_end_sending(cx, queue->ops->send(queue, &outgoing));
    if (status == TA_LATER)
        return false;
    if (status != TA_OK && !outgoing.future)
        tai_loss_report(cx, TA_ENOTSENT, "a tell was not sent: %s", cx->error.view.message);
    tai_saved_calls_remove(cx, &queue->calls, status == TA_OK ? NULL : &cx->error.view);
    return true;
}

static bool is_ready(struct call_queue *queue)
{
    return call_queue_is_empty(queue) && queue->ops->has_room(queue);
}

static void pump(ta_ctx *cx, struct task *task)
{
    struct call_queue *queue = container_of(task, struct call_queue, pump);
    if (unlikely(queue->yields_first)) {
        queue->yields_first = false;
        call_queue_wake(queue);
        return;
    }
    queue->has_given_up = false;
    if (!queue->ops->begin_pump(queue))
        return;
    do
        tai_saved_calls_skip_ended(cx, &queue->calls);
    while (!call_queue_is_empty(queue) && send_first(queue));
    if (!list_is_empty(&queue->waiters) && is_ready(queue) &&
        tai_loop_wake_some(cx, &queue->waiters))
        call_queue_wake(queue);
    queue->ops->end_pump(queue);
}

void tai_call_queue_init(struct call_queue *queue, ta_ctx *cx, const struct call_queue_ops *ops)
{
    *queue = (struct call_queue){.pump.run = pump, .cx = cx, .ops = ops};
    list_init(&queue->waiters);
}

void tai_call_queue_close(struct call_queue *queue)
{
    tai_call_queue_give_up(queue);
    list_remove(&queue->pump.link);
}

int tai_call_queue_check_limit(struct call_queue *queue)
{
    if (queue->calls.bytes < queue->cx->options.limits.target_credit_bytes)
        return TA_OK;
    return loop_full(queue->cx, queue->ops->full_message);
}

int tai_call_queue_push(struct call_queue *queue, const struct outgoing_call *outgoing)
{
    ta_ctx *cx = queue->cx;
    return tai_saved_calls_put(cx, &queue->calls, outgoing) ? TA_OK : cx->error.view.code;
}

void tai_call_queue_prepend(struct call_queue *queue, struct record_queue *calls)
{
    tai_records_append(calls, &queue->calls);
    queue->calls = *calls;
    *calls = (struct record_queue){0};
    call_queue_wake(queue);
}

int tai_call_queue_readiness(struct call_queue *queue, struct task *task)
{
    if (queue->has_given_up)
        return queue->ops->explain(queue, &queue->cx->error);
    return is_ready(queue) ? TA_OK : wait_in(&queue->waiters, task);
}

bool tai_call_queue_is_flushed(struct call_queue *queue)
{
    if (tai_saved_calls_skip_ended(queue->cx, &queue->calls))
        call_queue_wake(queue);
    return call_queue_is_empty(queue);
}

/*
 * The pump goes behind the waiters in the run queue, so they see `has_given_up` before it clears.
 */
void tai_call_queue_give_up(struct call_queue *queue)
{
    struct error error;
    queue->ops->explain(queue, &error);
    tai_saved_calls_fail_all(queue->cx, &queue->calls, &error.view);
    queue->has_given_up = !list_is_empty(&queue->waiters);
    tai_call_queue_release_waiters(queue);
    loop_schedule(queue->cx, &queue->pump);
}

void tai_call_queue_release_waiters(struct call_queue *queue)
{
    tai_loop_wake_all(queue->cx, &queue->waiters);
}
