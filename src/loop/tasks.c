#include "loop/tasks.h"

#include "loop/loop.h"

enum { TASKS_PER_PASS = 256, WOKEN_AT_ONCE = 4 };

static void run_first(ta_ctx *cx, struct list *queue)
{
    struct task *task = container_of(list_take(queue), struct task, link);
    task->run(cx, task);
}

void tai_loop_flush(ta_ctx *cx)
{
    while (!list_is_empty(&cx->flushes))
        run_first(cx, &cx->flushes);
}

void tai_loop_run_tasks(ta_ctx *cx)
{
    if (unlikely(cx->polling.is_resting))
        tai_inbox_mark_awake(cx);
    if (inbox_has_messages(&cx->inbox) ||
        unlikely(atomic_load_explicit(&cx->inbox.has_lost_message, memory_order_relaxed)))
        tai_inbox_receive(cx);

    /* At least one task runs, however long the messages took. */
    for (unsigned i = 0; i < TASKS_PER_PASS && !list_is_empty(&cx->tasks); i++) {
        run_first(cx, &cx->tasks);
        if (unlikely(cx->stopwatch.is_late))
            break;
    }
    if (loop_has_metrics(cx))
        tai_counters_publish(cx);
    tai_loop_flush(cx);
    tai_stopwatch_end_slice(cx);
}

void tai_loop_wake_all(ta_ctx *cx, struct list *waiting)
{
    for (struct list *link; (link = list_take(waiting));)
        list_append(&cx->tasks, link);
}

bool tai_loop_wake_some(ta_ctx *cx, struct list *waiting)
{
    for (unsigned i = 0; i < WOKEN_AT_ONCE && !list_is_empty(waiting); i++)
        list_append(&cx->tasks, list_take(waiting));
    return !list_is_empty(waiting);
}
