/*
 * Streams: the reader's end. Items wait here for one reader: a step, ta_next, or a sink.
 *
 * - A stream is the answer to a call. The call's future brings its outcome, and carries its credit
 *   and its cancel back.
 * - One that is passed as an argument stays where it is. A callee elsewhere calls rpc.read on it.
 * - Credit goes back when a quarter has gathered, and whenever the reader has caught up.
 */
#ifndef ACTOR_STREAM_STREAM_H
#define ACTOR_STREAM_STREAM_H

#include "actor/future/step.h"
#include "actor/stream/publication.h"
#include "actor/stream/state.h"
#include "base/credit.h"

/* Its value follows it, unless it is a published one. */
struct stream_item {
    struct record record;
    size_t cost;
    struct publication *publication; /* or NULL */
    bool is_held;                    /* that is held for a peer, and not just referred to */
};

/* The items of a large list that have yet to be copied into a stream. */
struct stream_uncopied {
    struct adopted *memory;
    const char *next;
    size_t count;
};

struct ticker {
    struct timer timer;
    uint64_t began;
    uint64_t period;
};

struct stream {
    struct slot slot;
    const ta_type *type;
    ta_handle future; /* 0 once it has ended */
    struct record_queue items;
    struct stream_uncopied *uncopied; /* NULL whenever `items` is empty */
    size_t shared_bytes;              /* of the publications that are held among them */
    struct credit credit;
    const ta_error *outcome; /* NULL until it has ended */
    bool is_canceled;        /* the items are not to be read */
    struct ticker ticker;

    struct actor *owner; /* or NULL */
    struct owned owned;
    struct task task;

    const ta_step *step;
    void *self;
    void *captures;            /* kept; NULL once the step is to run no more */
    struct served_call served; /* it holds the context */
    ta_handle deferred_on;
    ta_handle next;
    ta_handle sink;
};

/* The stream of a future, which may be NULL; or NULL. */
static inline struct stream *future_stream(const struct future *future)
{
    return future && (future->flags & FUTURE_STREAM) ? future->then.self : NULL;
}

/* Makes a stream that no call feeds. Returns NULL, with ta_last_error set, on failure. */
struct stream *tai_stream_new(ta_ctx *cx, const ta_type *type);

/* For a call, whose future and deadline it sets. NULL, with ta_last_error set, on failure. */
struct stream *tai_stream_open(ta_ctx *cx, const ta_type *type, bool inherits,
                               struct outgoing_call *outgoing);

/* One that has these items and has ended, and that no actor owns; 0 on failure. */
ta_handle tai_stream_of_list(ta_ctx *cx, const ta_type *type, const void *items, size_t count);

/* Adds a copy. Gives the cost, which if 0 is taken to be the copy's size; or an error. */
ptrdiff_t tai_stream_put(ta_ctx *cx, struct stream *stream, const ta_type *type, const void *value,
                         size_t cost);

/* The same without a copy. */
ptrdiff_t tai_stream_put_publication(ta_ctx *cx, struct stream *stream,
                                     struct publication *publication);

/*
 * For what comes from a peer. These set ta_last_error on failure. Items that the loop's arena has
 * just adopted are copied a few at a time, as they are read.
 */
int tai_stream_put_all(ta_ctx *cx, struct stream *stream, const void *items, size_t count);
int tai_stream_check_bytes(ta_ctx *cx);

/* Outside a turn: runs the step at once, or else adds a copy. A failure ends the stream. */
void tai_stream_arrive(ta_ctx *cx, struct stream *stream, const void *value, size_t cost);

static ALWAYS_INLINE bool stream_is_idle(const ta_ctx *cx, const struct stream *stream)
{
    return stream->captures && !stream->items.first &&
           !(stream->deferred_on | stream->is_canceled | cx->stopwatch.is_late) &&
           !actor_drops_steps(stream->owner);
}

COLD void tai_stream_step_failed(ta_ctx *cx, struct stream *stream, int status);

/* Begins a turn, which the caller ends. False if the step has deferred. */
static ALWAYS_INLINE bool stream_run_step(ta_ctx *cx, struct stream *stream, const void *value)
{
    turn_begin(cx, stream->owner, TURN_ITEM, "", stream->step->name);
    turn_of(cx)->call = stream->served.call;
    turn_of(cx)->context = stream->served.context;
    turn_of(cx)->stream = stream->slot.handle;
    int status = stream->step->run(stream->self, cx, NULL, value, stream->captures);
    if (unlikely(status < 0))
        tai_stream_step_failed(cx, stream, status);
    return likely(!stream->deferred_on);
}

/* The reader has taken items of this cost. */
void tai_stream_consume(ta_ctx *cx, struct stream *stream, size_t cost);

/* Keeps an item that a step has just deferred. */
COLD void tai_stream_keep_deferred(ta_ctx *cx, struct stream *stream, const void *value,
                                   size_t cost);

/* NULL, with ta_last_error set, if it is stale or has a reader. */
struct stream *tai_stream_claim(ta_ctx *cx, ta_handle handle);
void tai_stream_give(ta_ctx *cx, struct stream *stream, struct actor *owner);

/* A future of ta_next goes. If it was canceled, the stream keeps what it had given it. */
void tai_stream_release_next(ta_ctx *cx, struct future *future);

/* These return as the public functions do. */
int tai_stream_cancel(ta_ctx *cx, ta_handle handle);
int tai_stream_defer(ta_ctx *cx, ta_handle handle);
int tai_stream_forward(ta_ctx *cx, ta_handle sink, ta_handle handle);

static inline bool stream_has_reader(const ta_ctx *cx, const struct stream *stream)
{
    return stream->step || stream->sink || future_pending(cx, stream->next);
}

#endif
