/*
 * Sending: a call through a reference, to a mailbox, a proxy, a group or another loop.
 */
#ifndef ACTOR_SEND_H
#define ACTOR_SEND_H

#include "actor/actor.h"
#include "actor/builtins.h"
#include "actor/future.h"

static ALWAYS_INLINE struct request typed_request(const ta_method *method, const void *arguments)
{
    return (struct request){.method = method,
                            .name = method->name,
                            .name_size = method->name_size,
                            .type = method->arguments,
                            .arguments = arguments};
}

/* The method may also stand for a call by name. */
static inline struct request request_of(const ta_method *method, const void *arguments,
                                        struct future *future)
{
    if (unlikely(method_is_by_name(method))) {
        const struct named_call *call = arguments;
        return (struct request){.name = call->name,
                                .name_size = strlen(call->name),
                                .type = tai_builtin_ask_by_name.result,
                                .arguments = &call->arguments,
                                .future = future};
    }
    struct request request = typed_request(method, arguments);
    request.future = future;
    return request;
}

/* The other way. The arguments may point to `room`. */
const ta_method *tai_request_method(const struct request *request, struct named_call *room,
                                    const void **arguments);

/* These set ta_last_error on failure, and leave the future to their caller. */
SHARED int tai_send(ta_ctx *cx, ta_handle to, const struct request *request);
int tai_send_to_actor(ta_ctx *cx, struct actor *actor, const struct request *request);

/* In stubs.c: users' calls, as ta_raw_tell and its siblings make them. `type` is the result's. */
int tai_tell(ta_ctx *given, ta_handle to, struct request *request);
ta_handle tai_ask(ta_ctx *given, ta_handle to, struct request *request, const ta_type *type);
ta_handle tai_ask_stream(ta_ctx *given, ta_handle to, struct request *request, const ta_type *type);

/* Has a new stream's future read one that is elsewhere. */
void tai_send_read(ta_ctx *cx, struct future *future, ta_handle stream);

/* Has an actor or a group stop after the calls that it has. */
void tai_send_stop(ta_ctx *cx, ta_handle to);

/*
 * Whether a reference, a sink or a topic has room: TA_OK; an error, with ta_last_error set; or
 * TA_LATER, and then the task, unless it is NULL, is queued when that may have changed.
 */
SHARED int tai_readiness(ta_ctx *cx, ta_handle to, struct task *task);

static inline int wait_in(struct list *waiting, struct task *task)
{
    if (task)
        task_queue(waiting, task);
    return TA_LATER;
}

const ta_method *tai_match_method(ta_ctx *cx, const ta_behavior *behavior, const ta_method *method);

static inline struct match *match_for(ta_ctx *cx, const ta_method *method)
{
    return &cx->matches[(uintptr_t)method / 32 % count_of(cx->matches)];
}

/*
 * Each file has its own copy of an interface's tables. This gives the actor's own table of a
 * method; or NULL, with ta_last_error set, if it has none that fits.
 */
static ALWAYS_INLINE const ta_method *own_method(ta_ctx *cx, const ta_behavior *behavior,
                                                 const ta_method *method)
{
    if (method->interface == behavior->interface)
        return method;
    const struct match *match = match_for(cx, method);
    return likely(match->method == method && match->behavior == behavior)
               ? match->own
               : tai_match_method(cx, behavior, method);
}

/* For a target that is not numbered by its slot on this loop, and for one that is gone. */
int tai_send_elsewhere(ta_ctx *cx, ta_handle to, const struct request *request);

/* tai_send, but for the streams among the arguments. */
static ALWAYS_INLINE int send_request(ta_ctx *cx, ta_handle to, const struct request *request)
{
    const struct reference *reference = slots_find_again(&cx->references, to);
    if (unlikely(!reference))
        return tai_send_elsewhere(cx, to, request);
    if (request->future)
        request->future->callee.handle = to;
    struct proxy *proxy = reference_proxy(reference);
    return proxy ? proxy->ops->send(proxy, request)
                 : tai_send_to_actor(cx, reference_actor(reference), request);
}

COLD int tai_no_such_method(struct error *error, const ta_interface *interface, const void *name,
                            size_t size);

/* Sets ta_last_error. */
COLD int tai_not_a_stream(ta_ctx *cx, const ta_method *method);

#endif
