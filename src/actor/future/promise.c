#include "actor/future/promise.h"

#include "actor/core/durable.h"
#include "actor/future/abandoned.h"
#include "actor/future/cross_loop_reply.h"

#include <tellask/actor.h>

/* Sending an outcome to its origin. */

static COLD int nobody_waits(ta_ctx *cx, const ta_method *method)
{
    return loop_fail(cx, TA_ECANCELED, "%s.%s: the caller no longer waits for an answer",
                     method_owner(method), method->name);
}

static COLD int count_failure(ta_ctx *cx, const ta_method *method, int status)
{
    tai_counters_add_outcome(cx, method, status == TA_ECANCELED ? OUTCOME_CANCEL : OUTCOME_ERROR);
    return status;
}

static NOINLINE int reply_to_future(ta_ctx *cx, ta_handle handle, const ta_method *method,
                                    const void *value)
{
    const ta_type *type = value ? method->result : ta_typeof(void);
    struct future *future = future_pending(cx, handle);
    int status = likely(future)          ? future_resolve(cx, future, type, value)
                 : loop_owns(cx, handle) ? nobody_waits(cx, method)
                                         : tai_cross_loop_reply(cx, handle, type, value);
    return likely(status == TA_OK) ? TA_OK : count_failure(cx, method, status);
}

static ALWAYS_INLINE int reply(ta_ctx *cx, struct origin origin, const ta_method *method,
                               const void *value)
{
    if (unlikely(origin.token == 0))
        return TA_OK;
    if (origin.caller) {
        const struct caller *caller = caller_find_again(cx, origin.caller);
        if (unlikely(!caller))
            return nobody_waits(cx, method);
        return caller->reply(caller->owner, origin.token, method, value);
    }
    return reply_to_future(cx, origin.token, method, value);
}

int tai_origin_reply(ta_ctx *cx, struct origin origin, const ta_method *method, const void *value)
{
    return reply(cx, origin, method, value);
}

int tai_origin_fail(ta_ctx *cx, struct origin origin, const ta_method *method,
                    const ta_error *error)
{
    if (origin.token == 0) {
        ta_log(cx, "a tell to %s.%s failed: %s: %s", method_owner(method), method->name,
               error->name, error->message);
        return TA_OK;
    }
    if (!origin.caller && !loop_owns(cx, origin.token))
        return tai_cross_loop_fail(cx, origin.token, error);
    const struct caller *caller = caller_find(cx, origin.caller);
    struct future *future = origin.caller ? NULL : future_pending(cx, origin.token);
    if (caller)
        caller->ops->fail(caller->owner, origin.token, error);
    else if (future)
        tai_future_fail(cx, future, error);
    return caller || future ? TA_OK : nobody_waits(cx, method);
}

/* Tracking. A future of this loop has its promise's handle, so that promise is not tracked. */

/* A caller in another process is charged for each tracked promise. */
static ALWAYS_INLINE void track(ta_ctx *cx, struct promise *promise)
{
    struct origin origin = promise->origin;
    if ((promise->flags & PROMISE_TRACKED) || !origin.token)
        return;
    const struct caller *caller = origin.caller ? caller_find_again(cx, origin.caller) : NULL;
    if (origin.caller ? !caller : loop_owns(cx, origin.token))
        return;
    promise->flags |= PROMISE_TRACKED;
    if (caller)
        caller->ops->track(caller->owner, promise);
    else
        list_append(&future_loop(cx)->cross_loop_replies.promises, &promise->pending);
}

void tai_promise_track(ta_ctx *cx, struct promise *promise)
{
    track(cx, promise);
}

/* A caller that has gone has already emptied its list. */
static ALWAYS_INLINE void untrack(ta_ctx *cx, struct promise *promise)
{
    if (!(promise->flags & PROMISE_TRACKED))
        return;
    const struct caller *caller = caller_find_again(cx, promise->origin.caller);
    promise->flags &= ~(unsigned)PROMISE_TRACKED;
    list_remove(&promise->pending);
    if (caller)
        caller->ops->untrack(caller->owner, promise);
    else if (!promise->origin.caller && (promise->flags & PROMISE_INDEXED))
        tai_pending_unindex(&future_loop(cx)->cross_loop_replies, promise, 0);
}

/* The metadata of a promise's context counts against its caller. */
static ALWAYS_INLINE void weigh_context(ta_ctx *cx, const struct promise *promise, size_t before,
                                        size_t now)
{
    const struct caller *caller =
        unlikely(before != now) ? caller_find(cx, promise->origin.caller) : NULL;
    if (caller)
        caller->ops->charge(caller->owner, before, now);
}

void tai_promise_set_context(ta_ctx *cx, struct promise *promise, struct call_context context)
{
    struct context *old = promise->flags & PROMISE_CONTEXT ? promise->context.shared : NULL;
    weigh_context(cx, promise, context_weight(old), context_weight(context.shared));
    promise->flags |= PROMISE_CONTEXT;
    promise->context = call_context_retain(context);
    context_release(old);
}

static void end_owned(ta_ctx *cx, struct owned *owned, const ta_error *why)
{
    tai_promise_fail(cx, container_of(owned, struct promise, owned), why);
}

struct promise *tai_owned_promise(struct owned *owned)
{
    return owned->end == end_owned ? container_of(owned, struct promise, owned) : NULL;
}

void tai_promise_keep_open(ta_ctx *cx, struct promise *promise, struct actor *actor,
                           const struct call_context *context)
{
    if (!(promise->flags & PROMISE_OWNED)) {
        promise->flags |= PROMISE_OWNED;
        promise->owned = (struct owned){.end = end_owned};
        owned_give(cx, actor, &promise->owned);
    }
    if (context->shared && context->shared->size == 0 && !(promise->flags & PROMISE_CONTEXT)) {
        promise->flags |= PROMISE_CONTEXT;
        promise->context = call_context_retain(*context);
    } else if (context->shared) {
        tai_promise_set_context(cx, promise, *context);
    }
    track(cx, promise);
}

static ALWAYS_INLINE void release_contents(ta_ctx *cx, struct promise *promise)
{
    if (unlikely(promise->flags &
                 (PROMISE_OCCUPIES | PROMISE_TIMED | PROMISE_STEPS | PROMISE_ABANDONED))) {
        if (promise->flags & (PROMISE_STEPS | PROMISE_ABANDONED))
            tai_abandoned_forget(cx, promise);
        if (promise->flags & PROMISE_OCCUPIES)
            future_loop(cx)->hooks->actor_vacate(cx, promise);
        if (promise->flags & PROMISE_TIMED)
            tai_counters_record_time(cx, promise->method, promise->timing);
    }
    untrack(cx, promise);
    if (promise->flags & PROMISE_OWNED)
        list_remove(&promise->owned.link);
    if ((promise->flags & PROMISE_CHILDREN) && !list_is_empty(&promise->children))
        tai_future_detach_children(cx, promise);
    if (promise->flags & PROMISE_SINK)
        future_loop(cx)->hooks->sink_free(cx, promise);
    if (promise->flags & PROMISE_CONTEXT) {
        weigh_context(cx, promise, context_weight(promise->context.shared), 0);
        context_release(promise->context.shared);
    }
}

void tai_promise_release_contents(ta_ctx *cx, struct promise *promise)
{
    release_contents(cx, promise);
}

/* Ending. */

int tai_promise_answer(ta_ctx *cx, struct promise *promise, const void *value)
{
    if (promise->flags & PROMISE_SINK)
        return future_loop(cx)->hooks->sink_end(cx, promise);
    struct origin origin = promise->origin;
    const ta_method *method = promise->method;
    promise_release(cx, promise);
    return reply(cx, origin, method, value);
}

/*
 * A handler may pass on ECANCELED from its own call. If its caller still waits, that is an error.
 */
static enum outcome outcome_of(ta_ctx *cx, const struct promise *promise, const ta_error *error)
{
    bool is_given_up = promise->origin.token ? !ta_raw_awaited(cx, promise->slot.handle)
                                             : error->code == TA_ECANCELED;
    return is_given_up || (promise->flags & PROMISE_CANCELED) ? OUTCOME_CANCEL : OUTCOME_ERROR;
}

int tai_promise_fail(ta_ctx *cx, struct promise *promise, const ta_error *error)
{
    if (loop_has_metrics(cx) && !(promise->flags & PROMISE_NOT_STARTED))
        tai_counters_add_outcome(cx, promise->method, outcome_of(cx, promise, error));
    struct origin origin = promise->origin;
    const ta_method *method = promise->method;
    unsigned flags = promise->flags;
    promise_release(cx, promise);
    if (origin.token == 0 && ((flags & PROMISE_CANCELED) || error->code == TA_ECANCELED))
        return nobody_waits(cx, method);

    /*
     * ENOTSENT and EFULL mean that a call did not run, and a code >= 0 that it succeeded. The
     * handler ran and failed, so report these as EFAILED.
     */
    ta_error passed_on = error_of(TA_EFAILED, error->message);
    bool misleads = error->code == TA_ENOTSENT || error->code == TA_EFULL || error->code >= 0;
    return tai_origin_fail(cx, origin, method,
                           misleads && !(flags & PROMISE_RELAYS) ? &passed_on : error);
}

ta_error tai_error_of_status(const ta_ctx *cx, int status)
{
    if (cx->error.view.code == status)
        return cx->error.view;
    return error_of(status, "the handler returned this error");
}

int tai_promise_end(ta_ctx *cx, ta_handle handle, const ta_error *error)
{
    if (turn_is_gated(cx))
        return turn_hold(
            cx, (struct output){OUTPUT_END, handle, 0, error ? ta_typeof(ta_error) : NULL, error});
    if (error)
        return tai_promise_fail_anywhere(cx, handle, error);
    struct promise *promise = promise_find(cx, handle);
    return promise ? tai_promise_answer(cx, promise, NULL) : TA_ESTALE;
}

void tai_promise_conclude(ta_ctx *cx, struct promise *promise, int status)
{
    ta_handle handle = promise->slot.handle;
    const struct actor *actor = turn_of(cx)->actor;
    if (status >= 0 && actor && actor->extras && actor->extras->crash && promise->origin.token) {
        tai_promise_end(cx, handle, actor->extras->crash);
        return;
    }
    if (status >= 0 && (promise->flags & PROMISE_HANDED_OVER))
        return;
    if (status >= 0 && promise->method->kind != TA_METHOD_ASK) {
        tai_promise_end(cx, handle, NULL);
        return;
    }
    struct error silence;
    tai_error_set(&silence, TA_ENOREPLY, "%s.%s: the handler neither replied nor returned TA_LATER",
                  method_owner(promise->method), promise->method->name);
    if (status < 0)
        tai_error_set(&silence, status, "%s.%s: the handler returned this error",
                      method_owner(promise->method), promise->method->name);
    ta_error error = status < 0 && cx->error.view.code == status ? cx->error.view : silence.view;
    tai_promise_end(cx, handle, &error);
}

int tai_promise_stale(ta_ctx *cx, ta_handle handle)
{
    if (handle && !loop_owns(cx, handle))
        return loop_fail(cx, TA_EINVAL, "that can only be done on the loop of the promise or sink");
    return loop_fail(cx, TA_ESTALE, "the promise or sink has been ended, or its actor has stopped");
}

int tai_promise_fail_anywhere(ta_ctx *cx, ta_handle handle, const ta_error *error)
{
    if (handle_kind(handle) == HANDLE_PROMISE && !loop_owns(cx, handle))
        return tai_cross_loop_fail(cx, handle, error);
    future_loop(cx)->hooks->sink_catch_up(cx, handle);
    struct promise *promise = promise_find(cx, handle);
    return promise ? tai_promise_fail(cx, promise, error) : TA_ESTALE;
}

void tai_promise_drop_fields(ta_ctx *cx, const ta_type *type, const void *values,
                             const ta_error *why)
{
    for (size_t i = 0; i < type->count; i++) {
        const ta_field *field = &type->fields[i];
        const char *value = (const char *)values + field->offset;
        if (field->type->kind == TA_KIND_PROMISE)
            tai_promise_fail_anywhere(cx, load_le64(value), why);
        else if (field->type->kind == TA_KIND_STREAM && (type->flags & TA_FLAG_ARGUMENTS))
            future_loop(cx)->hooks->stream_drop(cx, load_le64(value));
    }
}

void tai_promise_fail_all(ta_ctx *cx, const ta_error *error)
{
    for (size_t i = 0; i < future_loop(cx)->promises.capacity; i++)
        if (slot_is_used(slots_at(&future_loop(cx)->promises, i)))
            tai_promise_fail(cx, (struct promise *)slots_at(&future_loop(cx)->promises, i), error);
}

/* Canceling. */

static const ta_error canceled = {TA_ECANCELED, "tellask.canceled", "the call was canceled"};

const ta_error *tai_promise_given_up(ta_ctx *cx, const struct promise *promise)
{
    if ((promise->flags & PROMISE_DEADLINE) && loop_now(cx) >= promise->deadline)
        return &tai_call_waited_too_long;
    return promise->flags & PROMISE_CANCELED ? &canceled : NULL;
}

void tai_promise_refuse(ta_ctx *cx, struct promise *promise, const ta_error *error)
{
    struct origin origin = promise->origin;
    untrack(cx, promise);
    promise->flags |= PROMISE_CANCELED;
    promise->origin.token = 0;
    tai_origin_fail(cx, origin, promise->method, error);
}

/* On a cancel, a peer or a stream's reader gets the error at once. The promise stays valid. */
void tai_promise_signal(ta_ctx *cx, ta_handle handle, size_t credit)
{
    struct promise *promise = promise_find(cx, handle);
    if (!promise || (promise->flags & PROMISE_CANCELED))
        return;
    if (credit == 0 && promise->method == &tai_builtin_watch &&
        !(promise->flags & PROMISE_CHILDREN)) {
        tai_promise_fail(cx, promise, &canceled);
        return;
    }
    if (credit == 0)
        promise->flags |= PROMISE_CANCELED;
    if (promise->flags & PROMISE_SINK)
        future_loop(cx)->hooks->sink_signal(cx, promise, credit);
    if (credit > 0)
        return;
    if (promise->origin.token && (promise->origin.caller || (promise->flags & PROMISE_SINK)))
        tai_promise_refuse(cx, promise, &canceled);
    if (!(promise->flags & PROMISE_NOT_STARTED))
        tai_abandoned_add(cx, promise);
    if (promise->flags & PROMISE_CHILDREN)
        tai_future_cancel_children(cx, promise);
}

/* Replies from user code. */

static COLD int refuse_reply(ta_ctx *cx, struct promise *promise, const ta_type *type)
{
    const ta_method *method = promise->method;
    int status = turn_of(cx)->format_failed
                     ? tai_turn_format_failure(cx)
                     : loop_fail(cx, TA_ETYPE, "%s.%s: the reply is of type %s, not %s",
                                 method_owner(method), method->name, type->name,
                                 promise->flags & PROMISE_SINK ? "stream" : method->result->name);
    tai_promise_fail(cx, promise, &cx->error.view);
    return status;
}

static ALWAYS_INLINE bool fits(const struct promise *promise, const ta_type *type)
{
    const ta_type *result = promise->method->result;
    return type == result || (type->kind == result->kind && type->size == result->size);
}

static ALWAYS_INLINE int answer(ta_ctx *cx, struct promise *promise, const void *value)
{
    const ta_method *method = promise->method;
    struct origin origin = promise->origin;
    promise_release(cx, promise);
    return reply(cx, origin, method, value);
}

static int answer_without_references(ta_ctx *cx, struct promise *promise, const void *value)
{
    struct caller *caller = caller_find(cx, promise->origin.caller);
    if (caller)
        caller->gets_no_references = true;
    int status = answer(cx, promise, value);
    if (caller)
        caller->gets_no_references = false;
    return status;
}

static int answer_checked(ta_ctx *cx, ta_handle handle, const ta_type *type, const void *value)
{
    struct promise *promise = promise_find(cx, handle);
    if (!promise && (handle_kind(handle) != HANDLE_PROMISE || loop_owns(cx, handle)))
        return tai_promise_stale(cx, 0);
    if (!promise && turn_of(cx)->format_failed) {
        tai_turn_format_failure(cx);
        tai_cross_loop_fail(cx, handle, &cx->error.view);
        return TA_ENOMEM;
    }
    if (promise && !(promise->flags & PROMISE_HELD) &&
        (turn_of(cx)->format_failed || (promise->flags & PROMISE_SINK) || !fits(promise, type)))
        return refuse_reply(cx, promise, type);
    if (turn_is_gated(cx))
        return turn_hold(cx, (struct output){OUTPUT_REPLY, handle, 0, value ? type : NULL, value});
    if (!promise)
        return tai_cross_loop_reply(cx, handle, type, value);
    if (!(promise->flags & PROMISE_CANCELED))
        return promise->flags & PROMISE_OUTLIVED ? answer_without_references(cx, promise, value)
                                                 : answer(cx, promise, value);
    const ta_method *method = promise->method;
    tai_promise_fail(cx, promise, &canceled);
    return nobody_waits(cx, method);
}

static NOINLINE int answer_unusually(ta_ctx *given, ta_handle handle, const ta_type *type,
                                     const void *value)
{
    ta_ctx *cx = take_options(given, OPTION_EXPANDS);
    turn_begin_sending(cx);
    return turn_end_sending(cx, answer_checked(cx, handle, type, value));
}

/* This is not inline, so that an immediate reply calls no function but the caller's `reply`. */
static NOINLINE int answer_later(ta_ctx *cx, struct promise *promise, const ta_type *type,
                                 const void *value)
{
    if (unlikely(!fits(promise, type)))
        return refuse_reply(cx, promise, type);
    if (turn_of(cx)->call == promise->slot.handle)
        turn_of(cx)->call = 0;
    release_contents(cx, promise);
    promise->flags = 0;
    return answer(cx, promise, value);
}

int ta_raw_reply(ta_ctx *given, ta_handle handle, const ta_type *type, const void *value)
{
    ta_ctx *cx = loop_of(given);
    struct promise *promise = promise_find_again(cx, handle);
    if (unlikely(!promise || turn_is_unusual(turn_of(cx))))
        return answer_unusually(given, handle, type, value);
    if (!(promise->flags & ~(unsigned)PROMISE_DEADLINE) && likely(fits(promise, type)))
        return answer(cx, promise, value);
    if (unlikely(promise->flags & (PROMISE_SINK | PROMISE_CANCELED | PROMISE_OUTLIVED)))
        return answer_unusually(given, handle, type, value);
    return answer_later(cx, promise, type, value);
}

bool ta_raw_awaited(ta_ctx *cx, ta_handle handle)
{
    cx = loop_of(cx);
    const struct promise *promise = promise_find(cx, handle);
    if (!promise)
        return handle_kind(handle) == HANDLE_PROMISE && !loop_owns(cx, handle);
    struct origin origin = promise->origin;
    if (origin.token == 0 || tai_promise_given_up(cx, promise))
        return false;
    if (!origin.caller)
        return !loop_owns(cx, origin.token) || future_pending(cx, origin.token);
    const struct caller *caller = caller_find(cx, origin.caller);
    return caller && caller->listening;
}
