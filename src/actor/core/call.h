/*
 * A call on its way out of a loop, and a call that has arrived. Neither owns what it points to.
 */
#ifndef ACTOR_CORE_CALL_H
#define ACTOR_CORE_CALL_H

#include "actor/core/context.h"

struct deadline {
    uint64_t due;        /* 0 for none */
    uint32_t timeout_ms; /* the timeout that `due` was just computed from, or 0 */
};

/* Where a call's answer goes. If `caller` is 0, `token` is the handle of a future. */
struct origin {
    ta_handle caller;
    uint64_t token; /* 0 if no answer is wanted */
};

/* A call that is being sent. */
struct outgoing_call {
    const ta_method *method; /* NULL for a call by name */
    const char *name;
    size_t name_size;
    const ta_type *type; /* of the arguments */
    const void *arguments;
    struct future *future; /* NULL for a tell */
    struct call_context context;
    struct deadline deadline;
    bool is_forced; /* within the runtime, it is queued even if the target is full */
};

/* A call that has arrived from a peer or another loop. */
struct incoming_call {
    const ta_method *method;
    struct origin origin;
    struct call_context context;
    uint64_t deadline;   /* 0 for none */
    const ta_type *item; /* the item type if the caller wants a stream, or NULL */
    void *arguments;
};

/* Pass this copy to functions that are not inline, so that the original can stay in registers. */
static ALWAYS_INLINE struct incoming_call incoming_call_copy(const struct incoming_call *call,
                                                             const ta_method *method)
{
    return (struct incoming_call){method,
                                  {call->origin.caller, call->origin.token},
                                  {call->context.shared, call->context.serial},
                                  call->deadline,
                                  call->item,
                                  call->arguments};
}

#endif
