/*
 * Proxies: the targets of references that are not actors of this runtime, such as a peer's actor or
 * a service on NATS. The folders above the actors implement them.
 *
 * None of a proxy's functions runs user code. On failure, they set ta_last_error.
 */
#ifndef ACTOR_CORE_PROXY_H
#define ACTOR_CORE_PROXY_H

#include "actor/core/call.h"
#include "actor/core/references.h"

struct proxy;

/* A failure sets ta_last_error; nothing here runs users' code. */
struct proxy_ops {
    int (*send)(struct proxy *proxy, const struct outgoing_call *outgoing);

    /* TA_OK if a call would be taken now. On TA_LATER, the task is queued when that may change. */
    int (*readiness)(struct proxy *proxy, struct task *task);

    /* Gives a stream this much credit; or, for 0, cancels the call. */
    void (*signal)(struct proxy *proxy, const struct future *future, size_t credit);

    /* Only for a counted one: nothing holds it any more. */
    void (*release)(struct proxy *proxy);

    /* For ta_disconnect, and for ta_end of a topic; or NULL. */
    void (*close)(struct proxy *proxy);

    /* Only for one that stands for a topic. They return as the public functions do. */
    int (*publish)(struct proxy *proxy, const ta_type *type, const void *value);
    int (*subscribe)(struct proxy *proxy, ta_handle sink);
};

struct proxy {
    const struct proxy_ops *ops;
    const ta_interface *interface; /* or NULL */
    const struct reach *reach;     /* what ta_connect was given; NULL for any other proxy */
};

/* The proxy of this loop, or NULL. */
static inline struct proxy *proxy_find(const ta_ctx *cx, ta_handle handle)
{
    const struct reference *reference = reference_find(cx, handle);
    return reference ? reference_proxy(reference) : NULL;
}

/* The same, if it stands for a topic. */
static inline struct proxy *topic_proxy_find(const ta_ctx *cx, ta_handle handle)
{
    struct proxy *proxy = proxy_find(cx, handle);
    return proxy && proxy->ops->publish ? proxy : NULL;
}

#endif
