/*
 * Sinks: the writer's end of a stream. A sink is part of the promise of the stream's call.
 *
 * - An item needs credit from the reader: see base/credit.h.
 * - If the caller cannot take a stream, the items are collected, and sent as one list at the end.
 */
#ifndef ACTOR_STREAM_SINK_H
#define ACTOR_STREAM_SINK_H

#include "actor/future/promise.h"
#include "actor/stream/state.h"
#include "base/credit.h"

struct collected_items {
    struct buffer items;
    struct record_queue copies; /* deep copies of the items that contain pointers */
    size_t bytes;
};

struct stream_sink {
    const ta_type *type;
    struct credit credit;
    size_t window; /* the credit when no item is in flight */
    size_t held;   /* at least what the items will cost that a durable actor holds back */
    struct list waiting;
    struct task waking;  /* wakes the waiting writers, a few at a time */
    struct task *pusher; /* the task of the topic or stream that writes; run at any change */
    bool is_subscribed;  /* the pusher is a topic's subscriber */
    bool collects;
    struct collected_items collected;
    size_t collected_bytes; /* this and `forwarded` are charged to the caller */
    size_t forwarded;
    size_t shared; /* the size of the publications that wait to be forwarded to it */

    /* These are set if a coroutine has made the sink with ta_stream_open. */
    ta_handle handle;
    struct list in_opener;
};

/* Whether held items have used up the credit. */
static inline bool sink_is_overbooked(const struct stream_sink *sink)
{
    return sink->held > 0 && (int64_t)sink->held >= sink->credit.balance;
}

/*
 * Opens a tracked promise, with a sink for a stream. Returns NULL, with ta_last_error set, on
 * failure.
 */
struct promise *tai_promise_open(ta_ctx *cx, const struct incoming_call *incoming);

/* Frees the sink of a promise that is being released. */
void tai_sink_free(ta_ctx *cx, struct promise *promise);

/* Charges a forwarded stream's waiting items to the caller of its sink, which may be stale. */
void tai_sink_count_forwarded(ta_ctx *cx, const struct stream *stream);

/* Returns NULL, with ta_last_error set, unless the handle names a sink of this loop. */
struct promise *tai_sink_find(ta_ctx *cx, ta_handle handle);

/* Makes `pusher` the sink's writer, if the item types match. Returns TA_LATER, or an error. */
int tai_sink_hand_over(ta_ctx *cx, ta_handle handle, const ta_type *type, struct task *pusher);

/* After any error except TA_EFULL, these have released the promise. */
int tai_sink_push(ta_ctx *cx, struct promise *promise, const void *value);
int tai_sink_publish(ta_ctx *cx, struct promise *promise, struct publication *publication);

/* Sends as much of the batch as it can in one write, which may be nothing. */
int tai_sink_publish_batch(ta_ctx *cx, struct promise *promise, struct topic_batch *batch);
int tai_sink_readiness(ta_ctx *cx, ta_handle handle, struct task *task);

int tai_sink_end(ta_ctx *cx, struct promise *promise);

/* Adds credit, and wakes the writers. A credit of 0 reports a cancel. */
void tai_sink_signal(ta_ctx *cx, struct promise *promise, size_t credit);

/* Fails the sink, unless the status is TA_EFULL. Returns the status for the writer. */
COLD int tai_sink_push_failed(ta_ctx *cx, struct promise *promise, int status);

#endif
