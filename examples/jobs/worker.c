/*
 * A worker: joins a queue, and takes as long over a job as it and its parts cost.
 */
#include "jobs.h"

#include <stdio.h>

typedef struct {
    char name[32];
} laborer;

TA_ACTOR(laborer, worker);

static int laborer_hire(laborer *self, ta_ctx *cx, ta_str name, ta_ref(queue) queue)
{
    snprintf(self->name, sizeof self->name, "%s", name);
    return queue_connect(cx, queue, ta_self(cx, worker));
}

static void add_up(const job *work, int32_t *tasks, uint64_t *cost_ms)
{
    *tasks += 1;
    *cost_ms += work->cost_ms > 0 ? (uint64_t)work->cost_ms : 0;
    for (size_t i = 0; i < work->parts.count; i++)
        add_up(&work->parts.items[i], tasks, cost_ms);
}

TA_STEP(finished, laborer, void, (ta_promise(receipt), reply), (ta_str, name), (int32_t, tasks))
{
    if (error)
        return ta_reject(cx, reply, error);
    return ta_reply(cx, receipt, reply, (receipt){name, self->name, tasks});
}

static int laborer_perform(laborer *self, ta_ctx *cx, ta_promise(receipt) reply, job work)
{
    int32_t tasks = 0;
    uint64_t cost_ms = 0;
    add_up(&work, &tasks, &cost_ms);
    return ta_then(self, cx, ta_after(cx, cost_ms), finished, reply, work.name, tasks);
}

ta_ref(worker) start_worker(ta_ctx *cx)
{
    return laborer_spawn(cx);
}
