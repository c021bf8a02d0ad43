/*
 * A worker: joins a queue, and takes as long over a job as it and its parts cost.
 */
#include "jobs.h"

typedef struct {
    ta_str name;
} laborer;
TA_ACTOR(laborer, worker, TA_ASYNC(perform, TA_NO_TIME_LIMIT));

static int laborer_hire(laborer *self, ta_ctx *cx, ta_str name, ta_ref(queue) queue)
{
    TA_TRY(ta_assign(cx, ta_str, &self->name, name));
    return queue_connect(cx, queue, ta_self(cx, worker));
}

static void add_up(const job *work, int32_t *tasks, uint64_t *cost_ms)
{
    *tasks += 1;
    *cost_ms += work->cost_ms > 0 ? (uint64_t)work->cost_ms : 0;
    for (size_t i = 0; i < work->parts.count; i++)
        add_up(&work->parts.items[i], tasks, cost_ms);
}

static int laborer_perform(laborer *self, ta_ctx *cx, ta_promise(receipt) reply, job work)
{
    int32_t tasks = 0;
    uint64_t cost_ms = 0;
    add_up(&work, &tasks, &cost_ms);
    TA_TRY(ta_await(cx, ta_after(cx, cost_ms), NULL));
    return ta_reply(cx, receipt, reply, (receipt){work.name, self->name, tasks});
}

ta_ref(worker) start_worker(ta_ctx *cx)
{
    return laborer_spawn(cx);
}
