/*
 * Promises: the duty to answer one call, and the origin to send the answer to. The promise of a
 * stream also has a sink: see stream/sink.h.
 *
 * - Answering releases the promise, so a call is answered once.
 * - When a caller in another process goes, its promises are canceled. They stay valid, and their
 *   answers are dropped.
 * - A promise that outlives the arrival of its call is *tracked*. Its origin can then find it, to
 *   cancel it or grant it credit.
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
    PROMISE_OCCUPIES = 1 << 6,  /* `actor`, which is serial and paused until the promise ends */
    PROMISE_CONTEXT = 1 << 7,   /* `context` */
    PROMISE_STEPS = 1 << 8,     /* `steps` */
    PROMISE_ABANDONED = 1 << 9, /* `abandoned` and `weight` */
    PROMISE_OUTLIVED = 1 << 10, /* `canceled_at`: the login under which the call came has ended */

    PROMISE_CANCELED = 1 << 11,
    PROMISE_RELAYS = 1 << 12,      /* no handler serves the call, so errors pass on unchanged */
    PROMISE_NOT_STARTED = 1 << 13, /* no handler has run yet, so the outcome is not counted */
    PROMISE_INDEXED = 1 << 14,     /* in the index of its pending replies */
    PROMISE_HANDED_OVER = 1 << 15, /* a topic or a stream writes to the sink, and will end it */

    PROMISE_COROUTINE = 1 << 16, /* `coroutine` is valid */
    PROMISE_TRACED = 1 << 17,    /* `depth` and `actor` are valid */
    PROMISE_HELD = 1 << 18,      /* a durable actor has ended it, and its outcome is held */
};

struct promise {
    struct slot slot;
    struct origin origin;
    const ta_method *method;
    unsigned flags;
    unsigned depth; /* see await/depth.h */

    uint64_t deadline;
    struct stream_sink *sink;
    struct owned owned;   /* owned by its actor after TA_LATER, or in an actor's watchers */
    struct list children; /* futures that share its deadline and its cancellation */
    struct timing timing;
    ta_handle actor; /* also valid while the call is queued, unless for its own ta_defer */
    struct list pending;
    struct call_context context; /* retained after TA_LATER */
    struct list steps;           /* futures whose steps serve it, but that are not its children */
    struct list abandoned;       /* see abandoned.h */
    size_t weight;
    uint64_t canceled_at;        /* when it is canceled, if it is still unanswered */
    struct coroutine *coroutine; /* the one that serves the call */
};

/* For a call that is not a stream. Returns NULL if memory runs out. */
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

/* For a handler that has returned TA_LATER. The actor now owns the promise, and it is tracked. */
void tai_promise_keep_open(ta_ctx *cx, struct promise *promise, struct actor *actor,
                           const struct call_context *context);

/* Retains this context, and releases any that the promise had. */
void tai_promise_set_context(ta_ctx *cx, struct promise *promise, struct call_context context);

/* Returns the promise that contains `owned`, or NULL if it belongs to something else. */
struct promise *tai_owned_promise(struct owned *owned);

void tai_promise_release_contents(ta_ctx *cx, struct promise *promise);

static ALWAYS_INLINE void promise_release(ta_ctx *cx, struct promise *promise)
{
    if (unlikely(promise->flags & ~(unsigned)PROMISE_DEADLINE))
        tai_promise_release_contents(cx, promise);
    slots_release(&future_loop(cx)->promises, &promise->slot);
}

/* If the origin wants no answer, the error is logged. */
int tai_origin_fail(ta_ctx *cx, struct origin origin, const ta_method *method,
                    const ta_error *error);
int tai_origin_reply(ta_ctx *cx, struct origin origin, const ta_method *method, const void *value);

/* These send the outcome to the origin, and release the promise. */
int tai_promise_answer(ta_ctx *cx, struct promise *promise, const void *value);
int tai_promise_fail(ta_ctx *cx, struct promise *promise, const ta_error *error);

/* Ends a promise that a handler or step has left open, according to the status that it returned. */
COLD void tai_promise_conclude(ta_ctx *cx, struct promise *promise, int status);

/* Fails a promise of any loop. The handle may be stale. */
int tai_promise_fail_anywhere(ta_ctx *cx, ta_handle handle, const ta_error *error);

/* Ends a promise for the running code, so a gated turn holds the outcome. `error` may be NULL. */
int tai_promise_end(ta_ctx *cx, ta_handle handle, const ta_error *error);

void tai_promise_fail_all(ta_ctx *cx, const ta_error *error);

/* Grants credit to a sink. A credit of 0 cancels the call. The handle may be stale. */
void tai_promise_signal(ta_ctx *cx, ta_handle handle, size_t credit);

/* Fails the caller at once, and cancels the promise. That stays valid until its holder ends it. */
void tai_promise_refuse(ta_ctx *cx, struct promise *promise, const ta_error *error);

/* Returns the reason why the caller no longer waits, or NULL if it still does. */
const ta_error *tai_promise_given_up(ta_ctx *cx, const struct promise *promise);

/* Sets ta_last_error, and returns its code. */
COLD int tai_promise_stale(ta_ctx *cx, ta_handle handle);

/* The error for a status that user code returned. That is ta_last_error, if its code matches. */
ta_error tai_error_of_status(const ta_ctx *cx, int status);

/* Fails the promises and cancels the streams among a call's arguments or a step's captures. */
void tai_promise_drop_fields(ta_ctx *cx, const ta_type *type, const void *values,
                             const ta_error *why);

#endif
