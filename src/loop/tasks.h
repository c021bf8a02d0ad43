/*
 * Tasks: the entries of a loop's run queue.
 *
 * - A task is in at most one list: the run queue, the flush queue, or a list of waiting tasks.
 * - Anything that may run user code or free a channel is a task, so that a send does neither.
 * - A flush task only writes output, so it may run at any time.
 */
#ifndef LOOP_TASKS_H
#define LOOP_TASKS_H

#include "base/list.h"

#include <tellask/runtime.h>

struct task {
    struct list link;
    void (*run)(ta_ctx *cx, struct task *task);
};

/* Does nothing to a task that is already queued or waiting. */
static inline void task_queue(struct list *queue, struct task *task)
{
    if (!list_is_linked(&task->link))
        list_append(queue, &task->link);
}

static inline int wait_in(struct list *waiting, struct task *task)
{
    if (task)
        task_queue(waiting, task);
    return TA_LATER;
}

SHARED void tai_loop_wake_all(ta_ctx *cx, struct list *waiting);

/*
 * Wakes the first few tasks that compete for room, since most of them would only wait again.
 * Returns true if more are left. Call it again from a task for as long as there is room.
 */
bool tai_loop_wake_some(ta_ctx *cx, struct list *waiting);

/* Opens the messages in the inbox, runs tasks for a bounded number and time, and flushes. */
void tai_loop_run_tasks(ta_ctx *cx);

/* Runs the flush queue until it is empty. */
void tai_loop_flush(ta_ctx *cx);

#endif
