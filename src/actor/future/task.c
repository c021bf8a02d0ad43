/*
 * ta_offload: a future that ends when a function has run on a worker thread.
 *
 * The function sees only its ta_task, which holds copies of the arguments and the call context.
 */
#include "actor/core/keep.h"
#include "actor/core/metadata.h"
#include "actor/future/bind.h"
#include "loop/guard.h"
#include "value/type.h"

#include <stdalign.h>
#include <stdio.h>
#include <tellask/future.h>
#include <tellask/heap.h>
#include <tellask/metadata.h>
#include <tellask/value.h>

/* A worker thread uses it from its submission until `done` runs on the loop. */
struct ta_task {
    struct offload offload;
    struct producer producer;
    ta_handle future;
    const ta_work *work;
    struct call_context context; /* retained */
    void *arguments;             /* a kept copy */
    struct arena memory;
    int status;
    bool has_thrown; /* then `error` has the text, which is for the log alone */
    struct error error;
    char error_name[128];
    alignas(max_align_t) char result[];
};

bool ta_task_canceled(const ta_task *task)
{
    return atomic_load(&task->offload.is_canceled);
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

int ta_raw_task_thrown(ta_task *task, const char *what)
{
    task->has_thrown = true;
    return ta_task_fail(task, EXCEPTION_NAME, "%s", what);
}

static void run(struct pool_job *job)
{
    ta_task *task = container_of(job, ta_task, offload.job);
    task->status = ta_task_canceled(task) ? TA_ECANCELED
                                          : task->work->run(task, task->result, task->arguments);
    atomic_store(&task->offload.has_ended, true);
}

static void free_task(ta_ctx *cx, ta_task *task)
{
    ta_drop(cx, task->arguments);
    context_release(task->context.shared);
    tai_arena_free(&task->memory);
    ta_free(task);
}

static void abandon(struct pool_job *job)
{
    free_task(NULL, container_of(job, ta_task, offload.job));
}

static void done(struct pool_job *job)
{
    ta_task *task = container_of(job, ta_task, offload.job);
    ta_ctx *cx = task->offload.cx;
    struct future *future = future_pending(cx, task->future);
    if (task->has_thrown) {
        ta_log(cx, "the task %s threw an exception: %s", task->work->name,
               task->error.view.message);
        ta_task_fail(task, EXCEPTION_NAME, "the task %s threw an exception", task->work->name);
    }
    if (task->status < 0 && task->error.view.code != task->status)
        tai_error_set(&task->error, task->status, "the task %s returned this error",
                      task->work->name);
    if (future && task->status < 0)
        tai_future_fail(cx, future, &task->error.view);
    else if (future)
        tai_future_resolve(cx, future, future->type, task->result);
    tai_offload_finish(&task->offload);
    free_task(cx, task);
}

static void release_task(ta_ctx *cx, struct producer *producer)
{
    (void)cx;
    atomic_store(&container_of(producer, ta_task, producer)->offload.is_canceled, true);
}

static int submit(ta_ctx *cx, struct future *future, const ta_work *work, const void *arguments)
{
    if (turn_of(cx)->format_failed)
        return tai_turn_format_failure(cx);
    if (cx->offloads.count >= cx->options.limits.max_tasks)
        return loop_full(cx, "too many tasks are under way (limit max_tasks)");
    ta_task *task = tai_alloc_zeroed(size_add(sizeof *task, work->result->size));
    if (!task)
        return tai_error_no_memory(&cx->error);
    task->offload.job = (struct pool_job){.run = run, .done = done, .abandon = abandon};
    task->producer.release = release_task;
    task->future = future->slot.handle;
    task->work = work;
    task->context = call_context_retain(turn_of(cx)->context);
    tai_type_zero(work->result, task->result);
    task->arguments =
        tai_keep(cx, work->arguments, arguments, cx->options.limits.max_decoded_bytes, &cx->error);
    if (!task->arguments || tai_offload_submit(cx, &task->offload) != TA_OK) {
        free_task(cx, task);
        return tai_error_prefix(&cx->error, "%s", work->name);
    }
    future_set_producer(future, &task->producer);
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
