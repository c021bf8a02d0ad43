/*
 * Streams: the reader's end. Items wait here for one reader: a step, ta_next, or a sink.
 *
 * - A stream is the answer to a call. The call's future brings its outcome, and carries its credit
 *   and its cancellation back to the writer.
 * - Credit is granted when a quarter of the window has been read, and whenever the queue is empty.
 */
#ifndef ACTOR_STREAM_STREAM_H
#define ACTOR_STREAM_STREAM_H

#include "actor/future/step.h"
#include "actor/stream/publication.h"
#include "actor/stream/state.h"
#include "base/credit.h"

/* The item's value follows this head, unless the item is a publication. */
struct stream_item {
    struct record record;
    size_t cost;
    struct publication *publication; /* or NULL */
    bool is_held;                    /* the publication is held for a peer: see loop/shared.h */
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
    ta_handle future; /* the call's future; 0 once the call has ended */
    struct record_queue items;
    struct stream_uncopied *uncopied; /* NULL whenever `items` is empty */
    size_t shared_bytes;              /* the size of the held publications in `items` */
    struct credit credit;
    const ta_error *outcome; /* NULL until the stream has ended */
    bool is_canceled;        /* the remaining items will not be read */
    struct ticker ticker;

    struct actor *owner; /* or NULL */
    struct owned owned;
    struct task task;
    struct coroutine *opener; /* NULL once that has ended, or has given the stream away */
    struct list in_opener;

    const ta_step *step;
    void *self;
    void *captures;            /* a kept copy; NULL once the step must not run again */
    struct served_call served; /* the stream retains its context */
    ta_handle deferred_on;
    ta_handle next;
    ta_handle sink;
};

/* Returns the stream that a future belongs to, or NULL. `future` may be NULL. */
static inline struct stream *future_stream(const struct future *future)
{
    return future && (future->flags & FUTURE_STREAM) ? future->then.self : NULL;
}

/* Returns the stream that contains `owned`, or NULL if it belongs to something else. */
struct stream *tai_owned_stream(struct owned *owned);

/* Makes a stream that no call feeds. Returns NULL, with ta_last_error set, on failure. */
struct stream *tai_stream_new(ta_ctx *cx, const ta_type *type);

/*
 * Makes a call's stream, and sets the call's future and deadline. On failure, it sets ta_last_error
 * and returns NULL.
 */
struct stream *tai_stream_open(ta_ctx *cx, const ta_type *type, bool inherits,
                               struct outgoing_call *outgoing);

/* Makes an ended stream of these items, which no actor owns. Returns 0 on failure. */
ta_handle tai_stream_of_list(ta_ctx *cx, const ta_type *type, const void *items, size_t count);

/* Queues a copy, and returns its cost or an error. A `cost` of 0 means the size of the copy. */
ptrdiff_t tai_stream_put(ta_ctx *cx, struct stream *stream, const ta_type *type, const void *value,
                         size_t cost);

/* Like tai_stream_put, but the item refers to the publication instead of copying it. */
ptrdiff_t tai_stream_put_publication(ta_ctx *cx, struct stream *stream,
                                     struct publication *publication);

/*
 * These are for items from a peer, and set ta_last_error on failure. A list that the arena has just
 * adopted is copied a few items at a time, as they are read.
 */
int tai_stream_put_all(ta_ctx *cx, struct stream *stream, const void *items, size_t count);
int tai_stream_check_bytes(ta_ctx *cx);

/*
 * Call this outside a turn. It runs the step at once or queues a copy. A failure ends the stream.
 */
void tai_stream_arrive(ta_ctx *cx, struct stream *stream, const void *value, size_t cost);

static ALWAYS_INLINE bool stream_is_idle(const ta_ctx *cx, const struct stream *stream)
{
    return stream->captures && !stream->items.first &&
           !(stream->deferred_on | stream->is_canceled | cx->stopwatch.is_late) &&
           !actor_drops_steps(stream->owner);
}

COLD void tai_stream_step_failed(ta_ctx *cx, struct stream *stream, int status);

/* Begins a turn, which the caller must end. Returns false if the step has deferred the item. */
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

/* Records that the reader has taken items of this cost, and grants credit if that is due. */
void tai_stream_consume(ta_ctx *cx, struct stream *stream, size_t cost);

/* Queues an item that the step cannot take now. */
COLD void tai_stream_keep_deferred(ta_ctx *cx, struct stream *stream, const void *value,
                                   size_t cost);

/* Returns NULL, with ta_last_error set, if the stream is stale or already has a reader. */
struct stream *tai_stream_claim(ta_ctx *cx, ta_handle handle);
void tai_stream_give(ta_ctx *cx, struct stream *stream, struct actor *owner);

/* A future of ta_next is being released. If it was canceled, its item goes back to the stream. */
void tai_stream_release_next(ta_ctx *cx, struct future *future);

/* These return as ta_cancel, ta_defer and ta_forward do. */
int tai_stream_cancel(ta_ctx *cx, ta_handle handle);
int tai_stream_defer(ta_ctx *cx, ta_handle handle);
int tai_stream_forward(ta_ctx *cx, ta_handle sink, ta_handle handle);

static inline bool stream_has_reader(const ta_ctx *cx, const struct stream *stream)
{
    return stream->step || stream->sink || future_pending(cx, stream->next);
}

#endif
