/*
 * Actors, and the references that name them or their stand-ins for other processes.
 *
 * - A call from this loop always goes through the mailbox, so no handler runs inside a send.
 * - A call from a channel runs at once if the mailbox is empty, from where it was decoded.
 */
#ifndef ACTOR_ACTOR_H
#define ACTOR_ACTOR_H

#include "actor/mailbox.h"

#include <stdalign.h>

struct actor {
    const ta_behavior *behavior;
    ta_handle handle;
    struct mailbox mailbox;
    bool deferred; /* the call at the head of the mailbox waits for a future */
    bool stopping;
    struct task task;
    struct list futures;  /* that have one of its steps */
    struct list promises; /* that it has put off */
    struct list waiting;  /* tasks that wait for room in the mailbox */
    alignas(max_align_t) char state[];
};

/* A call on its way to a proxy. */
struct request {
    const ta_method *method; /* NULL for a call by name */
    const char *name;
    size_t name_size;
    const ta_type *type; /* of the arguments */
    const void *arguments;
    ta_handle future; /* 0 for a tell */
    uint32_t timeout_ms;
};

struct proxy;
typedef int proxy_call_fn(struct proxy *proxy, const ta_method *method, const void *arguments,
                          ta_handle future);

/* Makes a request of the call, and sends that. */
proxy_call_fn tai_proxy_call;

/* Stands for an actor elsewhere. A failure sets ta_last_error; nothing here runs users' code. */
struct proxy {
    int (*send)(struct proxy *proxy, const struct request *request);
    proxy_call_fn *call; /* for a typed call without a deadline: tai_proxy_call, or a quicker way */

    /* TA_OK if a call would be taken now; TA_LATER, and then it wakes `waiting` when that changes.
     */
    int (*readiness)(struct proxy *proxy);
    struct list waiting;
};

/* Exactly one of the two is set. */
struct reference {
    struct slot slot;
    struct actor *actor;
    struct proxy *proxy;
};

/* The live actor, or NULL. */
static inline struct actor *actor_find(const ta_ctx *cx, ta_handle handle)
{
    const struct reference *reference = slots_find(&cx->references, handle);
    struct actor *actor = reference ? reference->actor : NULL;
    return actor && !actor->stopping ? actor : NULL;
}

static inline bool actor_has_room(const ta_ctx *cx, const struct actor *actor)
{
    return actor->mailbox.bytes < cx->options.limits.max_mailbox_bytes;
}

/* `method` is of the actor's own interface. On failure, ta_last_error is set. */
int tai_actor_post(ta_ctx *cx, struct actor *actor, const ta_method *method, struct origin origin,
                   const void *arguments);

/* The same from outside a turn, for an actor that has room. A failure goes to the origin. */
void tai_actor_deliver(ta_ctx *cx, struct actor *actor, const ta_method *method,
                       struct origin origin, const void *arguments);

/* Stops every actor. Their stop hooks can start no others. */
void tai_actor_stop_all(ta_ctx *cx);

/* The reference; otherwise NULL, with ta_last_error set. */
struct reference *tai_reference_claim(ta_ctx *cx, ta_handle handle);

#endif
