/*
 * Sending a call through a reference: to a mailbox, a proxy, a group's member or another loop.
 *
 * - A send runs no user code.
 * - A send that fails has queued nothing, and leaves the call's future to its caller.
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

/* Makes an outgoing call from a queued one, whose method may stand for a call by name. */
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

/* The reverse: returns the method to queue the call under. `*arguments` may point to `room`. */
const ta_method *tai_send_method_of(const struct outgoing_call *outgoing, struct named_call *room,
                                    const void **arguments);

/* On failure, these set ta_last_error and do not end the future. */
int tai_send(ta_ctx *cx, ta_handle to, const struct outgoing_call *outgoing);
int tai_send_to_actor(ta_ctx *cx, struct actor *actor, const struct outgoing_call *outgoing);

/* Serves rpc.watch: it adds the call's promise to the list. */
int tai_send_watch(ta_ctx *cx, struct list *watchers, const struct outgoing_call *outgoing);

/*
 * Stops an actor or a group after the calls that are already queued for it. Keyed actors outlast
 * whoever holds them, so a keyed reference is only released.
 */
void tai_send_stop(ta_ctx *cx, ta_handle to);

/* For a target that is named, on another loop, or stale. */
int tai_send_elsewhere(ta_ctx *cx, ta_handle to, const struct outgoing_call *outgoing);

/* Like tai_send, but does not hand over the streams among the arguments. */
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
