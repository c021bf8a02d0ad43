#include "actor/future/deadlines.h"

#include "actor/future/future.h"

static void on_own_timer(ta_ctx *cx, struct timer *timer)
{
    tai_timers_unreserve(&cx->timers, 1);
    tai_future_abort(cx, container_of(timer, struct future, timer), &tai_deadline_passed);
}

static void on_queue_timer(ta_ctx *cx, struct timer *timer)
{
    struct deadline_queue *queue = container_of(timer, struct deadline_queue, timer);
    uint64_t now = loop_now(cx);
    while (!list_is_empty(&queue->futures)) {
        struct future *first = container_of(queue->futures.next, struct future, deadline.link);
        if (first->deadline.due > now) {
            tai_timers_set(&cx->timers, timer, first->deadline.due, on_queue_timer);
            return;
        }
        tai_future_abort(cx, first, &tai_deadline_passed);
    }
}

static void enqueue(struct deadline_queue *queue, struct future *future, uint64_t due)
{
    queue->last_due = future->deadline.due = due;
    future->flags |= FUTURE_QUEUED;
    list_append(&queue->futures, &future->deadline.link);
}

static NOINLINE void set_timer(ta_ctx *cx, struct deadline_queue *queue, struct future *future,
                               uint64_t due)
{
    if (!list_is_empty(&queue->futures) || !tai_timers_reserve(&cx->timers, 1)) {
        tai_future_set_timer(cx, future, due, on_own_timer);
        return;
    }
    tai_timers_set(&cx->timers, &queue->timer, due, on_queue_timer);
    enqueue(queue, future, due);
}

/* Inherited deadlines have a timeout of 0, so they share one queue. */
void tai_deadline_set(ta_ctx *cx, struct future *future, struct deadline deadline)
{
    _Static_assert(DEADLINE_QUEUES == 8, "the hash has three bits");
    struct deadline_queue *queue =
        &future_loop(cx)->deadlines[deadline.timeout_ms * 0x9e3779b1U >> 29];
    if (unlikely(list_is_empty(&queue->futures) || deadline.due < queue->last_due))
        set_timer(cx, queue, future, deadline.due);
    else
        enqueue(queue, future, deadline.due);
}
