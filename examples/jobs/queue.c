/*
 * The queue: hands each job to a free worker, urgent ones first, and answers when it is done.
 */
#include "jobs.h"

enum { MAX_WORKERS = 8, MAX_WAITING = 64 };

TA_STRUCT(order, (job, work), (ta_promise(receipt), reply));

typedef struct {
    ta_list(order) waiting; /* in the order in which they will be done */
    ta_list(ta_ref(worker)) free;
    size_t workers;
    ta_promise(void) when_idle;
} dispatcher;
TA_ACTOR(dispatcher, queue);

static bool is_idle(const dispatcher *self)
{
    return self->free.count == self->workers && self->waiting.count == 0;
}

/* Gives one worker job after job. When no job waits, the worker is free again. */
TA_ACTIVITY(keep_busy, dispatcher, (ta_ref(worker), who))
{
    for (uint64_t mark = ta_mark(cx); self->waiting.count > 0; ta_rewind(cx, mark)) {
        ta_promise(receipt) reply = self->waiting.items[0].reply;
        ta_future(receipt) outcome = worker_perform(cx, who, self->waiting.items[0].work);
        TA_TRY(ta_list_remove(cx, order, &self->waiting, 0));

        receipt done;
        if (ta_await(cx, outcome, &done) == TA_OK)
            ta_reply(cx, receipt, reply, done);
        else
            ta_reject(cx, reply, ta_last_error(cx));
    }
    TA_TRY(ta_list_append(cx, ta_ref(worker), &self->free, who));
    if (is_idle(self) && ta_awaited(cx, self->when_idle))
        ta_done(cx, self->when_idle);
    return TA_OK;
}

static int dispatcher_connect(dispatcher *self, ta_ctx *cx, ta_ref(worker) worker)
{
    if (self->workers == MAX_WORKERS)
        return ta_raise(cx, "jobs.staffed", "the queue has %d workers already", MAX_WORKERS);
    self->workers++;
    ta_launch(self, cx, keep_busy, worker);
    return TA_OK;
}

static int dispatcher_submit(dispatcher *self, ta_ctx *cx, ta_promise(receipt) reply, job work)
{
    if (self->waiting.count == MAX_WAITING)
        return ta_fail(cx, reply, "jobs.busy", "%d jobs are waiting already", MAX_WAITING);

    size_t place = self->waiting.count;
    while (place > 0 && self->waiting.items[place - 1].work.urgency < work.urgency)
        place--;
    TA_TRY(ta_list_insert(cx, order, &self->waiting, place, (order){work, reply}));
    if (self->free.count > 0) {
        ta_launch(self, cx, keep_busy, self->free.items[0]);
        ta_list_remove(cx, ta_ref(worker), &self->free, 0);
    }
    return TA_LATER;
}

static int dispatcher_idle(dispatcher *self, ta_ctx *cx, ta_promise(void) reply)
{
    if (is_idle(self))
        return ta_done(cx, reply);
    if (ta_awaited(cx, self->when_idle))
        return ta_fail(cx, reply, "jobs.taken", "someone else is waiting for the queue");
    self->when_idle = reply;
    return TA_LATER;
}

ta_ref(queue) start_queue(ta_ctx *cx)
{
    return dispatcher_spawn(cx);
}
