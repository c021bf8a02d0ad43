#include "actor/handler.h"

#include "actor/mailbox.h"
#include "actor/retirement.h"
#include "actor/serial.h"
#include "actor/stream/sink.h"
#include "actor/supervision.h"

#include <tellask/declare.h>

static int stop_self(void *self, ta_ctx *cx, ta_handle reply, const void *arguments)
{
    (void)self;
    (void)reply;
    (void)arguments;
    tai_actor_retire(cx, turn_of(cx)->actor);
    return TA_OK;
}

static int deliver_stored(void *self, ta_ctx *cx, ta_handle reply, const void *arguments)
{
    return durable_hooks(cx)->deliver(self, cx, reply, arguments);
}

ta_handler *tai_handler_find(const ta_behavior *behavior, const ta_method *method)
{
    if (method == behavior->start)
        return behavior->on_start;
    if (method == &tai_builtin_stop)
        return stop_self;
    if (method == &tai_builtin_deliver)
        return deliver_stored;
    const ta_behavior *const *facet = behavior->also;
    while ((*facet)->interface != method->interface)
        facet++;
    return (*facet)->handlers[method->index];
}

void tai_handler_time(ta_ctx *cx, const ta_behavior *behavior, const ta_method *method,
                      struct promise *promise)
{
    uint32_t weight = tai_stopwatch_read_call(cx, behavior, method);
    if (likely(weight == 0))
        return;
    *(promise ? &promise->timing : &cx->stopwatch.timing) = (struct timing){loop_now(cx), weight};
    if (promise)
        promise->flags |= PROMISE_TIMED;
}

static NOINLINE void conclude(ta_ctx *cx, struct actor *actor, const ta_method *method,
                              struct promise *promise, int status)
{
    if (unlikely(cx->stopwatch.timing.weight)) {
        tai_counters_record_time(cx, method, cx->stopwatch.timing);
        cx->stopwatch.timing.weight = 0;
    }
    if (!promise && status >= 0)
        return;
    if (!promise && !(actor->pauses & PAUSE_DEFERRED))
        tai_counters_add_outcome(cx, method, OUTCOME_ERROR);
    if (actor->pauses & PAUSE_DEFERRED) {
        /* A deferred tell goes back to the mailbox without a promise, since no caller waits. */
        if (promise && promise->origin.token == 0)
            promise_release(cx, promise);
    } else if (promise && status == TA_LATER &&
               (method->kind != TA_METHOD_TELL || (promise->flags & PROMISE_COROUTINE))) {
        if (actor_is_serial(actor) && method->kind == TA_METHOD_ASK)
            tai_serial_occupy(cx, promise, actor);
        tai_promise_keep_open(cx, promise, actor, &turn_of(cx)->context);
    } else if (promise) {
        tai_promise_conclude(cx, promise, status);
    } else if (method == actor->behavior->start) {
        ta_error error = tai_error_of_status(cx, status);
        tai_actor_crash(cx, actor, &error);
    } else if (!(actor->pauses & PAUSE_CRASHED)) {
        ta_error error = tai_error_of_status(cx, status);
        tai_origin_fail(cx, (struct origin){0}, method, &error);
    }
}

void tai_handler_conclude(ta_ctx *cx, struct actor *actor, const ta_method *method,
                          struct promise *promise, int status)
{
    if (promise && unlikely(promise->flags & PROMISE_HELD))
        return;
    if (status == TA_LATER && method->kind == TA_METHOD_ASK && !actor->pauses && !actor->extras)
        tai_promise_keep_open(cx, promise, actor, &turn_of(cx)->context);
    else
        conclude(cx, actor, method, promise, status);
}

void tai_handler_refuse_no_memory(ta_ctx *cx, struct incoming_call call)
{
    tai_counters_add_incident(cx, INCIDENT_DROPPED);
    tai_mailbox_refuse(cx, &call, &tai_out_of_memory);
}

struct promise *tai_handler_open_sink(ta_ctx *cx, struct incoming_call call)
{
    struct promise *promise = tai_promise_open(cx, &call);
    if (promise)
        promise->flags &= ~(unsigned)PROMISE_NOT_STARTED;
    return promise;
}

static int resume(void *self, ta_ctx *cx, const ta_error *error, const void *value,
                  const void *captures)
{
    (void)value;
    (void)captures;
    struct actor *actor = self;
    const struct message *deferred = records_first(&actor->mailbox);
    if (!error)
        tai_counters_expect_repeat(&cx->counters, deferred->method);
    tai_actor_end_deferring(cx, actor, error);
    return TA_OK;
}

int ta_raw_defer(ta_ctx *cx, ta_handle future)
{
    cx = loop_of(cx);
    static const ta_step step = {0, "ta_defer", ta_typeof(void), resume};
    struct actor *actor = turn_of(cx)->actor;
    if (turn_of(cx)->kind == TURN_ITEM)
        return tai_stream_defer(cx, future);
    if (turn_of(cx)->kind == TURN_COROUTINE)
        return loop_fail(cx, TA_EINVAL, "ta_defer is not for a function that can use ta_await");
    if (turn_of(cx)->kind != TURN_HANDLER || (actor->pauses & PAUSE_DEFERRED))
        return loop_fail(cx, TA_EINVAL,
                         "ta_defer is for a handler or a step of ta_each to call, once");
    int status = ta_raw_then(actor, cx, future, &step, NULL);
    if (status == TA_LATER) {
        actor->pauses |= PAUSE_DEFERRED;
        turn_of(cx)->deferred_on = future;
        if (actor->extras && actor->extras->has_stop_queued)
            tai_actor_retire(cx, actor);
    }
    return status;
}
