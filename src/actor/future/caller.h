/*
 * Callers: a peer in another process, as the promises of its calls see it. src/rpc implements them.
 *
 * - A caller is named by a handle, so a promise can outlive it.
 * - None of a caller's functions runs user code.
 */
#ifndef ACTOR_FUTURE_CALLER_H
#define ACTOR_FUTURE_CALLER_H

#include "actor/future/state.h"

/* On failure, the caller has been sent the error, and ta_last_error is set. */
typedef int caller_reply_fn(void *owner, uint64_t token, const ta_method *method,
                            const void *value);

/* A login, or a tie if `name` is NULL. */
struct login {
    const char *name;
    ta_handle actor; /* 0 for none */
    const ta_interface *interface;
    uint64_t serial; /* of the call that makes it */
    ta_handle call;  /* that call's promise on the caller's loop; or 0 */
    bool is_revoked; /* revoked in transit; guarded by the runtime's lock */
};

struct promise;
struct publication;
struct topic_batch;

struct caller_ops {
    void (*fail)(void *owner, uint64_t token, const ta_error *error);

    /* Reports that `count` of the caller's tells will never run. */
    void (*lose_tells)(void *owner, uint32_t count, const ta_error *why);

    /*
     * Sends a stream item and returns its cost. On failure it sends nothing, and returns an error.
     */
    ptrdiff_t (*item)(void *owner, uint64_t token, const ta_type *type, const void *value);

    /* Like `item`, for a published value. If `can_take` fails, it counts the loss and returns 0. */
    ptrdiff_t (*publication)(void *owner, uint64_t token, struct publication *publication);

    /*
     * Sends entries from the front of the batch while the credit lasts, and removes them from it.
     */
    ptrdiff_t (*batch)(void *owner, uint64_t token, struct topic_batch *batch, size_t credit);

    /* Whether the value can be encoded for this peer. If not, it is counted as undelivered. */
    bool (*can_take)(void *owner, struct publication *publication);

    /* These add the promise to the caller's pending replies, and remove it. */
    void (*track)(void *owner, struct promise *promise);
    void (*untrack)(void *owner, struct promise *promise);

    /* Whether the caller takes items now. If not, the task is queued when that may have changed. */
    bool (*has_room)(void *owner, struct task *task);

    /* The memory that is held for one of the caller's calls has changed from `before` to `now`. */
    void (*charge)(void *owner, size_t before, size_t now);

    /* On failure, ta_last_error is set. */
    int (*tie)(void *owner, const struct login *tie);
    int (*login)(void *owner, const struct login *login);

    /* A login that a handler made on another loop has been refused on this one. */
    void (*refuse_login)(void *owner, const struct login *login);
};

struct caller {
    struct slot slot;
    caller_reply_fn *reply;
    const struct caller_ops *ops;
    void *owner;
    const ta_peer *peer;     /* the peer's current identity */
    size_t window;           /* the initial credit of each stream */
    bool listening;          /* whether an answer could still reach the peer */
    bool gets_no_references; /* while a call with PROMISE_OUTLIVED is being answered */
};

#endif
