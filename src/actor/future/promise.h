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
#ifndef ACTOR_FUTURE_PROMISE_H
#define ACTOR_FUTURE_PROMISE_H

#include "actor/future/caller.h"

enum {
    /* Each of these marks a field as valid. */
    PROMISE_DEADLINE = 1 << 0,  /* `deadline` */
    PROMISE_SINK = 1 << 1,      /* `sink` */
    PROMISE_OWNED = 1 << 2,     /* `owned` */
    PROMISE_CHILDREN = 1 << 3,  /* `children` */
    PROMISE_TIMED = 1 << 4,     /* `timing` */
    PROMISE_TRACKED = 1 << 5,   /* `pending` */
    PROMISE_OCCUPIES = 1 << 6,  /* `occupied` */
    PROMISE_CONTEXT = 1 << 7,   /* `context` */
    PROMISE_STEPS = 1 << 8,     /* `steps` */
    PROMISE_ABANDONED = 1 << 9, /* `abandoned` and `weight` */
    PROMISE_OUTLIVED = 1 << 10, /* `canceled_at`: the login under which the call came has ended */

    PROMISE_CANCELED = 1 << 11,
    PROMISE_RELAYS = 1 << 12,      /* no handler serves the call, so errors pass on unchanged */
    PROMISE_NOT_STARTED = 1 << 13, /* no handler has run yet, so the outcome is not counted */
    PROMISE_INDEXED = 1 << 14,     /* in the index of its pending replies */
    PROMISE_HANDED_OVER = 1 << 15, /* a topic or a stream writes to the sink, and will end it */
};

struct promise {
    struct slot slot;
    struct origin origin;
    const ta_method *method;
    unsigned flags;

    uint64_t deadline;
    struct stream_sink *sink;
    struct owned owned;   /* by its actor, once the handler has put it off; or among watchers */
    struct list children; /* futures that inherit from it */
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
    struct promise *promise = slots_take(&future_loop(cx)->promises);
    if (likely(promise)) {
        promise->origin = origin;
        promise->method = method;
        promise->deadline = deadline;
        promise->flags = deadline ? PROMISE_DEADLINE : 0;
    }
    return promise;
}

void tai_promise_track(ta_ctx *cx, struct promise *promise);

/* Its handler has returned TA_LATER. */
void tai_promise_keep_open(ta_ctx *cx, struct promise *promise, struct actor *actor,
                           const struct call_context *context);

/* Holds this context in place of any other. */
void tai_promise_set_context(ta_ctx *cx, struct promise *promise, struct call_context context);

/* The promise that this is part of; NULL if it is something else. */
struct promise *tai_owned_promise(struct owned *owned);

void tai_promise_release_contents(ta_ctx *cx, struct promise *promise);

static ALWAYS_INLINE void promise_release(ta_ctx *cx, struct promise *promise)
{
    if (unlikely(promise->flags & ~(unsigned)PROMISE_DEADLINE))
        tai_promise_release_contents(cx, promise);
    slots_release(&future_loop(cx)->promises, &promise->slot);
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

/* The same for the promises and streams among a call's arguments or a step's captures. */
void tai_promise_drop_fields(ta_ctx *cx, const ta_type *bundle, const void *values,
                             const ta_error *why);

#endif
