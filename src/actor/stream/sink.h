/*
 * Sinks: the promise of a stream, and the credit that its reader has given.
 *
 * - An item needs a positive balance, and may overdraw it.
 * - For a caller that cannot take a stream, the items are gathered, and sent as one list at the
 * end.
 */
#ifndef ACTOR_STREAM_SINK_H
#define ACTOR_STREAM_SINK_H

#include "actor/future/promise.h"
#include "actor/stream/state.h"
#include "base/credit.h"

struct collected_items {
    struct buffer items;
    struct record_queue copies; /* of those that point to more */
    size_t bytes;
};

struct stream_sink {
    const ta_type *type;
    struct credit credit;
    size_t window; /* the credit when nothing is under way */
    struct list waiting;
    struct task waking;  /* of those, a few at a time, for as long as there is credit */
    struct task *pusher; /* of a topic or a forward: it is run at any change */
    bool is_subscribed;  /* the pusher is a topic's */
    bool collects;
    struct collected_items collected;
    size_t collected_bytes; /* these two are counted against the caller */
    size_t forwarded;
    size_t shared; /* the size of the publications that wait to be forwarded to it */
};

/* For any call, and tracked. NULL, with ta_last_error set, if memory runs out. */
struct promise *tai_promise_open(ta_ctx *cx, const struct incoming_call *incoming);

/* Frees the sink of a promise that is being released. */
void tai_sink_free(ta_ctx *cx, struct promise *promise);

/* Counts what waits in a stream against the sink that it is forwarded to, which may be stale. */
struct stream;
void tai_sink_count_forwarded(ta_ctx *cx, const struct stream *stream);

/* NULL, with ta_last_error set, if it is no sink of this loop. */
struct promise *tai_sink_find(ta_ctx *cx, ta_handle handle);

/* Gives it to a pusher, if it is of this type. Returns TA_LATER, or an error. */
int tai_sink_hand_over(ta_ctx *cx, ta_handle handle, const ta_type *type, struct task *pusher);

/* After any error but TA_EFULL, these have released the promise. */
int tai_sink_push(ta_ctx *cx, struct promise *promise, const void *value);
int tai_sink_publish(ta_ctx *cx, struct promise *promise, struct publication *publication);

/* Sends what it can of the run in one go, which may be nothing. */
int tai_sink_publish_batch(ta_ctx *cx, struct promise *promise, struct topic_batch *batch);
int tai_sink_readiness(ta_ctx *cx, ta_handle handle, struct task *task);

int tai_sink_end(ta_ctx *cx, struct promise *promise);

/* Credit has come; or, for 0, a cancel. */
void tai_sink_signal(ta_ctx *cx, struct promise *promise, size_t credit);

/* Fails the sink, unless the status is TA_EFULL. Returns the status for the writer. */
COLD int tai_sink_push_failed(ta_ctx *cx, struct promise *promise, int status);

#endif
