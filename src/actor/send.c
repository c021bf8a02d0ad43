#include "actor/send.h"

#include "actor/bridge.h"
#include "actor/group.h"
#include "actor/promise.h"
#include "actor/retirement.h"
#include "actor/sink.h"
#include "actor/stream.h"
#include "actor/topic.h"
#include "value/type.h"

#include <tellask/actor.h>

int tai_no_such_method(struct error *error, const ta_interface *interface, const void *name,
                       size_t size)
{
    return tai_error_set(error, TA_ENOMETHOD, "%s has no method %s", interface->name,
                         tai_quote(name, size).text);
}

int tai_not_a_stream(ta_ctx *cx, const ta_method *method)
{
    return loop_fail(cx, TA_ETYPE, "%s.%s is not a stream", method_owner(method), method->name);
}

const ta_method *tai_request_method(const struct request *request, struct named_call *room,
                                    const void **arguments)
{
    *arguments = request->arguments;
    if (request->method)
        return request->method;
    *room = (struct named_call){request->name, *(const ta_value *)request->arguments};
    *arguments = room;
    return future_stream(request->future) ? &tai_builtin_stream_by_name : &tai_builtin_ask_by_name;
}

/* To an actor of this loop. */

const ta_method *tai_match_method(ta_ctx *cx, const ta_behavior *behavior, const ta_method *method)
{
    const ta_method *own = tai_behavior_method(behavior, method->name, method->name_size);
    if (!own) {
        tai_no_such_method(&cx->error, behavior->interface, method->name, method->name_size);
        return NULL;
    }
    if (!tai_type_equal(own->arguments, method->arguments) ||
        !tai_type_equal(own->result, method->result) ||
        (own->kind == TA_METHOD_STREAM) != (method->kind == TA_METHOD_STREAM)) {
        loop_fail(cx, TA_ETYPE, "%s.%s: the caller and the actor were built with different types",
                  own->interface->name, own->name);
        return NULL;
    }
    *match_for(cx, method) = (struct match){method, behavior, own};
    return own;
}

static COLD int has_stopped(ta_ctx *cx, const struct actor *actor)
{
    return loop_fail(cx, TA_ENOACTOR, "the actor %s has stopped", actor->behavior->name);
}

static NOINLINE int watch_actor(ta_ctx *cx, struct actor *actor, const struct request *request)
{
    struct future *future = request->future;
    if (!future)
        return TA_OK;
    if (future_stream(future))
        return tai_not_a_stream(cx, request->method);
    struct delivery call = {.method = request->method,
                            .origin.token = future->slot.handle,
                            .deadline = request->deadline.due};
    struct promise *promise = tai_actor_extras(actor) ? tai_promise_open(cx, &call) : NULL;
    if (!promise)
        return tai_error_no_memory(&cx->error);
    future->callee.handle = promise->slot.handle;
    promise->flags |= PROMISE_OWNED;
    list_append(&actor->extras->watchers, &promise->owned.link);
    return TA_OK;
}

static NOINLINE int stop_after_mail(ta_ctx *cx, struct actor *actor, const struct request *request)
{
    if (actor->pauses & PAUSE_STOPPING)
        return has_stopped(cx, actor);
    if ((actor_is_serial(actor) || actor->mailbox.first) && tai_actor_extras(actor)) {
        actor->extras->is_untied = true;
        if (actor->pauses & PAUSES_OF_WAITING)
            tai_actor_retire(cx, actor);
    }
    return actor_post(cx, actor, MAILBOX_BACK, &(struct message){.method = request->method},
                      request->arguments);
}

static NOINLINE struct promise *sink_for(ta_ctx *cx, const ta_method *method,
                                         const struct request *request)
{
    const struct stream *stream = future_stream(request->future);
    return tai_promise_open(cx, &(struct delivery){.method = method,
                                                   .origin.token = request->future->slot.handle,
                                                   .deadline = request->deadline.due,
                                                   .item = stream ? stream->type : NULL});
}

/* The future of this loop knows its promise, so that need not be tracked. */
static ALWAYS_INLINE struct promise *promise_for(ta_ctx *cx, const ta_method *method,
                                                 const struct request *request)
{
    const struct stream *stream = future_stream(request->future);
    struct origin origin = {0, request->future->slot.handle};
    if (unlikely(method->kind == TA_METHOD_STREAM))
        return sink_for(cx, method, request);
    if (unlikely(stream)) {
        tai_not_a_stream(cx, method);
        return NULL;
    }
    struct promise *promise = promise_new(cx, method, origin, request->deadline.due);
    if (unlikely(!promise)) {
        tai_error_no_memory(&cx->error);
        return NULL;
    }
    promise->flags |= PROMISE_UNRUN;
    return promise;
}

int tai_send_to_actor(ta_ctx *cx, struct actor *actor, const struct request *request)
{
    const ta_method *method = request->method;
    if (unlikely(!method))
        return cx->converter->call_by_name(cx, actor, request);
    if (unlikely(method->interface == &tai_builtins) && method != &tai_builtin_read)
        return (method == &tai_builtin_watch ? watch_actor : stop_after_mail)(cx, actor, request);
    if (unlikely(actor->pauses & PAUSE_STOPPING))
        return has_stopped(cx, actor);
    if (unlikely(!actor_has_room(cx, actor)) && !request->is_forced)
        return loop_full(cx, "the mailbox is full (limit max_mailbox_bytes); wait for ta_ready");
    struct message head = {.method = own_method(cx, actor->behavior, method),
                           .context = request->context};
    if (unlikely(!head.method))
        return cx->error.view.code;
    if (!request->future)
        return actor_post(cx, actor, MAILBOX_BACK, &head, request->arguments);

    struct promise *promise = promise_for(cx, head.method, request);
    if (unlikely(!promise))
        return cx->error.view.code;
    request->future->callee.handle = head.promise = promise->slot.handle;
    int status = actor_post(cx, actor, MAILBOX_BACK, &head, request->arguments);
    if (unlikely(status != TA_OK))
        promise_release(cx, promise);
    return status;
}

/* To anywhere. */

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

int tai_send_elsewhere(ta_ctx *cx, ta_handle to, const struct request *request)
{
    if (unlikely(handle_is_name(to, NAME_GROUP)) && request->method == &tai_builtin_watch)
        return request->future ? watch_group(cx, to, request->future) : TA_OK;
    if (unlikely(handle_is_name(to, NAME_GROUP)) && !(to = tai_group_choose(cx, to, true)))
        return TA_ENOMEM;
    if (request->future)
        request->future->callee.handle = to;
    if (to && !loop_owns(cx, to))
        return tai_bridge_call(cx, to, request);
    const struct reference *reference = reference_find(cx, to);
    struct proxy *proxy = reference ? reference_proxy(reference) : NULL;
    if (likely(reference))
        return proxy ? proxy->ops->send(proxy, request)
                     : tai_send_to_actor(cx, reference_actor(reference), request);
    if (request->method == &tai_builtin_read && handle_kind(to) == HANDLE_STREAM)
        return tai_stream_serve(cx, to, request);
    if (to && request->method == &tai_builtin_watch && request->future)
        return tai_future_resolve(cx, request->future, ta_typeof(void), NULL);
    return tai_reference_stale(cx, to);
}

int tai_send(ta_ctx *cx, ta_handle to, const struct request *request)
{
    int status = send_request(cx, to, request);
    if (unlikely(request->type->flags & TA_FLAG_STREAMS) && status == TA_OK)
        tai_stream_disown_all(cx, request->type, request->arguments);
    return status;
}

void tai_send_stop(ta_ctx *cx, ta_handle to)
{
    struct request request = request_of(&tai_builtin_stop, &(uint64_t){0}, NULL);
    request.is_forced = true;
    bool is_group = handle_is_name(to, NAME_GROUP);
    for (unsigned i = 0; i < (is_group ? tai_group_count(to) : 1); i++) {
        ta_handle one = is_group ? tai_group_member(cx, to, i) : to;
        if (tai_send(cx, one, &request) == TA_ENOMEM)
            ta_raw_stop(cx, one);
    }
}

/* Readiness. */

int tai_readiness(ta_ctx *cx, ta_handle to, struct task *task)
{
    if (handle_kind(to) == HANDLE_PROMISE)
        return tai_sink_readiness(cx, to, task);
    if (handle_kind(to) == HANDLE_TOPIC)
        return tai_topic_readiness(cx, to, task);
    if (handle_is_name(to, NAME_GROUP) && !(to = tai_group_choose(cx, to, false)))
        return TA_ENOMEM;
    if (to && !loop_owns(cx, to))
        return tai_bridge_readiness(cx, to, task);
    const struct reference *reference = reference_find(cx, to);
    if (!reference)
        return tai_reference_stale(cx, to);
    struct proxy *proxy = reference_proxy(reference);
    if (proxy)
        return proxy->ops->readiness(proxy, task);

    struct actor *actor = reference_actor(reference);
    if (actor->pauses & PAUSE_STOPPING)
        return has_stopped(cx, actor);
    if (actor_has_room(cx, actor))
        return TA_OK;
    return wait_in(tai_actor_extras(actor) ? &actor->extras->waiting : &cx->tasks, task);
}

static void check_readiness(ta_ctx *cx, struct task *task)
{
    struct future *future = container_of(task, struct future, task);
    ta_handle handle = future->slot.handle;
    int status = tai_readiness(cx, future->callee.target, task);
    if (status == TA_OK)
        tai_future_resolve(cx, future, ta_typeof(void), NULL);
    else if (status != TA_LATER)
        tai_future_fail_handle(cx, handle, &cx->error.view);
}

/* A watch, or the reading of a stream. */
static void send_when_ready(ta_ctx *cx, struct task *task)
{
    struct future *future = container_of(task, struct future, task);
    ta_handle to = future->callee.target;
    const struct reference *reference = reference_find(cx, to);
    int status = reference && reference_proxy(reference) ? tai_readiness(cx, to, task) : TA_OK;
    struct request request = typed_request(
        future_stream(future) ? &tai_builtin_read : &tai_builtin_watch, &(uint64_t){0});
    request.future = future;
    request.is_forced = true;
    if (status == TA_OK)
        status = tai_send(cx, to, &request);
    if (status >= 0)
        return;
    tai_future_fail_handle(cx, future->slot.handle, &cx->error.view);
    if (future_stream(future))
        tai_stream_drop(cx, to);
}

static ta_handle begin(ta_ctx *cx, struct future *future, ta_handle to,
                       void (*run)(ta_ctx *, struct task *))
{
    if (future && future->state == FUTURE_PENDING) {
        future->callee.target = to;
        future->task.run = run;
        run(cx, &future->task);
    }
    return future_handle(future);
}

ta_handle ta_raw_ready(ta_ctx *given, ta_handle to)
{
    ta_ctx *cx = loop_of(given);
    return begin(cx, tai_future_open(given, ta_typeof(void), true), to, check_readiness);
}

static void check_draining(ta_ctx *cx, struct task *task)
{
    if (cx->is_draining)
        tai_future_resolve(cx, container_of(task, struct future, task), ta_typeof(void), NULL);
    else
        wait_in(&cx->drain_watchers, task);
}

ta_handle ta_raw_closing(ta_ctx *given)
{
    ta_ctx *cx = loop_of(given);
    return begin(cx, tai_future_open(given, ta_typeof(void), false), 0, check_draining);
}

ta_handle ta_raw_watch(ta_ctx *given, ta_handle to)
{
    ta_ctx *cx = loop_of(given);
    struct future *future = tai_future_open(given, ta_typeof(void), false);
    if (future)
        future->flags |= FUTURE_CANCELS;
    return begin(cx, future, to, send_when_ready);
}

void tai_send_read(ta_ctx *cx, struct future *future, ta_handle stream)
{
    future->callee.target = stream;
    future->flags |= FUTURE_HOLDS_TARGET;
    tai_names_retain(cx, stream);
    begin(cx, future, stream, send_when_ready);
}
