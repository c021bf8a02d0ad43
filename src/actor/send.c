#include "actor/send.h"

#include "actor/core/coroutine.h"
#include "actor/core/durable.h"
#include "actor/cross_loop.h"
#include "actor/future/join.h"
#include "actor/mailbox.h"
#include "actor/methods.h"
#include "actor/retirement.h"
#include "actor/stream/arguments.h"
#include "actor/stream/sink.h"

#include <tellask/actor.h>

const ta_method *tai_send_method_of(const struct outgoing_call *outgoing, struct named_call *room,
                                    const void **arguments)
{
    *arguments = outgoing->arguments;
    if (outgoing->method)
        return outgoing->method;
    *room = (struct named_call){outgoing->name, *(const ta_value *)outgoing->arguments};
    *arguments = room;
    return future_stream(outgoing->future) ? &tai_builtin_stream_by_name : &tai_builtin_ask_by_name;
}

/* To an actor of this loop. */

int tai_send_watch(ta_ctx *cx, struct list *watchers, const struct outgoing_call *outgoing)
{
    struct future *future = outgoing->future;
    if (!future)
        return TA_OK;
    if (future_stream(future))
        return tai_methods_not_a_stream(cx, outgoing->method);
    struct incoming_call call = {.method = outgoing->method,
                                 .origin.token = future->slot.handle,
                                 .deadline = outgoing->deadline.due};
    struct promise *promise = tai_promise_open(cx, &call);
    if (!promise)
        return tai_error_no_memory(&cx->error);
    future->callee.handle = promise->slot.handle;
    promise->flags |= PROMISE_OWNED;
    list_append(watchers, &promise->owned.link);
    return TA_OK;
}

static NOINLINE int watch_actor(ta_ctx *cx, struct actor *actor,
                                const struct outgoing_call *outgoing)
{
    return tai_actor_extras(actor) ? tai_send_watch(cx, &actor->extras->watchers, outgoing)
                                   : tai_error_no_memory(&cx->error);
}

static NOINLINE int stop_after_queued_calls(ta_ctx *cx, struct actor *actor,
                                            const struct outgoing_call *outgoing)
{
    if (actor->pauses & PAUSE_STOPPING)
        return tai_actor_stopped_error(cx, actor);
    if ((actor_is_serial(actor) || actor->mailbox.first) && tai_actor_extras(actor)) {
        actor->extras->has_stop_queued = true;
        if (actor->pauses & PAUSES_THAT_WAIT)
            tai_actor_retire(cx, actor);
    }
    return actor_post(cx, actor, RECORDS_BACK, &(struct message){.method = outgoing->method},
                      outgoing->arguments);
}

static NOINLINE struct promise *sink_for(ta_ctx *cx, const ta_method *method,
                                         const struct outgoing_call *outgoing)
{
    const struct stream *stream = future_stream(outgoing->future);
    return tai_promise_open(cx,
                            &(struct incoming_call){.method = method,
                                                    .origin.token = outgoing->future->slot.handle,
                                                    .deadline = outgoing->deadline.due,
                                                    .item = stream ? stream->type : NULL});
}

/* The future stores the promise's handle, so the promise need not be tracked. */
static ALWAYS_INLINE struct promise *promise_for(ta_ctx *cx, const ta_method *method,
                                                 const struct outgoing_call *outgoing)
{
    const struct stream *stream = future_stream(outgoing->future);
    struct origin origin = {0, outgoing->future->slot.handle};
    if (unlikely(method->kind == TA_METHOD_STREAM))
        return sink_for(cx, method, outgoing);
    if (unlikely(stream)) {
        tai_methods_not_a_stream(cx, method);
        return NULL;
    }
    struct promise *promise = promise_new(cx, method, origin, outgoing->deadline.due);
    if (unlikely(!promise)) {
        tai_error_no_memory(&cx->error);
        return NULL;
    }
    promise->flags |= PROMISE_NOT_STARTED;
    return promise;
}

/* The calls that fill a stalled actor's mailbox may be waiting for the asker's own stack. */
static NOINLINE bool may_overfill(const ta_ctx *cx, const struct actor *actor,
                                  const struct future *future)
{
    bool is_needed = actor->extras && actor->extras->stall.future &&
                     actor->mailbox.bytes / 2 < cx->options.limits.max_mailbox_bytes;
    return future && turn_may_overfill(cx, is_needed ? 0 : cx->memory.mailbox_bytes);
}

int tai_send_to_actor(ta_ctx *cx, struct actor *actor, const struct outgoing_call *outgoing)
{
    const ta_method *method = outgoing->method;
    if (unlikely(!method))
        return core_loop(cx)->converter->call_by_name(cx, actor->handle, actor->behavior, outgoing);
    if (unlikely(method->interface == &tai_builtins) && method != &tai_builtin_read)
        return (method == &tai_builtin_watch ? watch_actor : stop_after_queued_calls)(cx, actor,
                                                                                      outgoing);
    if (unlikely(actor->pauses & PAUSE_STOPPING))
        return tai_actor_stopped_error(cx, actor);
    if (unlikely(!actor_has_room(cx, actor)) && !outgoing->is_forced &&
        !may_overfill(cx, actor, outgoing->future))
        return loop_full(cx, "the mailbox is full (limit max_mailbox_bytes); wait for ta_ready");
    struct message head = {.method = own_method(cx, actor->behavior, method),
                           .context = outgoing->context};
    if (unlikely(!head.method))
        return cx->error.view.code;
    if (!outgoing->future)
        return actor_post(cx, actor, RECORDS_BACK, &head, outgoing->arguments);

    struct promise *promise = promise_for(cx, head.method, outgoing);
    if (unlikely(!promise))
        return cx->error.view.code;
    promise->actor = actor->handle;
    outgoing->future->callee.handle = head.promise = promise->slot.handle;
    int status = actor_post(cx, actor, RECORDS_BACK, &head, outgoing->arguments);
    if (unlikely(status != TA_OK))
        promise_release(cx, promise);
    return status;
}

/* To any other target. */

static int watch_group(ta_ctx *cx, ta_handle group, struct future *future)
{
    size_t count = tai_group_count(group);
    ta_handle *watches = arena_alloc(&cx->arena, count * sizeof *watches);
    if (!watches)
        return tai_error_no_memory(&cx->error);
    for (unsigned i = 0; i < count; i++)
        watches[i] = ta_raw_watch(cx, tai_group_member(cx, group, i));
    tai_join_all(cx, future, watches, count);
    return TA_OK;
}

int tai_send_elsewhere(ta_ctx *cx, ta_handle to, const struct outgoing_call *outgoing)
{
    if (keyed_hooks_for(cx, to))
        return keyed_hooks(cx)->send(cx, to, outgoing);
    if (unlikely(handle_is_name(to, NAME_GROUP)) && outgoing->method == &tai_builtin_watch)
        return outgoing->future ? watch_group(cx, to, outgoing->future) : TA_OK;
    if (unlikely(handle_is_name(to, NAME_GROUP)) && !(to = tai_group_choose(cx, to, true)))
        return TA_ENOMEM;
    if (outgoing->future)
        outgoing->future->callee.handle = to;
    if (to && !loop_owns(cx, to))
        return tai_cross_loop_call(cx, to, outgoing);
    const struct reference *reference = reference_find(cx, to);
    struct proxy *proxy = reference ? reference_proxy(reference) : NULL;
    if (likely(reference))
        return proxy ? proxy->ops->send(proxy, outgoing)
                     : tai_send_to_actor(cx, reference_actor(reference), outgoing);
    if (outgoing->method == &tai_builtin_read && handle_kind(to) == HANDLE_STREAM)
        return tai_stream_serve(cx, to, outgoing);
    if (to && outgoing->method == &tai_builtin_watch && outgoing->future)
        return tai_future_resolve(cx, outgoing->future, ta_typeof(void), NULL);
    return tai_reference_stale(cx, to);
}

int tai_send(ta_ctx *cx, ta_handle to, const struct outgoing_call *outgoing)
{
    bool is_held = turn_is_gated(cx) && !handle_is_keyed(to) &&
                   (!outgoing->method || method_is_users(outgoing->method));
    int status = is_held ? durable_hooks(cx)->hold_call(cx, to, NULL, outgoing)
                         : send_outgoing(cx, to, outgoing);
    if (unlikely(outgoing->type->flags & TA_FLAG_STREAMS) && status == TA_OK)
        tai_stream_disown_all(cx, outgoing->type, outgoing->arguments);
    return status;
}

void tai_send_stop(ta_ctx *cx, ta_handle to)
{
    if (handle_is_keyed(to)) {
        tai_reference_release(cx, to);
        return;
    }
    struct outgoing_call outgoing = outgoing_call_of(&tai_builtin_stop, &(uint64_t){0}, NULL);
    outgoing.is_forced = true;
    bool is_group = handle_is_name(to, NAME_GROUP);
    for (unsigned i = 0; i < (is_group ? tai_group_count(to) : 1); i++) {
        ta_handle one = is_group ? tai_group_member(cx, to, i) : to;
        if (tai_send(cx, one, &outgoing) == TA_ENOMEM)
            ta_raw_stop(cx, one);
    }
}
