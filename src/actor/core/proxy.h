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

struct proxy_ops {
    int (*send)(struct proxy *proxy, const struct outgoing_call *outgoing);

    /* Returns TA_OK if a call would be taken now. With TA_LATER, it queues the task at a change. */
    int (*readiness)(struct proxy *proxy, struct task *task);

    /* Grants credit to the future's stream. A credit of 0 cancels the call. */
    void (*signal)(struct proxy *proxy, const struct future *future, size_t credit);

    /* Only for a counted reference: its count has fallen to zero. */
    void (*release)(struct proxy *proxy);

    /* For ta_disconnect, and for ta_end of a topic. It may be NULL. */
    void (*close)(struct proxy *proxy);

    /* Only a topic's proxy has these. They return as ta_publish and ta_subscribe do. */
    int (*publish)(struct proxy *proxy, const ta_type *type, const void *value);
    int (*subscribe)(struct proxy *proxy, ta_handle sink);
};

struct proxy {
    const struct proxy_ops *ops;
    const ta_interface *interface; /* or NULL */
    const struct connect_spec
        *connect_spec; /* the arguments of ta_connect; NULL for any other proxy */
};

/* Returns NULL unless the handle names a proxy of this loop. */
static inline struct proxy *proxy_find(const ta_ctx *cx, ta_handle handle)
{
    const struct reference *reference = reference_find(cx, handle);
    return reference ? reference_proxy(reference) : NULL;
}

/* Returns NULL unless the handle names a proxy of this loop that stands for a topic. */
static inline struct proxy *topic_proxy_find(const ta_ctx *cx, ta_handle handle)
{
    struct proxy *proxy = proxy_find(cx, handle);
    return proxy && proxy->ops->publish ? proxy : NULL;
}

#endif
