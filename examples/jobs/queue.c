/*
 * The queue: hands each job to a free worker, urgent ones first, and answers when it is done.
 */
#include "jobs.h"

enum { MAX_WORKERS = 8, MAX_WAITING = 64 };

typedef struct {
    job *work; /* from ta_keep: an argument is only borrowed */
    ta_promise(receipt) reply;
} order;

typedef struct {
    ta_ref(worker) free[MAX_WORKERS];
    size_t free_count;
    size_t busy_count;
    order waiting[MAX_WAITING];
    size_t waiting_count;
    ta_promise(void) when_idle;
} dispatcher;

TA_ACTOR(dispatcher, queue, TA_ON_STOP(forget_orders));

static void assign(dispatcher *self, ta_ctx *cx);

static bool is_idle(const dispatcher *self)
{
    return self->busy_count == 0 && self->waiting_count == 0;
}

TA_STEP(performed, dispatcher, receipt, (ta_ref(worker), who), (ta_promise(receipt), reply))
{
    int status = error ? ta_reject(cx, reply, error) : ta_reply(cx, receipt, reply, value);
    self->busy_count--;
    self->free[self->free_count++] = who;
    assign(self, cx);
    if (is_idle(self) && ta_awaited(cx, self->when_idle))
        ta_done(cx, self->when_idle);
    return status;
}

static order take_next(dispatcher *self)
{
    size_t pick = 0;
    for (size_t i = 1; i < self->waiting_count; i++)
        if (self->waiting[i].work->urgency > self->waiting[pick].work->urgency)
            pick = i;

    order next = self->waiting[pick];
    self->waiting_count--;
    memmove(&self->waiting[pick], &self->waiting[pick + 1],
            (self->waiting_count - pick) * sizeof(order));
    return next;
}

static void assign(dispatcher *self, ta_ctx *cx)
{
    while (self->free_count > 0 && self->waiting_count > 0) {
        ta_ref(worker) who = self->free[self->free_count - 1];
        order next = take_next(self);
        if (ta_then(self, cx, worker_perform(cx, who, *next.work), performed, who, next.reply) <
            0) {
            ta_reject(cx, next.reply, ta_last_error(cx));
        } else {
            self->free_count--;
            self->busy_count++;
        }
        ta_drop(cx, next.work);
    }
}

static int dispatcher_connect(dispatcher *self, ta_ctx *cx, ta_ref(worker) worker)
{
    if (self->free_count + self->busy_count == MAX_WORKERS)
        return ta_raise(cx, "jobs.staffed", "the queue has %d workers already", MAX_WORKERS);
    self->free[self->free_count++] = worker;
    assign(self, cx);
    return TA_OK;
}

static int dispatcher_submit(dispatcher *self, ta_ctx *cx, ta_promise(receipt) reply, job work)
{
    if (self->waiting_count == MAX_WAITING)
        return ta_fail(cx, reply, "jobs.busy", "%d jobs are waiting already", MAX_WAITING);

    job *kept = ta_keep(cx, job, work);
    if (!kept)
        return TA_ENOMEM;
    self->waiting[self->waiting_count++] = (order){kept, reply};
    assign(self, cx);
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

static void forget_orders(dispatcher *self, ta_ctx *cx)
{
    for (size_t i = 0; i < self->waiting_count; i++)
        ta_drop(cx, self->waiting[i].work);
}

ta_ref(queue) start_queue(ta_ctx *cx)
{
    return dispatcher_spawn(cx);
}
