#include "actor/await/outcome.h"

#include "actor/stream/arguments.h"
#include "actor/supervision.h"

void tai_outcome_recall_error(ta_ctx *cx, const struct coroutine *coroutine)
{
    const ta_error *errors[] = {&cx->error.view, coroutine->memory.last_error,
                                coroutine->memory.earlier_error};
    for (size_t i = 0; i < count_of(errors); i++) {
        if (errors[i] && errors[i]->code == coroutine->status) {
            tai_loop_adopt_error(cx, errors[i]);
            return;
        }
    }
}

static void report_failed_tell(ta_ctx *cx, const struct coroutine_call *call, int status)
{
    ta_error error = tai_error_of_status(cx, status);
    tai_counters_add_outcome(cx, call->method, OUTCOME_ERROR);
    if (call->method == call->actor->behavior->start)
        tai_actor_crash(cx, call->actor, &error);
    else if (!(call->actor->pauses & PAUSE_CRASHED))
        tai_origin_fail(cx, (struct origin){0}, call->method, &error);
}

static void end_handler(ta_ctx *cx, const struct coroutine_call *call, struct promise *promise,
                        int status)
{
    if (promise && (status != TA_LATER || call->method->kind == TA_METHOD_TELL))
        tai_promise_conclude(cx, promise, status);
    else if (!call->promise && status < 0)
        report_failed_tell(cx, call, status);
}

/* An activity that was told to end has not failed. */
static void end_activity(ta_ctx *cx, const struct coroutine *coroutine, struct promise *promise)
{
    const struct coroutine_call *call = &coroutine->call;
    int status = coroutine->status;
    struct future *future = promise ? future_pending(cx, promise->origin.token) : NULL;
    bool is_observed = future && !future_is_unused(future);
    bool was_ended = (coroutine->flags & COROUTINE_UNWINDING) || actor_drops_steps(call->actor) ||
                     (promise && (promise->flags & PROMISE_CANCELED));
    bool answers = call->type->flags & TA_FLAG_PROMISES;
    ta_error error = tai_error_of_status(cx, status);
    if (is_observed && status < 0)
        tai_future_fail(cx, future, &error);
    else if (future)
        tai_future_resolve(cx, future, ta_typeof(void), NULL);
    if (status < 0 && !is_observed && !was_ended && !answers)
        ta_log(cx, "the activity %s failed: %s: %s", call->async->name, error.name, error.message);
    if (promise)
        promise_release(cx, promise);
    if (answers && status != TA_LATER)
        tai_step_conclude(cx, &(ta_step){0, call->async->name, call->type, NULL}, call->arguments,
                          NULL, status);
}

void tai_outcome_report(ta_ctx *cx, const struct coroutine *coroutine, struct promise *promise)
{
    const struct coroutine_call *call = &coroutine->call;
    if (promise)
        promise->flags &= ~(unsigned)PROMISE_COROUTINE;
    if (call->method)
        end_handler(cx, call, promise, coroutine->status);
    else
        end_activity(cx, coroutine, promise);
    if ((call->type->flags & TA_FLAG_STREAMS) && coroutine->status != TA_LATER) {
        turn_drop_unused(cx);
        tai_stream_drop_unread(cx, call->actor, call->type, call->arguments);
    }
}
