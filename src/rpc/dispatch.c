#include "rpc/dispatch.h"

#include "actor/core/keyed.h"
#include "actor/core/metadata.h"
#include "actor/login.h"
#include "actor/readiness.h"
#include "base/text.h"
#include "loop/guard.h"
#include "rpc/exports.h"
#include "rpc/login.h"
#include "rpc/parked_call.h"
#include "rpc/replies.h"
#include "value/describe.h"
#include "value/type.h"

#include <tellask/value.h>

void tai_dispatch_refuse(struct endpoint *endpoint, const struct call *call, const ta_error *error)
{
    tai_counters_add_incident(endpoint->cx, INCIDENT_REFUSED);
    if (call->token == 0) {
        char name[MAX_NAME_BYTES + 1];
        tai_text_escape(name, sizeof name, call->name.bytes, call->name.size, false);
        ta_log(endpoint->cx, "%s: a tell was refused: %s", endpoint->peer.address, error->message);
        tai_undelivered_count(endpoint->cx, name, error);
    }
    tai_replies_send_error(endpoint, call->token, error, true);
}

/* The two built-in methods that are served here. */

static const ta_method describe_method = {.kind = TA_METHOD_ASK,
                                          .name = "rpc.describe",
                                          .result = ta_typeof(ta_value),
                                          .interface = &tai_builtins};

TA_BUNDLE_(releasing_arguments, TA_FLAG_ARGUMENTS, release, (uint32_t, number),
           (size_t, count, TA_DEFAULT(SIZE_MAX)))
static const ta_method release_method = {.name = "rpc.release",
                                         .arguments = ta_typeof(releasing_arguments),
                                         .result = ta_typeof(void),
                                         .interface = &tai_builtins};

/*
 * Returns the export's behavior, or NULL if that is unknown. If the export has only an interface,
 * the behavior is built in `storage`.
 */
static const ta_behavior *behavior_of(const struct export *export, ta_behavior *storage)
{
    *storage = (ta_behavior){.interface = export->interface};
    return export->interface ? storage : export->behavior;
}

static int serve_describe(struct endpoint *endpoint, const struct export *export, uint64_t token)
{
    ta_behavior storage;
    ta_value description;
    if (token && !tai_describe(behavior_of(export, &storage), &endpoint->cx->arena, &description))
        return tai_error_no_memory(&rpc_loop(endpoint->cx)->error);
    endpoint->calls.unanswered += token != 0;
    if (token)
        tai_replies_send(endpoint, token, &describe_method, &description);
    return TA_OK;
}

static int serve_release(struct endpoint *endpoint, const releasing_arguments *arguments,
                         uint64_t token)
{
    if (!tai_export_release(endpoint, arguments->number, arguments->count))
        return tai_error_set(&rpc_loop(endpoint->cx)->error, TA_ENOACTOR,
                             "rpc.release: the number %u was not handed over, or not so often",
                             arguments->number);
    endpoint->calls.unanswered += token != 0;
    if (token)
        tai_replies_send(endpoint, token, &release_method, NULL);
    return TA_OK;
}

/* Finding the target and the method. */

/* "7.name" is a method of reference 7. Returns the method's name, and sets the number if any. */
static struct span split_name(const struct endpoint *endpoint, struct span name, uint32_t target,
                              uint64_t *number)
{
    const char *text = name.bytes;
    size_t size = name.size;
    size_t digits = 0;
    *number = 0;
    for (; target == 0 && digits < size_min(size, 10) && text[digits] >= '0' && text[digits] <= '9';
         digits++)
        *number = *number * 10 + (uint64_t)(text[digits] - '0');
    if (digits > 0 && digits < size && text[digits] == '.' && !endpoint->owner->is_gateway)
        return (struct span){text + digits + 1, size - digits - 1};
    return name;
}

static struct span method_name(const struct endpoint *endpoint, const struct call *call)
{
    uint64_t number;
    return split_name(endpoint, call->name, call->target, &number);
}

/* Returns NULL if there is no such target. */
static struct export *find_target(struct endpoint *endpoint, uint32_t target, struct span *name)
{
    uint64_t number;
    size_t size = name->size;
    *name = split_name(endpoint, *name, target, &number);
    if (name->size < size) {
        struct export *export =
            number < UINT32_MAX ? tai_export_look_up(endpoint, (uint32_t)number) : NULL;
        return export && export->count > 0 ? export : NULL;
    }
    if (target > 0)
        return export_find(endpoint, target);
    return endpoint->published.handle || text_is(name->bytes, name->size, release_method.name)
               ? &endpoint->published
               : NULL;
}

static const ta_method *find_method(const struct endpoint *endpoint, const struct export *export,
                                    struct span name, bool wants_items)
{
    if (export->item)
        return text_is(name.bytes, name.size, tai_builtin_read.name) && wants_items
                   ? &tai_builtin_read
                   : NULL;
    ta_behavior storage;
    const ta_behavior *behavior = behavior_of(export, &storage);
    const ta_method *method =
        behavior ? tai_behavior_method(behavior, name.bytes, name.size) : NULL;
    if (likely(method))
        return method;
    if (text_is(name.bytes, name.size, tai_builtin_watch.name))
        return &tai_builtin_watch;

    /* A gateway passes these on: each client has its own upstream references and session. */
    bool is_gateway = endpoint->owner->is_gateway;
    if (!is_gateway && text_is(name.bytes, name.size, release_method.name))
        return &release_method;
    if (!is_gateway && tai_login_method(name))
        return export == &endpoint->published ? tai_login_method(name) : NULL;
    bool describes = text_is(name.bytes, name.size, describe_method.name);
    if (describes && (behavior || endpoint->owner->hides_interface))
        return endpoint->owner->hides_interface ? NULL : &describe_method;

    /* A number here would name a reference of the endpoint that the call is passed on to. */
    const char *text = name.bytes;
    if (behavior || name.size == 0 || name.size > MAX_NAME_BYTES || memchr(text, 0, name.size) ||
        tai_utf8_valid_prefix(text, name.size) < name.size ||
        (!is_gateway && *text >= '0' && *text <= '9'))
        return NULL;
    return wants_items ? &tai_builtin_stream_by_name : &tai_builtin_ask_by_name;
}

static bool is_ordinary(const struct endpoint *endpoint, const ta_method *method)
{
    const ta_type *arguments = method->arguments;
    return method_is_users(method) && !endpoint->options.is_per_request &&
           arguments->size <= ARGUMENTS_ON_STACK && !(arguments->flags & TA_FLAG_STREAMS);
}

void tai_dispatch_find(struct endpoint *endpoint, const struct export *lane, struct span name,
                       uint32_t target, bool wants_items, struct destination *to)
{
    const struct export *export = find_target(endpoint, target, &name);
    const ta_method *method = export ? find_method(endpoint, export, name, wants_items) : NULL;
    *to = (struct destination){.export = export, .method = method};
    if (!method)
        return;
    to->is_ordinary = export == lane && is_ordinary(endpoint, method) &&
                      (!wants_items || method->kind == TA_METHOD_STREAM);
    to->recipient = recipient_of(endpoint->cx, export->handle, method);
}

/* Admitting a call. */

/* `readiness` is the target's. If it is an error, ta_last_error is set. */
static int check(struct endpoint *endpoint, const struct destination *to, const struct call *call,
                 int readiness)
{
    struct error *error = &rpc_loop(endpoint->cx)->error;
    const struct export *export = to->export;
    const ta_method *method = to->method;
    bool has_stopped = readiness == TA_ESTALE || readiness == TA_ENOACTOR;
    if (unlikely(!export ||
                 (has_stopped && method != &tai_builtin_watch && method != &release_method)))
        return tai_error_set(error, TA_ENOACTOR, "%s: %s",
                             tai_quote(call->name.bytes, call->name.size).text,
                             !export          ? "no such actor is offered here"
                             : export->handle ? "the actor has stopped"
                                              : "the reference has ended with its login");
    if (unlikely(readiness < 0 && !has_stopped))
        return tai_error_set(error, readiness, "%s", endpoint->cx->error.view.message);

    if (unlikely(endpoint->login.is_evicted))
        return tai_error_set(error, TA_ENOTSENT, "%s",
                             endpoint->cause ? endpoint->cause->message : "the session has ended");

    /* Asks that arrive after draining has begun are refused, so that draining can finish. */
    if (unlikely(endpoint->state >= ENDPOINT_DRAINING) && call->token && !endpoint->input_ignored &&
        method != &tai_builtin_read &&
        (export == &endpoint->published || method == &tai_builtin_watch))
        return tai_error_set(error, TA_ENOTSENT, "the server is closing, and takes no more asks");
    if (unlikely(!method)) {
        ta_behavior storage;
        const ta_behavior *behavior = behavior_of(export, &storage);
        struct span name = method_name(endpoint, call);
        return tai_methods_not_found(error, behavior ? behavior->interface : &tai_builtins,
                                     name.bytes, name.size);
    }
    if (unlikely(call->wants_items && method->kind != TA_METHOD_STREAM))
        return tai_error_set(error, TA_ETYPE, "%s.%s is not a stream", method->interface->name,
                             method->name);
    return TA_OK;
}

bool tai_dispatch_stall(struct endpoint *endpoint, struct export *lane)
{
    lane->stall.is_active = true;
    endpoint->references.stalled += lane != &endpoint->published;
    if (lane != &endpoint->published)
        task_queue(&endpoint->calls.waiting, &lane->stall.resume);
    return false;
}

static int readiness_of(struct endpoint *endpoint, const struct export *export, struct task *task)
{
    ta_ctx *cx = endpoint->cx;
    if (handle_is_keyed(export->handle))
        return TA_OK; /* the key will decide: see keyed_calls.h */
    struct actor *actor = actor_find(cx, export->handle);
    if (unlikely(!actor || !actor_has_room(cx, actor)))
        return tai_readiness(cx, export->handle, task);
    if (likely(!actor->mailbox.first) || export == &endpoint->published ||
        cx->memory.mailbox_bytes <= mailbox_bytes_limit(cx))
        return TA_OK;
    return tai_actor_extras(actor) ? wait_in(&actor->extras->waiting, task) : TA_OK;
}

static bool can_decode(struct endpoint *endpoint, struct export *lane, const ta_method *method,
                       const struct call *call)
{
    return likely(call->body.bytes.size <= LARGE_BODY) || !method || !method->arguments ||
           tai_large_body_await_call(endpoint, lane, &call->body,
                                     method_is_by_name(method) ? ta_typeof(ta_value)
                                                               : method->arguments);
}

int tai_dispatch_admit(struct endpoint *endpoint, struct export *lane, const struct destination *to,
                       const struct call *call)
{
    if (unlikely(lane->parked)) {
        wait_in(&lane->parked->waiting, &lane->stall.resume);
        tai_dispatch_stall(endpoint, lane);
        return TA_LATER;
    }
    const struct export *export = to->export;
    int status = !endpoint_takes_calls(endpoint) ? TA_LATER
                 : !export || export->item       ? TA_OK
                                           : readiness_of(endpoint, export, &lane->stall.resume);

    /* The call had room when its decoding began. If it waited again, others could starve it. */
    if (status == TA_LATER && tai_large_body_is_ready(rpc_loop(endpoint->cx), call->body.bytes)) {
        list_remove(&lane->stall.resume.link);
        status = TA_OK;
    }
    if (status != TA_LATER)
        status = check(endpoint, to, call, status);
    if (status == TA_LATER || (status == TA_OK && !can_decode(endpoint, lane, to->method, call))) {
        tai_dispatch_stall(endpoint, lane);
        return TA_LATER;
    }
    if (status != TA_OK)
        tai_dispatch_refuse(endpoint, call, &rpc_loop(endpoint->cx)->error.view);
    else if (!to->recipient.actor && export && !actor_find(endpoint->cx, export->handle))
        tai_endpoint_share_peer(endpoint, true);
    return status;
}

/* Running a call. */

struct context *tai_dispatch_context(struct endpoint *endpoint, const struct call *call)
{
    ta_ctx *cx = endpoint->cx;
    struct error *error = &rpc_loop(cx)->error;
    size_t own_size = endpoint->owner->passes_metadata ? call->metadata.size : 0;
    size_t limit = endpoint->limits->max_metadata_bytes;
    if (tai_metadata_check(call->metadata, limit, TA_EFORMAT, error) != TA_OK) {
        tai_dispatch_refuse(endpoint, call, &error->view);
        return NULL;
    }
    struct span metadata = call->metadata.size > 0 ? call->metadata : span_of("");
    struct context *context =
        tai_context_for_metadata(metadata, own_size, call->is_relayed, call->context.shared,
                                 &core_loop(cx)->recent_contexts.received);
    if (!context)
        tai_dispatch_refuse(endpoint, call, &tai_out_of_memory);
    context_release(context);
    return context ? core_loop(cx)->recent_contexts.received : NULL;
}

bool tai_dispatch_decoded(struct endpoint *endpoint, const ta_method *method,
                          const struct call *call, void *arguments, int status)
{
    struct rpc_loop *rpc = rpc_loop(endpoint->cx);
    if (rpc->handles.streams.size > 0)
        tai_handles_drop_unused_streams(&rpc->handles, method->arguments,
                                        status == TA_OK ? arguments : NULL);
    if (status == TA_OK)
        return true;
    tai_error_prefix(&rpc->error, "%s.%s", method->interface->name, method->name);
    tai_dispatch_refuse(endpoint, call, &rpc->error.view);
    arena_sweep(&endpoint->cx->arena);
    return false;
}

static int decode_named(struct endpoint *endpoint, const struct call *call,
                        struct named_call *named)
{
    struct span name = method_name(endpoint, call);
    char *text = arena_alloc(&endpoint->cx->arena, name.size + 1);
    if (!text)
        return tai_error_no_memory(&rpc_loop(endpoint->cx)->error);
    text[name.size] = '\0';
    named->name = memcpy(text, name.bytes, name.size);
    int status = endpoint_decode(endpoint, &call->body, ta_typeof(ta_value), &named->arguments);
    if (status == TA_OK && named->arguments.kind == TA_NIL)
        named->arguments = ta_array(NULL, 0);
    return status;
}

void *tai_dispatch_decode(struct endpoint *endpoint, const ta_method *method,
                          const struct call *call, void *storage)
{
    ta_ctx *cx = endpoint->cx;
    const ta_type *type = method->arguments;
    store_le64(storage, 0);
    if (call->arguments || !type)
        return call->arguments ? call->arguments : storage;
    void *arguments =
        type->size <= ARGUMENTS_ON_STACK ? storage : arena_alloc(&cx->arena, type->size);
    int status = !arguments ? tai_error_no_memory(&rpc_loop(cx)->error)
                 : method_is_by_name(method)
                     ? decode_named(endpoint, call, arguments)
                     : endpoint_decode(endpoint, &call->body, type, arguments);
    return tai_dispatch_decoded(endpoint, method, call, arguments, status) ? arguments : NULL;
}

/* The interceptor may refuse with an error name of its own, so the loop's error is used. */
static COLD bool refuse_intercepted(struct endpoint *endpoint, const ta_method *method,
                                    const struct call *call, const void *arguments, int status)
{
    ta_error error = tai_error_of_status(endpoint->cx, status);
    tai_dispatch_refuse(endpoint, call, &error);
    if (method->arguments)
        tai_promise_drop_fields(endpoint->cx, method->arguments, arguments, &tai_out_of_memory);
    arena_sweep(&endpoint->cx->arena);
    return false;
}

static NOINLINE int intercept_guarded(const struct endpoint *endpoint, const ta_call *call)
{
    const struct endpoint_owner *owner = endpoint->owner;
    ta_thrown_ thrown;
    int status;
    return guards()->intercept(&thrown, &status, owner->intercept, owner->user, endpoint->cx, call)
               ? status
               : ta_raw_thrown(endpoint->cx, "the interceptor", thrown.what);
}

bool tai_dispatch_intercept(struct endpoint *endpoint, const struct destination *to,
                            const struct call *call, struct context *context, void *arguments)
{
    ta_ctx *cx = endpoint->cx;
    const ta_method *method = to->method;
    struct call_context caller_context = {context, call->context.serial};
    ta_call intercepted = {
        &context_identity(caller_context)->peer, method->interface->name, method->name,
        {method->arguments, arguments},          call->token != 0,        NULL};
    struct key key;
    if (unlikely(method->interface == &tai_builtins)) {
        if (method == &release_method || method == &tai_builtin_read)
            return true;
        intercepted.arguments.value = method->arguments ? arguments : NULL;
        if (method_is_by_name(method)) {
            intercepted.interface = "";
            intercepted.method = ((const struct named_call *)arguments)->name;
        }
    } else if (unlikely(!to->recipient.actor) && keyed_hooks_for(cx, to->recipient.handle)) {
        int found = keyed_hooks(cx)->locate(cx, to->recipient.handle, method, arguments, &key);
        if (found != TA_OK)
            return refuse_intercepted(endpoint, method, call, arguments, found);
        intercepted.key = key.text;
    }
    turn_begin(cx, NULL, TURN_OTHER, "", "the interceptor");
    turn_of(cx)->context = caller_context;
    int status = unlikely(guards())
                     ? intercept_guarded(endpoint, &intercepted)
                     : endpoint->owner->intercept(endpoint->owner->user, cx, &intercepted);
    turn_leave(cx);
    return likely(status >= 0) || refuse_intercepted(endpoint, method, call, arguments, status);
}

uint64_t tai_dispatch_serve(struct endpoint *endpoint, const struct destination *to,
                            const struct call *call, const void *arguments)
{
    const ta_method *method = to->method;
    if (method->arguments && method != &release_method) {
        if (call->accepts_items && call->wants_items)
            endpoint->dialect->begin_items(endpoint, call->token);
        endpoint->calls.may_be_endless |= method == &tai_builtin_watch;
        bool is_awaited = endpoint->options.is_per_request && method->kind == TA_METHOD_TELL;
        return is_awaited && !call->token ? SILENT_TOKEN : call->token;
    }
    int status = method == &release_method    ? serve_release(endpoint, arguments, call->token)
                 : method == &describe_method ? serve_describe(endpoint, to->export, call->token)
                 : call->is_relayed ? tai_login_refuse_relayed(&rpc_loop(endpoint->cx)->error)
                                    : tai_login_serve(endpoint, method, call->token);
    if (status != TA_OK)
        tai_dispatch_refuse(endpoint, call, &rpc_loop(endpoint->cx)->error.view);
    arena_sweep(&endpoint->cx->arena);
    return SERVED;
}

bool tai_dispatch_call(struct endpoint *endpoint, struct export *lane, struct call *call)
{
    struct destination to;
    tai_dispatch_find(endpoint, lane, call->name, call->target, call->wants_items, &to);
    call->wants_items |= call->accepts_items && to.method && to.method->kind == TA_METHOD_STREAM;
    return dispatch_call(endpoint, lane, &to, call, ANY_CALL);
}
