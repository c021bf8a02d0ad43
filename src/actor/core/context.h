/*
 * The call context: who made a call, and its metadata. It is fixed when the call arrives, and goes
 * with the call through mailboxes, loops, steps and tasks. The deadline and the cancellation differ
 * from call to call, so they are in the promise.
 *
 * - A context never changes, so the calls of one connection share one, on any thread.
 * - Whatever keeps a call past its turn retains its context.
 * - A guest's call gains the user name of the first login that came before it on its connection,
 *   once that login has been made. Any other call changes its name only by logging in itself.
 */
#ifndef ACTOR_CORE_CONTEXT_H
#define ACTOR_CORE_CONTEXT_H

#include "base/host.h"
#include "base/retry_tag.h"

#include <stdatomic.h>
#include <tellask/net.h>

/* A client that retries its asks to a durable kind. See durable/clients.h. */
struct durable_client {
    void (*free)(struct durable_client *client);
    unsigned kind;           /* the number of that kind */
    uint64_t first_serial;   /* of the call with the sequence number 1 */
    _Atomic int64_t settled; /* it will retry no call with a lower sequence number */
    atomic_bool is_replaced;
    atomic_bool has_completions;
    char id[CLIENT_ID_DIGITS + 1];
};

/* Shared by all calls of a connection, even after it has closed. Guarded by the runtime's lock. */
struct login_record {
    uint64_t session; /* the key of the connection's latest session, or 0 */
    uint64_t since;   /* the serial of the last call that logged in or out */

    struct durable_client *client; /* or NULL; the greeting sets it, so it needs no lock */
};

/* A snapshot of a peer. */
struct peer_identity {
    ta_peer peer;
    ta_handle caller;
    _Atomic(struct peer_identity *) login; /* for a guest: the user it logged in as, or NULL */
    uint64_t since;                        /* in such a login: the serial of its call */
    struct login_record *record;           /* in the connection's first identity */
    struct login_record own_record;
    bool has_own_upstream; /* the peer reaches targets only over an upstream that is its own */
    char texts[];
};

struct context {
    atomic_size_t references;
    struct peer_identity *identity; /* NULL for a call from this runtime */
    const char *metadata;
    uint32_t size;
    uint32_t own_size;    /* the size of the leading metadata that may be sent to a peer */
    bool is_relayed;      /* the caller relayed the call for another peer */
    struct context *base; /* retained: the context whose identity or metadata this shares */
};

/* All zeros means a call from this runtime without metadata. */
struct call_context {
    struct context *shared;

    /*
     * The call's position among the calls of its connection, from 1. It is 0 for a call that only
     * inherits the context. Such a call has no caller, and none of the metadata is its own.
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

void tai_context_free(struct context *context);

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

/* The bytes that a queue counts for a call's context. */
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

/* The caller's identity when the call arrived. NULL for a call from this runtime. */
static inline struct peer_identity *context_first_identity(struct call_context context)
{
    return context.shared && context.serial ? context.shared->identity : NULL;
}

/* The caller's identity, including a login that a guest made before this call. */
static inline const struct peer_identity *context_identity(struct call_context context)
{
    struct peer_identity *identity = context_first_identity(context);
    const struct peer_identity *login = identity ? atomic_load(&identity->login) : NULL;
    return login && context.serial >= login->since ? login : identity;
}

/* Returns NULL unless the call's caller retries by itself. */
static inline struct durable_client *context_client(struct call_context context)
{
    const struct peer_identity *identity = context_first_identity(context);
    return identity ? identity->record->client : NULL;
}

/* For a call that has such a client. */
static inline int64_t context_sequence(struct call_context context)
{
    return (int64_t)(context.serial - context_client(context)->first_serial) + 1;
}

/* Whether a call to a peer must be marked as relayed, because others share its connection. */
static inline bool context_relays(struct call_context context)
{
    const struct peer_identity *identity = context_first_identity(context);
    return identity && (!identity->has_own_upstream || context.shared->is_relayed);
}

/* The handle of the call's caller, which may be on any loop, or 0. */
static inline ta_handle context_caller(struct call_context context)
{
    const struct peer_identity *identity = context_first_identity(context);
    return identity ? identity->caller : 0;
}

/* The first context of the same connection. Each later context retains it. */
static inline struct context *context_first(struct context *context)
{
    if (!context || !context->identity)
        return context;
    return (struct context *)container_of(context->identity->record, struct peer_identity,
                                          own_record) -
           1;
}

/* These two return a retained context, or NULL if memory runs out. `base` may be NULL. */

/* Copies the peer, and shares the metadata and the login record of `base`. */
struct context *tai_context_for_peer(const ta_peer *peer, ta_handle caller, struct context *base);

/*
 * Copies the metadata, and shares the identity of `base`. `*recent` retains the last context that
 * was made, which is reused if it is equal.
 */
struct context *tai_context_for_metadata(struct span metadata, size_t own_size, bool is_relayed,
                                         struct context *base, struct context **recent);

/* The caller frees the result with ta_free. Returns NULL if memory runs out. */
struct peer_identity *tai_identity_new(const ta_peer *peer, ta_handle caller);

/* Records that the call has logged in. Takes ownership of `login`. */
void tai_context_note_login(struct call_context context, struct peer_identity *login);

#endif
