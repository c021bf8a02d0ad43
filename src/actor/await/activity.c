/*
 * ta_launch. An activity is a coroutine whose future works as that of an ask does: it has a
 * promise, so it can be canceled. No handler runs it, so that promise always has
 * PROMISE_NOT_STARTED.
 */
#include "actor/await/admission.h"
#include "actor/await/coroutine.h"
#include "actor/future/bind.h"
#include "actor/future/promise.h"
#include "actor/future/step.h"
#include "actor/state.h"

static int check(ta_ctx *cx)
{
    if (actor_loop(cx)->spawning.is_refused)
        return loop_fail(cx, TA_ENOACTOR, "the runtime is closing, and starts no more activities");
    if (actor_drops_steps(turn_of(cx)->actor))
        return tai_actor_stopped_error(cx, turn_of(cx)->actor);
    if (turn_of(cx)->format_failed)
        return tai_turn_format_failure(cx);
    return await_is_open(cx) ? tai_admission_check_activity(cx) : cx->error.view.code;
}

/* The first slice is the step of a future that has already ended. */
static int launch(ta_ctx *cx, struct future *future, struct coroutine_call *call)
{
    struct origin origin = {0, future->slot.handle};
    struct promise *promise = promise_new(cx, &tai_builtin_activity, origin, 0);
    struct future *start = promise ? future_new(cx, ta_typeof(void)) : NULL;
    struct coroutine *coroutine = NULL;
    if (start) {
        call->promise = promise->slot.handle;
        coroutine = tai_coroutine_new(cx, &await_loop(cx)->tiers[0], call,
                                      COROUTINE_CANCELABLE | COROUTINE_ENDLESS);
    }
    if (!coroutine) {
        if (promise)
            promise_release(cx, promise);
        if (!start)
            return tai_error_no_memory(&cx->error);
        tai_future_discard(cx, start);
        return cx->error.view.code;
    }
    promise->flags |= PROMISE_NOT_STARTED;
    future->callee.handle = call->promise;
    future_end(cx, start, FUTURE_DONE);
    tai_step_attach_internal(cx, start, &tai_coroutine_step, coroutine, 0);
    coroutine->wait.future = start;
    tai_coroutine_detach(cx, coroutine);
    return TA_OK;
}

ta_handle ta_raw_launch(void *self, ta_ctx *given, const ta_async *async, const ta_type *type,
                        const void *arguments)
{
    ta_ctx *cx = loop_of(given);
    struct future *future = tai_future_open(given, ta_typeof(void), false);
    struct coroutine_call call = {async, NULL, type, arguments, self, turn_of(cx)->actor, 0};
    if (!future || future->state != FUTURE_PENDING) {
        tai_error_no_memory(&cx->error);
    } else if (check(cx) == TA_OK && launch(cx, future, &call) == TA_OK) {
        return future->slot.handle;
    } else {
        tai_error_prefix(&cx->error, "%s", async->name);
        tai_future_fail(cx, future, &cx->error.view);
    }

    /* Few check the future at once, so the promises that the activity was to answer fail here. */
    ta_error *why = tai_error_copy(&cx->error.view);
    tai_promise_drop_fields(cx, type, arguments, why);
    tai_error_free(why);
    return future_handle(future);
}
