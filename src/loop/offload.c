#include "loop/offload.h"

#include "heap/heap.h"
#include "loop/loop.h"

/* The worker may sleep for good after any job, and its cache would keep pages from being purged. */
static void run_and_release_cache(struct pool_job *job)
{
    container_of(job, struct offload, job)->run(job);
    tai_heap_release_cache();
}

int tai_offload_submit(ta_ctx *cx, struct offload *offload)
{
    offload->cx = cx;
    offload->run = offload->job.run;
    offload->job.run = run_and_release_cache;
    int status = cx->host->submit(cx->host, &offload->job, &cx->error);
    if (status != TA_OK)
        return status;
    list_append(&cx->offloads.awaited, &offload->link);
    cx->offloads.count++;
    cx->sources++;
    return TA_OK;
}

void tai_offload_finish(struct offload *offload)
{
    ta_ctx *cx = offload->cx;
    if (offload->is_overdue) {
        tai_runtime_lock(cx, true);
        list_remove(&offload->link);
        tai_runtime_lock(cx, false);
    } else {
        list_remove(&offload->link);
        cx->sources--;
    }
    cx->offloads.count--;
}

void tai_offload_cancel_all(ta_ctx *cx)
{
    list_each (node, &cx->offloads.awaited)
        atomic_store(&container_of(node, struct offload, link)->is_canceled, true);
}

void tai_offload_give_up_all(ta_ctx *cx)
{
    tai_offload_cancel_all(cx);
    for (struct list *node; (node = list_take(&cx->offloads.awaited)); cx->sources--) {
        container_of(node, struct offload, link)->is_overdue = true;
        tai_runtime_lock(cx, true);
        list_append(&cx->runtime->overdue_offloads, node);
        tai_runtime_lock(cx, false);
    }
}

size_t tai_offload_count_overdue(ta_ctx *cx)
{
    size_t count = 0;
    tai_runtime_lock(cx, true);
    list_each (node, &cx->runtime->overdue_offloads) {
        struct offload *offload = container_of(node, struct offload, link);
        if (cx->number > 0 && (offload->cx != cx || offload->is_reported))
            continue;
        offload->is_reported = true;
        count += !atomic_load(&offload->has_ended);
    }
    tai_runtime_lock(cx, false);
    return count;
}
