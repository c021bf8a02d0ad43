/*
 * Sending: a call through a reference, to a mailbox, a proxy, a group or another loop.
 */
#ifndef ACTOR_SEND_H
#define ACTOR_SEND_H

#include "actor/core/proxy.h"
#include "actor/future/future.h"

static ALWAYS_INLINE struct outgoing_call typed_call(const ta_method *method, const void *arguments)
{
    return (struct outgoing_call){.method = method,
                                  .name = method->name,
                                  .name_size = method->name_size,
                                  .type = method->arguments,
                                  .arguments = arguments};
}

/* The method may also stand for a call by name. */
static inline struct outgoing_call outgoing_call_of(const ta_method *method, const void *arguments,
                                                    struct future *future)
{
    if (unlikely(method_is_by_name(method))) {
        const struct named_call *call = arguments;
        return (struct outgoing_call){.name = call->name,
                                      .name_size = strlen(call->name),
                                      .type = tai_builtin_ask_by_name.result,
                                      .arguments = &call->arguments,
                                      .future = future};
    }
    struct outgoing_call outgoing = typed_call(method, arguments);
    outgoing.future = future;
    return outgoing;
}

/* The other way. The arguments may point to `room`. */
const ta_method *tai_send_method_of(const struct outgoing_call *outgoing, struct named_call *room,
                                    const void **arguments);

/* These set ta_last_error on failure, and leave the future to their caller. */
SHARED int tai_send(ta_ctx *cx, ta_handle to, const struct outgoing_call *outgoing);
int tai_send_to_actor(ta_ctx *cx, struct actor *actor, const struct outgoing_call *outgoing);

/* Has an actor or a group stop after the calls that it has. */
void tai_send_stop(ta_ctx *cx, ta_handle to);

/* For a target that is not numbered by its slot on this loop, and for one that is gone. */
int tai_send_elsewhere(ta_ctx *cx, ta_handle to, const struct outgoing_call *outgoing);

/* tai_send, but for the streams among the arguments. */
static ALWAYS_INLINE int send_outgoing(ta_ctx *cx, ta_handle to,
                                       const struct outgoing_call *outgoing)
{
    const struct reference *reference = slots_find_again(&core_loop(cx)->references.slots, to);
    if (unlikely(!reference))
        return tai_send_elsewhere(cx, to, outgoing);
    if (outgoing->future)
        outgoing->future->callee.handle = to;
    struct proxy *proxy = reference_proxy(reference);
    return proxy ? proxy->ops->send(proxy, outgoing)
                 : tai_send_to_actor(cx, reference_actor(reference), outgoing);
}

#endif
