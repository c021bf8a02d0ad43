/*
 * The call context: who made a call, and its metadata. It is fixed when the call arrives, and goes
 * with it through mailboxes, loops, steps and tasks. The deadline and the cancel differ from call
 * to call, and so are in its promise.
 *
 * - A context never changes, so the calls of one connection share one, on any thread.
 * - Whatever keeps a call past its turn holds a reference to its context.
 * - A guest's call has the name of the first login that came before it on its connection, once
 *   that login has been made. No other call ever changes its name, but by logging in itself.
 */
#ifndef ACTOR_CORE_CONTEXT_H
#define ACTOR_CORE_CONTEXT_H

#include "base/host.h"

#include <stdatomic.h>
#include <tellask/net.h>

/* What all the calls of a connection share, even after it has gone. Under the runtime's lock. */
struct login_record {
    const void *session; /* the key of its latest; or NULL */
    uint64_t since;      /* the serial of the last call that has logged in or out */
};

/* A peer as it was at one moment. */
struct peer_identity {
    ta_peer peer;
    ta_handle caller;
    _Atomic(struct peer_identity *) login; /* for a guest: who it became; or NULL */
    uint64_t since;                        /* of such a login: the serial of its call */
    struct login_record *record;           /* that of its connection's first identity */
    struct login_record own_record;
    bool has_own_upstream; /* whatever it can reach lies behind a connection that is its alone */
    char texts[];
};

struct context {
    atomic_size_t references;
    struct peer_identity *identity; /* NULL for a call from this runtime */
    const char *metadata;
    uint32_t size;
    uint32_t own_size; /* the leading part of the metadata, which a peer may be sent */
    bool is_relayed;   /* the caller has passed it on for another, over a connection of its own */
    struct context *base; /* held, for the identity or the metadata that is its; or NULL */
};

/* All zeros is a call from this runtime without metadata. */
struct call_context {
    struct context *shared;

    /*
     * The call's place among those of its connection, from 1. A call that only inherits the context
     * has 0: it has no caller, and none of the metadata is its own.
     */
    uint64_t serial;
};

/* A loop's last contexts with metadata. The next call often has the same, and shares one. */
struct recent_contexts {
    struct context *sent;
    struct context *received;
};

static inline struct context *context_retain(struct context *context)
{
    if (context)
        atomic_fetch_add_explicit(&context->references, 1, memory_order_relaxed);
    return context;
}

SHARED void tai_context_free(struct context *context);

static inline void context_release(struct context *context)
{
    if (context && atomic_fetch_sub_explicit(&context->references, 1, memory_order_acq_rel) == 1)
        tai_context_free(context);
}

static inline struct call_context call_context_retain(struct call_context context)
{
    context_retain(context.shared);
    return context;
}

/* What a queue counts for a call besides its arguments. */
static inline size_t context_weight(const struct context *context)
{
    return context ? context->size : 0;
}

static inline struct span context_metadata(const struct context *context)
{
    return context ? (struct span){context->metadata, context->size} : (struct span){0};
}

static inline struct span context_metadata_to_send(struct call_context context)
{
    return !context.shared || !context.serial
               ? (struct span){0}
               : (struct span){context.shared->metadata, context.shared->own_size};
}

/* As the call arrived; NULL for one from this runtime. */
static inline struct peer_identity *context_first_identity(struct call_context context)
{
    return context.shared && context.serial ? context.shared->identity : NULL;
}

/* The same, but for a guest who has logged in. */
static inline const struct peer_identity *context_identity(struct call_context context)
{
    struct peer_identity *identity = context_first_identity(context);
    const struct peer_identity *login = identity ? atomic_load(&identity->login) : NULL;
    return login && context.serial >= login->since ? login : identity;
}

/* For a call that goes to a peer: whether the connection is not that of whoever first made it. */
static inline bool context_relays(struct call_context context)
{
    const struct peer_identity *identity = context_first_identity(context);
    return identity && (!identity->has_own_upstream || context.shared->is_relayed);
}

/* The handle of its caller, of any loop; or 0. */
static inline ta_handle context_caller(struct call_context context)
{
    const struct peer_identity *identity = context_first_identity(context);
    return identity ? identity->caller : 0;
}

/* Of a connection's context: the first that it had, which each later one holds. */
static inline struct context *context_first(struct context *context)
{
    if (!context || !context->identity)
        return context;
    return (struct context *)container_of(context->identity->record, struct peer_identity,
                                          own_record) -
           1;
}

/* These two give a reference, or NULL if memory runs out. `base` may be NULL. */

/* A copy of the peer, with the metadata and the record of `base`. */
struct context *tai_context_for_peer(const ta_peer *peer, ta_handle caller, struct context *base);

/*
 * A copy of the metadata, with the identity of `base`. `*recent` holds the last one made, which
 * serves again if it is equal.
 */
struct context *tai_context_for_metadata(struct span metadata, size_t own_size, bool is_relayed,
                                         struct context *base, struct context **recent);

/* From ta_alloc; NULL if memory runs out. */
struct peer_identity *tai_identity_new(const ta_peer *peer, ta_handle caller);

/* The call has logged in as `login`, which this takes. */
void tai_context_note_login(struct call_context context, struct peer_identity *login);

#endif
