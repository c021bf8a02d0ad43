#include "actor/handler.h"

#include "actor/step.h"
#include "actor/stream.h"
#include "actor/supervision.h"

#include <tellask/declare.h>

static int stop_self(void *self, ta_ctx *cx, ta_handle reply, const void *arguments)
{
    (void)self;
    (void)reply;
    (void)arguments;
    return ta_raw_stop(cx, cx->turn.actor->handle);
}

ta_handler *tai_handler_find(const ta_behavior *behavior, const ta_method *method)
{
    if (method == behavior->start)
        return behavior->on_start;
    if (method == &tai_builtin_stop)
        return stop_self;
    const ta_behavior *const *facet = behavior->also;
    while ((*facet)->interface != method->interface)
        facet++;
    return (*facet)->handlers[method->index];
}

void tai_handler_conclude(ta_ctx *cx, struct actor *actor, const ta_method *method,
                          struct promise *promise, int status)
{
    if (!promise && !(actor->pauses & PAUSE_DEFERRED))
        tai_ledger_outcome(cx, method, OUTCOME_ERROR);
    if (actor->pauses & PAUSE_DEFERRED) {
        /* A message that had no promise gets none: it has no caller that waits. */
        if (promise && promise->origin.token == 0)
            promise_release(cx, promise);
    } else if (promise && status == TA_LATER && method->kind != TA_METHOD_TELL) {
        if (actor_is_serial(actor) && method->kind == TA_METHOD_ASK)
            tai_promise_occupy(cx, promise, actor);
        tai_promise_put_off(cx, promise, actor);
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

int tai_handler_starve(ta_ctx *cx, const ta_method *method, struct origin origin)
{
    tai_ledger_outcome(cx, method, OUTCOME_ERROR);
    return tai_origin_fail(cx, origin, method, &tai_out_of_memory);
}

int tai_handler_enter_timed(ta_ctx *cx, struct actor *actor, const ta_method *method,
                            struct origin origin, struct promise *promise, const void *arguments,
                            uint32_t weight)
{
    return handler_enter(cx, actor, method, origin, promise, arguments, weight);
}

void tai_handler_run_message(ta_ctx *cx, struct actor *actor, struct message *message)
{
    const ta_method *method = message->method;
    struct promise *promise = slots_find(&cx->promises, message->who);
    const ta_error *given_up = promise ? tai_promise_given_up(cx, promise) : NULL;
    if (given_up) {
        tai_message_drop(cx, message, given_up);
        return;
    }
    struct origin origin = {handle_kind(message->who) == HANDLE_PROMISE ? 0 : message->who, 0};
    if (!promise && method->kind == TA_METHOD_STREAM &&
        !(promise = tai_promise_open(cx, &(struct delivery){.method = method, .origin = origin}))) {
        tai_message_drop(cx, message, &tai_out_of_memory);
        return;
    }
    bool has_streams = method->arguments->flags & TA_FLAG_STREAMS;
    if (has_streams)
        tai_stream_adopt_all(cx, actor, method->arguments, message + 1);
    int status =
        handler_run(cx, actor, method, promise ? promise->origin : origin, promise, message + 1);
    if (has_streams && status != TA_LATER)
        tai_stream_drop_unread(cx, actor, method->arguments, message + 1);
    turn_end(cx);
}

static int resume(void *self, ta_ctx *cx, const ta_error *error, const void *value,
                  const void *captures)
{
    (void)value;
    (void)captures;
    struct actor *actor = self;
    const struct message *deferred = mailbox_first(&actor->mailbox);
    if (!error)
        tai_ledger_repeat(&cx->ledger, deferred->method);
    tai_actor_end_deferring(cx, actor, error);
    return TA_OK;
}

int ta_raw_defer(ta_ctx *cx, ta_handle future)
{
    static const ta_step step = {0, "ta_defer", ta_typeof(void), resume};
    struct actor *actor = cx->turn.actor;
    if (cx->turn.kind == TURN_ITEM)
        return tai_stream_defer(cx, future);
    if (cx->turn.kind != TURN_HANDLER || (actor->pauses & PAUSE_DEFERRED))
        return loop_fail(cx, TA_EINVAL,
                         "ta_defer is for a handler or a step of ta_each to call, once");
    int status = ta_raw_then(actor, cx, future, &step, NULL);
    if (status == TA_LATER) {
        actor->pauses |= PAUSE_DEFERRED;
        cx->turn.deferred_on = future;
    }
    return status;
}

void tai_handler_keep_deferred(ta_ctx *cx, struct actor *actor, const ta_method *method,
                               const void *arguments)
{
    struct promise *promise = slots_find(&cx->promises, cx->turn.call);
    ta_handle who = promise ? cx->turn.call : cx->turn.caller;
    if ((!promise || tai_promise_track(cx, promise)) &&
        tai_actor_post(cx, actor, MAILBOX_FRONT, method, who, arguments) == TA_OK)
        return;
    tai_future_discard(cx, slots_find(&cx->futures, cx->turn.deferred_on));
    tai_actor_end_deferring(cx, actor, NULL);
    if (promise)
        tai_promise_fail(cx, promise, &cx->error.view);
    else
        tai_origin_fail(cx, (struct origin){0}, method, &cx->error.view);
}
