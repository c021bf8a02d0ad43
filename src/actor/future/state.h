/*
 * What this folder keeps for each loop, and how it calls the folders above it.
 */
#ifndef ACTOR_FUTURE_STATE_H
#define ACTOR_FUTURE_STATE_H

#include "actor/core/actor.h"
#include "actor/core/call.h"
#include "actor/core/turn.h"
#include "actor/future/deadlines.h"
#include "actor/future/pending.h"

struct caller;
struct future;
struct promise;

/* Work that no caller is charged for: see abandoned.h and background.h. */
struct uncharged {
    struct list members; /* the oldest first */
    size_t bytes;
    struct task trimming;
};

/* A call that involves no stream and no serial actor reaches none of these. */
struct future_hooks {
    /* For a promise with PROMISE_SINK. See the functions of the same names in stream/sink.h. */
    void (*sink_signal)(ta_ctx *cx, struct promise *promise, size_t credit);
    int (*sink_end)(ta_ctx *cx, struct promise *promise);
    void (*sink_free)(ta_ctx *cx, struct promise *promise);

    /* Sends a subscribed sink what its topic has published. It may end the sink. */
    void (*sink_catch_up)(ta_ctx *cx, ta_handle sink);

    /* A stream was an argument of a call that will never run. */
    void (*stream_drop)(ta_ctx *cx, ta_handle stream);

    /* A future with FUTURE_FROM_STREAM is being released. */
    void (*stream_release_next)(ta_ctx *cx, struct future *future);

    /* A promise with PROMISE_OCCUPIES is being released. */
    void (*actor_vacate)(ta_ctx *cx, const struct promise *promise);
};

struct future_loop {
    struct core_loop core;
    struct slots futures;
    struct slots promises;
    struct slots callers;
    struct deadline_queue deadlines[DEADLINE_QUEUES];
    struct pending_replies cross_loop_replies; /* to the futures of other loops */
    struct uncharged abandoned;                /* promises */
    struct uncharged background;               /* futures */
    const struct future_hooks *hooks;
};

static ALWAYS_INLINE struct future_loop *future_loop(const ta_ctx *cx)
{
    return (struct future_loop *)cx;
}

/*
 * These return NULL if the handle is stale or of another loop. The `_again` forms are quicker if
 * the handle is the one that was last made or found.
 */

static ALWAYS_INLINE struct future *future_find(const ta_ctx *cx, ta_handle handle)
{
    return slots_find(&future_loop(cx)->futures, handle);
}

static ALWAYS_INLINE struct future *future_find_again(ta_ctx *cx, ta_handle handle)
{
    return slots_find_again(&future_loop(cx)->futures, handle);
}

static ALWAYS_INLINE struct promise *promise_find(const ta_ctx *cx, ta_handle handle)
{
    return slots_find(&future_loop(cx)->promises, handle);
}

static ALWAYS_INLINE struct promise *promise_find_again(ta_ctx *cx, ta_handle handle)
{
    return slots_find_again(&future_loop(cx)->promises, handle);
}

static ALWAYS_INLINE struct caller *caller_find(const ta_ctx *cx, ta_handle handle)
{
    return slots_find(&future_loop(cx)->callers, handle);
}

static ALWAYS_INLINE struct caller *caller_find_again(ta_ctx *cx, ta_handle handle)
{
    return slots_find_again(&future_loop(cx)->callers, handle);
}

#endif
