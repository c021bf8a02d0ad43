/*
 * Promises: the duty to answer one call, and the way back to whoever made it. A sink is a promise
 * with a flow.
 *
 * - Answering releases the promise, so a call is answered once.
 * - A caller in another process is named by a handle too. When it goes, its promises are canceled
 *   but stay valid, and their answers go nowhere.
 * - A promise that outlasts the arrival of its call is tracked: its origin can then find it, to
 *   cancel it or give it credit.
 */
#ifndef ACTOR_PROMISE_H
#define ACTOR_PROMISE_H

#include "actor/actor.h"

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
struct topic_run;

struct caller_ops {
    void (*fail)(void *owner, uint64_t token, const ta_error *error);

    /* So many of its tells will never run. */
    void (*lose_tells)(void *owner, uint32_t count, const ta_error *why);

    /* Gives what the item cost; or an error, with ta_last_error set and nothing sent. */
    ptrdiff_t (*item)(void *owner, uint64_t token, const ta_type *type, const void *value);

    /* The same for a published value. It gives 0, and has counted the loss, if `can_take` fails. */
    ptrdiff_t (*publication)(void *owner, uint64_t token, struct publication *publication);

    /* The same for any number from the front of the run, while credit lasts. They leave the run. */
    ptrdiff_t (*run)(void *owner, uint64_t token, struct topic_run *run, size_t credit);

    /* Whether the value can be written for this peer. If not, it is counted as undelivered. */
    bool (*can_take)(void *owner, struct publication *publication);

    /* The promise joins its pending replies, and leaves them. */
    void (*track)(void *owner, struct promise *promise);
    void (*untrack)(void *owner, struct promise *promise);

    /* Whether it takes items now. If not, the task is queued when it may. */
    bool (*has_room)(void *owner, struct task *task);

    /* What waits here for one of its calls has changed in size. */
    void (*bear)(void *owner, size_t before, size_t now);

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

/*
 * DEADLINE, FLOW, OWNED, HEIRS, TIMED, OCCUPIES, CONTEXT, STEPS, ABANDONED and OUTLIVED each mark
 * the matching field as valid.
 */
enum {
    PROMISE_DEADLINE = 1,
    PROMISE_FLOW = 2,
    PROMISE_OWNED = 4,
    PROMISE_HEIRS = 8,
    PROMISE_TIMED = 16,
    PROMISE_TRACKED = 32,
    PROMISE_CANCELED = 64,
    PROMISE_RELAYS = 128, /* no handler stands behind it, so it passes on any error as it is */
    PROMISE_UNRUN = 256,  /* no handler has had it, so its end is not its method's to count */
    PROMISE_OCCUPIES = 512,
    PROMISE_CONTEXT = 1024,
    PROMISE_INDEXED = 2048, /* among its pending replies */
    PROMISE_STEPS = 4096,
    PROMISE_ABANDONED = 8192,
    PROMISE_OUTLIVED = 16384, /* the login under which it came has ended */
};

struct promise {
    struct slot slot;
    struct origin origin;
    const ta_method *method;
    unsigned flags;

    uint64_t deadline;
    struct flow *flow;
    struct owned owned; /* by its actor, once the handler has put it off; or among watchers */
    struct list heirs;  /* futures that inherit from it */
    struct timing timing;
    ta_handle occupied; /* the serial actor that waits for its end */
    struct list pending;
    struct call_context context; /* held, once the handler has put it off */
    struct list steps;           /* futures whose steps serve it, but that are not its heirs */
    struct list abandoned;       /* see abandoned.h */
    size_t weight;
    uint64_t canceled_at; /* if it is still unanswered then */
};

/* Not for a stream. NULL if memory runs out. */
static ALWAYS_INLINE struct promise *promise_new(ta_ctx *cx, const ta_method *method,
                                                 struct origin origin, uint64_t deadline)
{
    struct promise *promise = slots_take(&cx->promises);
    if (likely(promise)) {
        promise->origin = origin;
        promise->method = method;
        promise->deadline = deadline;
        promise->flags = deadline ? PROMISE_DEADLINE : 0;
    }
    return promise;
}

/* For any call, and tracked. NULL, with ta_last_error set, if memory runs out. */
struct promise *tai_promise_open(ta_ctx *cx, const struct delivery *delivery);

void tai_promise_track(ta_ctx *cx, struct promise *promise);

/* Its handler has returned TA_LATER. */
void tai_promise_put_off(ta_ctx *cx, struct promise *promise, struct actor *actor,
                         const struct call_context *context);

/* Holds this context in place of any other. */
void tai_promise_set_context(ta_ctx *cx, struct promise *promise, struct call_context context);

/* The same for a serial actor, which then takes no call until the promise has ended. */
void tai_promise_occupy(ta_ctx *cx, struct promise *promise, struct actor *actor);

/* The promise that this is part of; NULL if it is something else. */
struct promise *tai_owned_promise(struct owned *owned);

void tai_promise_tidy(ta_ctx *cx, struct promise *promise);

static ALWAYS_INLINE void promise_release(ta_ctx *cx, struct promise *promise)
{
    if (unlikely(promise->flags & ~(unsigned)PROMISE_DEADLINE))
        tai_promise_tidy(cx, promise);
    slots_release(&cx->promises, &promise->slot);
}

/* Where no answer is wanted, the error is logged. */
int tai_origin_fail(ta_ctx *cx, struct origin origin, const ta_method *method,
                    const ta_error *error);
int tai_origin_reply(ta_ctx *cx, struct origin origin, const ta_method *method, const void *value);

/* These end it. */
int tai_promise_answer(ta_ctx *cx, struct promise *promise, const void *value);
int tai_promise_fail(ta_ctx *cx, struct promise *promise, const ta_error *error);

/* For one that a handler or step has left open, with the status that it returned. */
COLD void tai_promise_conclude(ta_ctx *cx, struct promise *promise, int status);

/* For one of any loop, which may be stale. */
int tai_promise_fail_anywhere(ta_ctx *cx, ta_handle handle, const ta_error *error);
void tai_promise_fail_all(ta_ctx *cx, const ta_error *error);

/* Gives a sink this much credit; or, for 0, cancels the call. The promise may be stale. */
void tai_promise_signal(ta_ctx *cx, ta_handle handle, size_t credit);

/* Why its caller no longer waits; NULL if it does. */
const ta_error *tai_promise_given_up(ta_ctx *cx, const struct promise *promise);

/* Sets ta_last_error. */
COLD int tai_promise_stale(ta_ctx *cx, ta_handle handle);

/* The error behind a code that users' code returned: the last one, if that has the code. */
ta_error tai_error_of_status(const ta_ctx *cx, int status);

/* The caller of the turn's call, or 0. It fails in a turn that serves no call at all. */
int tai_turn_need_caller(ta_ctx *cx, ta_handle *caller);

/* Marks the logins under this name that have yet to reach their callers' loops. */
void tai_petitions_revoke(ta_ctx *cx, const char *name);

/* For a relayed call that would touch its connection's session. */
COLD int tai_refuse_relayed(struct error *error);

#endif
