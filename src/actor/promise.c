#include "actor/promise.h"

#include "actor/abandoned.h"
#include "actor/bridge.h"
#include "actor/builtins.h"
#include "actor/future.h"
#include "actor/group.h"
#include "actor/memory.h"
#include "actor/retirement.h"
#include "actor/sink.h"
#include "actor/step.h"
#include "actor/subscriber.h"
#include "actor/supervision.h"

#include <tellask/actor.h>

/* The way back. */

static COLD int nobody_waits(ta_ctx *cx, const ta_method *method)
{
    return loop_fail(cx, TA_ECANCELED, "%s.%s: the caller no longer waits for an answer",
                     method_owner(method), method->name);
}

static COLD int count_failure(ta_ctx *cx, const ta_method *method, int status)
{
    tai_ledger_outcome(cx, method, status == TA_ECANCELED ? OUTCOME_CANCEL : OUTCOME_ERROR);
    return status;
}

static NOINLINE int reply_to_future(ta_ctx *cx, ta_handle handle, const ta_method *method,
                                    const void *value)
{
    const ta_type *type = value ? method->result : ta_typeof(void);
    struct future *future = future_pending(cx, handle);
    int status = likely(future)          ? future_resolve(cx, future, type, value)
                 : loop_owns(cx, handle) ? nobody_waits(cx, method)
                                         : tai_bridge_answer(cx, handle, type, value);
    return likely(status == TA_OK) ? TA_OK : count_failure(cx, method, status);
}

static ALWAYS_INLINE int reply(ta_ctx *cx, struct origin origin, const ta_method *method,
                               const void *value)
{
    if (unlikely(origin.token == 0))
        return TA_OK;
    if (origin.caller) {
        const struct caller *caller = slots_find_again(&cx->callers, origin.caller);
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
        return tai_bridge_fail(cx, origin.token, error);
    const struct caller *caller = slots_find(&cx->callers, origin.caller);
    struct future *future = origin.caller ? NULL : future_pending(cx, origin.token);
    if (caller)
        caller->ops->fail(caller->owner, origin.token, error);
    else if (future)
        tai_future_fail(cx, future, error);
    return caller || future ? TA_OK : nobody_waits(cx, method);
}

/* Tracking. A future of this loop knows its promise itself. */

/* A caller in another process is charged for it. */
static ALWAYS_INLINE void track(ta_ctx *cx, struct promise *promise)
{
    struct origin origin = promise->origin;
    if ((promise->flags & PROMISE_TRACKED) || !origin.token)
        return;
    const struct caller *caller =
        origin.caller ? slots_find_again(&cx->callers, origin.caller) : NULL;
    if (origin.caller ? !caller : loop_owns(cx, origin.token))
        return;
    promise->flags |= PROMISE_TRACKED;
    if (caller)
        caller->ops->track(caller->owner, promise);
    else
        list_append(&cx->post.pending.promises, &promise->pending);
}

void tai_promise_track(ta_ctx *cx, struct promise *promise)
{
    track(cx, promise);
}

/* A caller that has gone has emptied its list. */
static ALWAYS_INLINE void untrack(ta_ctx *cx, struct promise *promise)
{
    if (!(promise->flags & PROMISE_TRACKED))
        return;
    const struct caller *caller = slots_find_again(&cx->callers, promise->origin.caller);
    promise->flags &= ~(unsigned)PROMISE_TRACKED;
    list_remove(&promise->pending);
    if (caller)
        caller->ops->untrack(caller->owner, promise);
    else if (!promise->origin.caller && (promise->flags & PROMISE_INDEXED))
        tai_pending_unindex(&cx->post.pending, promise, 0);
}

struct promise *tai_promise_open(ta_ctx *cx, const struct delivery *delivery)
{
    struct promise *promise =
        promise_new(cx, delivery->method, delivery->origin, delivery->deadline);
    if (unlikely(!promise)) {
        tai_error_no_memory(&cx->error);
        return NULL;
    }
    promise->flags |= PROMISE_UNRUN;
    if (unlikely(delivery->method->kind == TA_METHOD_STREAM) &&
        !tai_sink_open(cx, promise, delivery->item)) {
        promise_release(cx, promise);
        return NULL;
    }
    tai_promise_track(cx, promise);
    return promise;
}

/* Its metadata counts against its caller. */
static ALWAYS_INLINE void weigh_context(ta_ctx *cx, const struct promise *promise, size_t before,
                                        size_t now)
{
    const struct caller *caller =
        unlikely(before != now) ? slots_find(&cx->callers, promise->origin.caller) : NULL;
    if (caller)
        caller->ops->bear(caller->owner, before, now);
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

void tai_promise_put_off(ta_ctx *cx, struct promise *promise, struct actor *actor,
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

void tai_promise_occupy(ta_ctx *cx, struct promise *promise, struct actor *actor)
{
    promise->flags |= PROMISE_OCCUPIES;
    promise->occupied = actor->handle;
    actor->extras->busy_with = promise->slot.handle;
    actor->pauses |= PAUSE_BUSY;
    if (actor->extras->is_untied)
        tai_actor_retire(cx, actor);
}

/* One that was forwarded may outlast a restart, and then the actor is busy with another. */
static void vacate(ta_ctx *cx, const struct promise *promise)
{
    struct actor *actor = actor_find(cx, promise->occupied);
    if (!actor || actor->extras->busy_with != promise->slot.handle)
        return;
    actor->pauses &= ~(unsigned)PAUSE_BUSY;
    group_note_change(cx, actor->handle);
    task_queue(&cx->tasks, &actor->task);
}

static ALWAYS_INLINE void tidy(ta_ctx *cx, struct promise *promise)
{
    if (unlikely(promise->flags &
                 (PROMISE_OCCUPIES | PROMISE_TIMED | PROMISE_STEPS | PROMISE_ABANDONED))) {
        if (promise->flags & (PROMISE_STEPS | PROMISE_ABANDONED))
            tai_abandoned_forget(cx, promise);
        if (promise->flags & PROMISE_OCCUPIES)
            vacate(cx, promise);
        if (promise->flags & PROMISE_TIMED)
            tai_ledger_record(cx, promise->method, promise->timing);
    }
    untrack(cx, promise);
    if (promise->flags & PROMISE_OWNED)
        list_remove(&promise->owned.link);
    if ((promise->flags & PROMISE_HEIRS) && !list_is_empty(&promise->heirs))
        tai_future_free_heirs(cx, promise);
    if (promise->flags & PROMISE_FLOW)
        tai_sink_free(cx, promise);
    if (promise->flags & PROMISE_CONTEXT) {
        weigh_context(cx, promise, context_weight(promise->context.shared), 0);
        context_release(promise->context.shared);
    }
}

void tai_promise_tidy(ta_ctx *cx, struct promise *promise)
{
    tidy(cx, promise);
}

/* Ending. */

int tai_promise_answer(ta_ctx *cx, struct promise *promise, const void *value)
{
    if (promise->flags & PROMISE_FLOW)
        return tai_sink_end(cx, promise);
    struct origin origin = promise->origin;
    const ta_method *method = promise->method;
    promise_release(cx, promise);
    return reply(cx, origin, method, value);
}

/* A handler may pass on a cancel that it got, and for a caller who still waits that is an error. */
static enum outcome outcome_of(ta_ctx *cx, const struct promise *promise, const ta_error *error)
{
    bool is_given_up = promise->origin.token ? !ta_raw_awaited(cx, promise->slot.handle)
                                             : error->code == TA_ECANCELED;
    return is_given_up || (promise->flags & PROMISE_CANCELED) ? OUTCOME_CANCEL : OUTCOME_ERROR;
}

int tai_promise_fail(ta_ctx *cx, struct promise *promise, const ta_error *error)
{
    if (loop_has_metrics(cx) && !(promise->flags & PROMISE_UNRUN))
        tai_ledger_outcome(cx, promise->method, outcome_of(cx, promise, error));
    struct origin origin = promise->origin;
    const ta_method *method = promise->method;
    unsigned flags = promise->flags;
    promise_release(cx, promise);
    if (origin.token == 0 && ((flags & PROMISE_CANCELED) || error->code == TA_ECANCELED))
        return nobody_waits(cx, method);

    /* These tell a caller that its call did not run, or ended well. One from a handler did not. */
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

void tai_promise_conclude(ta_ctx *cx, struct promise *promise, int status)
{
    const struct actor *actor = cx->turn.actor;
    if (status >= 0 && actor && actor->extras && actor->extras->crash && promise->origin.token) {
        tai_promise_fail(cx, promise, actor->extras->crash);
        return;
    }
    if (status >= 0 && (promise->flags & PROMISE_FLOW) && promise->flow->pusher)
        return;
    if (status >= 0 && promise->method->kind != TA_METHOD_ASK) {
        tai_promise_answer(cx, promise, NULL);
        return;
    }
    struct error silence;
    tai_error_set(&silence, TA_ENOREPLY, "%s.%s: the handler neither replied nor returned TA_LATER",
                  method_owner(promise->method), promise->method->name);
    if (status < 0)
        tai_error_set(&silence, status, "%s.%s: the handler returned this error",
                      method_owner(promise->method), promise->method->name);
    ta_error error = status < 0 && cx->error.view.code == status ? cx->error.view : silence.view;
    tai_promise_fail(cx, promise, &error);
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
        return tai_bridge_fail(cx, handle, error);
    tai_subscriber_update(cx, handle);
    struct promise *promise = slots_find(&cx->promises, handle);
    return promise ? tai_promise_fail(cx, promise, error) : TA_ESTALE;
}

void tai_promise_fail_all(ta_ctx *cx, const ta_error *error)
{
    for (size_t i = 0; i < cx->promises.capacity; i++)
        if (slot_is_used(slots_at(&cx->promises, i)))
            tai_promise_fail(cx, (struct promise *)slots_at(&cx->promises, i), error);
}

/* Canceling. */

static const ta_error canceled = {TA_ECANCELED, "tellask.canceled", "the call was canceled"};

const ta_error *tai_promise_given_up(ta_ctx *cx, const struct promise *promise)
{
    if ((promise->flags & PROMISE_DEADLINE) && loop_now(cx) >= promise->deadline)
        return &tai_call_waited_too_long;
    return promise->flags & PROMISE_CANCELED ? &canceled : NULL;
}

/* A peer, or a stream's reader, gets its answer at once. The promise stays until it is answered. */
void tai_promise_signal(ta_ctx *cx, ta_handle handle, size_t credit)
{
    struct promise *promise = slots_find(&cx->promises, handle);
    if (!promise || (promise->flags & PROMISE_CANCELED))
        return;
    if (credit == 0 && promise->method == &tai_builtin_watch && !(promise->flags & PROMISE_HEIRS)) {
        tai_promise_fail(cx, promise, &canceled);
        return;
    }
    if (credit == 0)
        promise->flags |= PROMISE_CANCELED;
    if (promise->flags & PROMISE_FLOW)
        tai_sink_signal(cx, promise->flow, credit);
    if (credit > 0)
        return;
    struct origin origin = promise->origin;
    if (origin.token && (origin.caller || (promise->flags & PROMISE_FLOW))) {
        untrack(cx, promise);
        promise->origin.token = 0;
        tai_origin_fail(cx, origin, promise->method, &canceled);
    }
    if (!(promise->flags & PROMISE_UNRUN))
        tai_abandoned_add(cx, promise);
    if (promise->flags & PROMISE_HEIRS)
        tai_future_cancel_heirs(cx, promise);
}

/* For users. */

static COLD int refuse_reply(ta_ctx *cx, struct promise *promise, const ta_type *type)
{
    const ta_method *method = promise->method;
    int status = cx->turn.starved
                     ? tai_loop_starved(cx)
                     : loop_fail(cx, TA_ETYPE, "%s.%s: the reply is of type %s, not %s",
                                 method_owner(method), method->name, type->name,
                                 promise->flags & PROMISE_FLOW ? "stream" : method->result->name);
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
    struct caller *caller = slots_find(&cx->callers, promise->origin.caller);
    if (caller)
        caller->gets_no_references = true;
    int status = answer(cx, promise, value);
    if (caller)
        caller->gets_no_references = false;
    return status;
}

static int answer_checked(ta_ctx *cx, ta_handle handle, const ta_type *type, const void *value)
{
    struct promise *promise = slots_find(&cx->promises, handle);
    if (!promise && (handle_kind(handle) != HANDLE_PROMISE || loop_owns(cx, handle)))
        return tai_promise_stale(cx, 0);
    if (!promise && cx->turn.starved) {
        tai_loop_starved(cx);
        tai_bridge_fail(cx, handle, &cx->error.view);
        return TA_ENOMEM;
    }
    if (!promise)
        return tai_bridge_answer(cx, handle, type, value);
    if (cx->turn.starved || (promise->flags & PROMISE_FLOW) || !fits(promise, type))
        return refuse_reply(cx, promise, type);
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
    ta_ctx *cx = take_options(given, MARK_EXPANDS);
    turn_begin_sending(&cx->turn);
    return turn_end_sending(&cx->turn, answer_checked(cx, handle, type, value));
}

/* Apart, so that a reply from the handler itself calls nothing but its caller. */
static NOINLINE int answer_later(ta_ctx *cx, struct promise *promise, const ta_type *type,
                                 const void *value)
{
    if (unlikely(!fits(promise, type)))
        return refuse_reply(cx, promise, type);
    if (cx->turn.call == promise->slot.handle)
        cx->turn.call = 0;
    tidy(cx, promise);
    promise->flags = 0;
    return answer(cx, promise, value);
}

int ta_raw_reply(ta_ctx *given, ta_handle handle, const ta_type *type, const void *value)
{
    ta_ctx *cx = loop_of(given);
    struct promise *promise = slots_find_again(&cx->promises, handle);
    if (unlikely(!promise || turn_is_unusual(&cx->turn)))
        return answer_unusually(given, handle, type, value);
    if (!(promise->flags & ~(unsigned)PROMISE_DEADLINE) && likely(fits(promise, type)))
        return answer(cx, promise, value);
    if (unlikely(promise->flags & (PROMISE_FLOW | PROMISE_CANCELED | PROMISE_OUTLIVED)))
        return answer_unusually(given, handle, type, value);
    return answer_later(cx, promise, type, value);
}

int ta_raw_reject(ta_ctx *cx, ta_handle handle, const ta_error *error)
{
    cx = loop_of(cx);
    int code = error && error->code < 0 ? error->code : TA_EFAILED;
    ta_error whole = {code, error && error->name ? error->name : ta_error_name(code),
                      error && error->message ? error->message : ""};
    if (handle_kind(handle) == HANDLE_TOPIC)
        return tai_topic_end(cx, handle, &whole);
    int status = tai_promise_fail_anywhere(cx, handle, &whole);
    return status == TA_ESTALE ? tai_promise_stale(cx, 0) : status;
}

PRINTF(3, 0)
static ta_error own_error(ta_ctx *cx, const char *name, const char *format, va_list arguments)
{
    const char *message = tai_loop_format(cx, format, arguments);
    return message ? (ta_error){TA_EFAILED, name ? name : ta_error_name(TA_EFAILED), message}
                   : tai_out_of_memory;
}

int ta_raw_fail(ta_ctx *cx, ta_handle handle, const char *name, const char *format, ...)
{
    cx = loop_of(cx);
    va_list arguments;
    va_start(arguments, format);
    ta_error error = own_error(cx, name, format, arguments);
    va_end(arguments);
    return ta_raw_reject(cx, handle, &error);
}

int ta_raise(ta_ctx *cx, const char *name, const char *format, ...)
{
    cx = loop_of(cx);
    va_list arguments;
    va_start(arguments, format);
    ta_error error = own_error(cx, name, format, arguments);
    va_end(arguments);
    return tai_loop_adopt_error(cx, &error);
}

int ta_crash(ta_ctx *cx, const char *name, const char *format, ...)
{
    cx = loop_of(cx);
    if (!cx->turn.actor)
        return loop_fail(cx, TA_EINVAL, "ta_crash is for an actor's own turn");
    va_list arguments;
    va_start(arguments, format);
    ta_error error = own_error(cx, name, format, arguments);
    va_end(arguments);
    tai_actor_crash(cx, cx->turn.actor, &error);
    return tai_loop_adopt_error(cx, &error);
}

bool ta_raw_awaited(ta_ctx *cx, ta_handle handle)
{
    cx = loop_of(cx);
    const struct promise *promise = slots_find(&cx->promises, handle);
    if (!promise)
        return handle_kind(handle) == HANDLE_PROMISE && !loop_owns(cx, handle);
    struct origin origin = promise->origin;
    if (origin.token == 0 || tai_promise_given_up(cx, promise))
        return false;
    if (!origin.caller)
        return !loop_owns(cx, origin.token) || future_pending(cx, origin.token);
    const struct caller *caller = slots_find(&cx->callers, origin.caller);
    return caller && caller->listening;
}
