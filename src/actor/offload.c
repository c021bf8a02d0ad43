/*
 * Futures that the host ends: tasks on the blocking pool, and descriptors that become ready.
 */
#include "actor/offload.h"

#include "actor/future.h"
#include "actor/memory.h"
#include "actor/metadata.h"
#include "value/type.h"

#include <stdalign.h>
#include <stdio.h>
#include <tellask/future.h>
#include <tellask/heap.h>
#include <tellask/metadata.h>
#include <tellask/value.h>

/* The pool's thread has it from `submit` until the job is done, but for what closing looks at. */
struct ta_task {
    struct job job;
    struct helper helper;
    struct list link; /* in its loop's `offloads`; or, if it is overdue, in the runtime's */
    bool is_overdue;
    bool is_reported;
    ta_ctx *cx;
    ta_handle future;
    atomic_bool is_canceled;
    atomic_bool has_ended;
    const ta_work *work;
    struct call_context context; /* held */
    void *arguments;             /* kept */
    struct arena memory;
    int status;
    struct error error;
    char error_name[128];
    alignas(max_align_t) char result[];
};

bool ta_task_canceled(const ta_task *task)
{
    return atomic_load(&task->is_canceled);
}

const ta_peer *ta_task_caller(const ta_task *task)
{
    const struct peer_identity *identity = context_identity(task->context);
    return identity ? &identity->peer : NULL;
}

ta_str ta_task_metadata(const ta_task *task, const char *key)
{
    return tai_metadata_find(context_metadata(task->context.shared), span_of(key));
}

void *ta_task_alloc(ta_task *task, size_t size)
{
    return arena_alloc(&task->memory, size_max(size, 1));
}

int ta_task_fail(ta_task *task, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tai_error_vset(&task->error, TA_EFAILED, format, arguments);
    va_end(arguments);
    snprintf(task->error_name, sizeof task->error_name, "%s", name ? name : task->error.view.name);
    task->error.view.name = task->error_name;
    return TA_EFAILED;
}

static void run(struct job *job)
{
    ta_task *task = container_of(job, ta_task, job);
    task->status = ta_task_canceled(task) ? TA_ECANCELED
                                          : task->work->run(task, task->result, task->arguments);
    atomic_store(&task->has_ended, true);
}

static void free_task(ta_ctx *cx, ta_task *task)
{
    ta_drop(cx, task->arguments);
    context_release(task->context.shared);
    tai_arena_free(&task->memory);
    ta_free(task);
}

static void abandon(struct job *job)
{
    free_task(NULL, container_of(job, ta_task, job));
}

static void done(struct job *job)
{
    ta_task *task = container_of(job, ta_task, job);
    ta_ctx *cx = task->cx;
    struct future *future = future_pending(cx, task->future);
    if (task->status < 0 && task->error.view.code != task->status)
        tai_error_set(&task->error, task->status, "the task %s returned this error",
                      task->work->name);
    if (future && task->status < 0)
        tai_future_fail(cx, future, &task->error.view);
    else if (future)
        tai_future_resolve(cx, future, future->type, task->result);
    if (task->is_overdue)
        tai_runtime_lock(cx, true);
    list_remove(&task->link);
    if (task->is_overdue)
        tai_runtime_lock(cx, false);
    cx->sources -= !task->is_overdue;
    cx->offloaded--;
    free_task(cx, task);
}

static void dismiss_task(ta_ctx *cx, struct helper *helper)
{
    (void)cx;
    atomic_store(&container_of(helper, ta_task, helper)->is_canceled, true);
}

void tai_offload_cancel_all(ta_ctx *cx)
{
    list_each (node, &cx->offloads)
        atomic_store(&container_of(node, ta_task, link)->is_canceled, true);
}

void tai_offload_give_up_all(ta_ctx *cx)
{
    tai_offload_cancel_all(cx);
    for (struct list *node; (node = list_take(&cx->offloads)); cx->sources--) {
        container_of(node, ta_task, link)->is_overdue = true;
        tai_runtime_lock(cx, true);
        list_append(&cx->runtime->overdue_tasks, node);
        tai_runtime_lock(cx, false);
    }
}

size_t tai_offload_count_overdue(ta_ctx *cx)
{
    size_t count = 0;
    tai_runtime_lock(cx, true);
    list_each (node, &cx->runtime->overdue_tasks) {
        ta_task *task = container_of(node, ta_task, link);
        if (cx->number > 0 && (task->cx != cx || task->is_reported))
            continue;
        task->is_reported = true;
        count += !atomic_load(&task->has_ended);
    }
    tai_runtime_lock(cx, false);
    return count;
}

static int submit(ta_ctx *cx, struct future *future, const ta_work *work, const void *arguments)
{
    if (cx->turn.starved)
        return tai_loop_starved(cx);
    if (cx->offloaded >= cx->options.limits.max_tasks)
        return loop_full(cx, "too many tasks are under way (limit max_tasks)");
    ta_task *task = tai_alloc_zeroed(size_add(sizeof *task, work->result->size));
    if (!task)
        return tai_error_no_memory(&cx->error);
    task->job = (struct job){.run = run, .done = done, .abandon = abandon};
    task->helper.dismiss = dismiss_task;
    task->cx = cx;
    task->future = future->slot.handle;
    task->work = work;
    task->context = call_context_retain(cx->turn.context);
    tai_type_zero(work->result, task->result);
    task->arguments =
        tai_keep(cx, work->arguments, arguments, cx->options.limits.max_decoded_bytes, &cx->error);
    if (!task->arguments || cx->host->submit(cx->host, &task->job, &cx->error) != TA_OK) {
        free_task(cx, task);
        return tai_error_prefix(&cx->error, "%s", work->name);
    }
    future_give_helper(future, &task->helper);
    list_append(&cx->offloads, &task->link);
    cx->offloaded++;
    cx->sources++;
    return TA_OK;
}

ta_handle ta_raw_offload(ta_ctx *given, const ta_work *work, const void *arguments)
{
    ta_ctx *cx = loop_of(given);
    struct future *future = tai_future_open(given, work->result, true);
    if (future && future->state == FUTURE_PENDING && submit(cx, future, work, arguments) != TA_OK)
        tai_future_fail(cx, future, &cx->error.view);
    return future_handle(future);
}

/* Descriptors. */

_Static_assert((int)TA_READABLE == PIPE_READ && (int)TA_WRITABLE == PIPE_WRITE, "they are one");

struct sentry {
    struct helper helper;
    ta_ctx *cx;
    struct future *future;
    struct fd_watcher *fd_watcher;
};

static void on_ready(void *owner, unsigned events)
{
    struct sentry *sentry = owner;
    tai_future_resolve(sentry->cx, sentry->future, ta_typeof(int), &(int){(int)events});
}

static void dismiss_sentry(ta_ctx *cx, struct helper *helper)
{
    struct sentry *sentry = container_of(helper, struct sentry, helper);
    sentry->fd_watcher->close(sentry->fd_watcher);
    cx->sources--;
    ta_free(sentry);
}

static int post_sentry(ta_ctx *cx, struct future *future, int descriptor, int events)
{
    if (events <= 0 || events > (TA_READABLE | TA_WRITABLE))
        return loop_fail(cx, TA_EINVAL, "ta_when takes TA_READABLE, TA_WRITABLE or both");
    struct sentry *sentry = ta_alloc(sizeof *sentry);
    if (!sentry)
        return tai_error_no_memory(&cx->error);
    *sentry = (struct sentry){{dismiss_sentry}, cx, future, NULL};
    int status =
        cx->host->watch_fd(cx->host, descriptor, (unsigned)events, &sentry->fd_watcher, &cx->error);
    if (status != TA_OK) {
        ta_free(sentry);
        return status;
    }
    sentry->fd_watcher->ready = on_ready;
    sentry->fd_watcher->owner = sentry;
    future_give_helper(future, &sentry->helper);
    cx->sources++;
    return TA_OK;
}

ta_handle ta_raw_when(ta_ctx *given, int descriptor, int events)
{
    ta_ctx *cx = loop_of(given);
    struct future *future = tai_future_open(given, ta_typeof(int), false);
    if (future && future->state == FUTURE_PENDING &&
        post_sentry(cx, future, descriptor, events) != TA_OK)
        tai_future_fail(cx, future, &cx->error.view);
    return future_handle(future);
}
