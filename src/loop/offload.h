/*
 * Offloads: jobs that a loop has handed to the host's pool of worker threads.
 *
 * - A job that is under way keeps its loop alive.
 * - Shutdown waits for jobs until drain_ms has passed. Those that are left are then *overdue*: they
 *   run on, but the runtime tracks them and no loop waits for them.
 */
#ifndef LOOP_OFFLOAD_H
#define LOOP_OFFLOAD_H

#include "base/host.h"
#include "base/list.h"

#include <stdatomic.h>
#include <tellask/types.h>

/* A worker thread owns the job from its submission until `job.done` runs on the loop. */
struct offload {
    struct pool_job job;
    void (*run)(struct pool_job *job); /* what `job.run` was before the submission */
    ta_ctx *cx;
    struct list link; /* in its loop's `awaited`, or in the runtime's overdue list */
    bool is_overdue;
    bool is_reported;
    atomic_bool is_canceled;
    atomic_bool has_ended; /* `job.run` sets this last */
};

struct offloads {
    size_t count;        /* under way, including the overdue */
    struct list awaited; /* those that are not overdue */
};

/* On failure, sets ta_last_error and calls none of the job's functions. */
int tai_offload_submit(ta_ctx *cx, struct offload *offload);

/* `job.done` must call this before it frees the offload. */
void tai_offload_finish(struct offload *offload);

/* Jobs that have not begun will not run. Each job leaves `awaited` as it ends. */
void tai_offload_cancel_all(ta_ctx *cx);

/* Cancels the jobs that are left, and makes them overdue. */
void tai_offload_give_up_all(ta_ctx *cx);

/* Counts the overdue jobs that still run. Loop 0 counts all, and another loop only its new ones. */
size_t tai_offload_count_overdue(ta_ctx *cx);

#endif
