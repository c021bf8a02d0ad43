/*
 * Callers: a peer in another process, as the promises of its calls see it. src/rpc implements them.
 *
 * - A caller is named by a handle, so a promise can outlive it.
 * - None of a caller's functions runs user code.
 */
#ifndef ACTOR_FUTURE_CALLER_H
#define ACTOR_FUTURE_CALLER_H

#include "actor/future/state.h"

/* On failure the caller has been given the error, and ta_last_error is set. */
typedef int caller_reply_fn(void *owner, uint64_t token, const ta_method *method,
                            const void *value);

/* Of a tie too, which has no name. */
struct login {
    const char *name;
    ta_handle actor; /* 0 for none */
    const ta_interface *interface;
    uint64_t serial; /* of the call that makes it */
    ta_handle call;  /* that call's promise on the caller's loop; or 0 */
    bool is_revoked; /* while it was on its way there; under the runtime's lock */
};

struct promise;
struct publication;
struct topic_batch;

struct caller_ops {
    void (*fail)(void *owner, uint64_t token, const ta_error *error);

    /* So many of its tells will never run. */
    void (*lose_tells)(void *owner, uint32_t count, const ta_error *why);

    /* Gives what the item cost; or an error, with ta_last_error set and nothing sent. */
    ptrdiff_t (*item)(void *owner, uint64_t token, const ta_type *type, const void *value);

    /* The same for a published value. It gives 0, and has counted the loss, if `can_take` fails. */
    ptrdiff_t (*publication)(void *owner, uint64_t token, struct publication *publication);

    /* The same for any number from the front of the run, while credit lasts. They leave the run. */
    ptrdiff_t (*batch)(void *owner, uint64_t token, struct topic_batch *batch, size_t credit);

    /* Whether the value can be written for this peer. If not, it is counted as undelivered. */
    bool (*can_take)(void *owner, struct publication *publication);

    /* The promise joins its pending replies, and leaves them. */
    void (*track)(void *owner, struct promise *promise);
    void (*untrack)(void *owner, struct promise *promise);

    /* Whether it takes items now. If not, the task is queued when it may. */
    bool (*has_room)(void *owner, struct task *task);

    /* What waits here for one of its calls has changed in size. */
    void (*charge)(void *owner, size_t before, size_t now);

    /* On failure, ta_last_error is set. */
    int (*tie)(void *owner, const struct login *tie);
    int (*login)(void *owner, const struct login *login);

    /* A login that was made on another loop has been refused here. */
    void (*refuse_login)(void *owner, const struct login *login);
};

/* None of its functions runs users' code. */
struct caller {
    struct slot slot;
    caller_reply_fn *reply;
    const struct caller_ops *ops;
    void *owner;
    const ta_peer *peer;     /* as it is now */
    size_t window;           /* a stream's first credit */
    bool listening;          /* whether an answer could still reach it */
    bool gets_no_references; /* while a call with PROMISE_OUTLIVED is being answered */
};

#endif
