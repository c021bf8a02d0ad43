/*
 * Streams and topics. A stream carries values one after another, only as fast as its reader takes
 * them. A topic sends each value to many streams.
 *
 * The reader holds a ta_stream(T), and the writer holds a ta_sink(T). You get a stream by calling a
 * TA_STREAM method, as an argument, or from ta_stream_open.
 *
 * You may store both ends. Each end belongs to its loop and its actor. A stream that you pass as an
 * argument goes to the callee.
 *
 * Some functions of other headers work on streams too. ta_cancel ends a stream early from the
 * reader's side. ta_fail and ta_reject end a sink with an error. ta_forward sends a stream's items
 * to a sink.
 *
 * Call each function on the thread of its `cx`. A failure also sets ta_last_error.
 */
#ifndef TELLASK_STREAM_H
#define TELLASK_STREAM_H

#include <tellask/declare.h>

#ifndef __clang__
#pragma GCC system_header
#endif

/* Reading. */

/*
 * ta_future(T) ta_next(ta_ctx *cx, ta_stream(T) stream);
 *
 * Returns a future of the stream's next item. Give it to ta_wait, ta_await or ta_then. Ask for only
 * one item at a time.
 *
 * After the last item, the future fails with TA_END or with the stream's error, and the stream is
 * stale. If the future is canceled, or loses a ta_race, the stream keeps the item.
 */
#define ta_next(cx, stream) \
    TA_WRAPPED_(__typeof__((stream).must_be_a_stream_), ta_raw_next(cx, (stream).id))

/*
 * int ta_each(self, ta_ctx *cx, ta_stream(T) stream, step, captures...);
 *
 * Runs a TA_STEP once for each item of the stream. Then it runs the step one last time with an
 * `error`, whose code is TA_END if the stream ended well. `self`, the captures and the return value
 * are as for ta_then.
 *
 * Captured promises stay open between items. They fail for want of an answer only after the last
 * run. But if the step returns an error for an item, the stream is canceled, and the captured
 * promises fail.
 */
#define ta_each(self, cx, stream, ...)                                                             \
    TA_CONTINUE_(ta_each_, "ta_each", "the stream " #stream, self, cx, (stream).must_be_a_stream_, \
                 TA_FIRST_(__VA_ARGS__), __VA_ARGS__)

/* Writing. */

/*
 * ta_stream(T) ta_stream_open(ta_ctx *cx, T, ta_sink(T) *sink);
 *
 * Creates a stream that you can pass as an argument. Returns the reading end, and stores the
 * writing end in `*sink`. If memory runs out, both are zero.
 */
#define ta_stream_open(cx, T, sink)                                                  \
    TA_WRAPPED_(ta_stream(T),                                                        \
                ta_raw_stream_open(cx, ta_typeof(T),                                 \
                                   (ta_handle *)TA_CHECKED_(ta_sink(T) *, sink,      \
                                                            "ta_stream_open: " #sink \
                                                            " must point to a ta_sink(" #T ")")))

/*
 * int ta_push(ta_ctx *cx, T, ta_sink(T) sink, T value);
 *
 * Sends a copy of the value to the stream's reader. Returns TA_OK or an error:
 *
 * - TA_EFULL: the reader is behind, and nothing was sent. Wait for ta_ready and try again.
 * - TA_ECANCELED: the reader has gone, and the stream is over.
 * - Any other error: the stream is over, and the reader gets the error too.
 *
 * In a function that may await, ta_push waits for room instead of returning TA_EFULL.
 */
#define ta_push(cx, T, sink, ...)                                                         \
    TA_SEND_(push, "ta_push", #sink " is not a ta_sink(" #T ")", ta_sink(T), cx, T, sink, \
             __VA_ARGS__)

/*
 * int ta_end(ta_ctx *cx, sink);
 *
 * Ends a sink or a topic. Readers first get all values that were sent, and then TA_END. Returns
 * TA_OK or an error. It fails if the handle is stale, if the sink's reader has gone, or if the
 * stream's deadline has passed.
 */
#define ta_end(cx, sink) ta_raw_end(cx, (sink).must_be_a_sink_or_topic_)

/* Topics. */

/* What a topic does for a subscriber that does not keep up. */
typedef enum ta_when_slow {
    /* The subscriber skips values. When it has taken one value, it gets the newest. */
    TA_SLOW_LATEST,

    /* Values wait in the backlog. If the backlog overflows, the subscriber gets TA_ELIMIT. */
    TA_SLOW_FAILS,

    /* Values wait in the backlog. While the backlog is full, ta_publish returns TA_EFULL. */
    TA_SLOW_BLOCKS
} ta_when_slow;

/*
 * ta_topic(T) ta_topic_open(ta_ctx *cx, T, ta_when_slow when_slow, size_t backlog);
 *
 * Creates a topic and returns it. If memory runs out, the topic's `id` is zero. The topic lasts
 * until you end it. If an actor opened it, it also ends when that actor stops.
 *
 * `backlog` is the number of values that are kept for a subscriber whose stream is full. All
 * subscribers share one copy of those values.
 */
#define ta_topic_open(cx, T, when_slow, backlog) \
    TA_WRAPPED_(ta_topic(T), ta_raw_topic_open(cx, ta_typeof(T), (int)(when_slow), backlog))

/*
 * int ta_subscribe(ta_ctx *cx, ta_topic(T) topic, ta_sink(T) sink);
 *
 * Subscribes a sink to a topic. The sink gets each value that is published from now on, after the
 * values that you pushed to it before. Returns TA_LATER, for a handler to return, or an error.
 *
 * ta_end of the sink unsubscribes it. ta_canceled of the sink tells you when its reader has gone.
 */
#define ta_subscribe(cx, topic, sink)                                      \
    ta_raw_subscribe(cx, (topic).id,                                       \
                     TA_ID_OF_(__typeof__((topic).must_be_a_topic_), sink, \
                               "ta_subscribe: " #sink " is not a sink for the type of " #topic))

/*
 * int ta_publish(ta_ctx *cx, T, ta_topic(T) topic, T value);
 *
 * Sends a value to all subscribers of the topic, who share one copy of it. Returns TA_OK or an
 * error. After an error, no subscriber gets the value.
 *
 * A TA_SLOW_BLOCKS topic returns TA_EFULL while its backlog is full. In a function that may await,
 * ta_publish waits for room instead.
 */
#define ta_publish(cx, T, topic, ...)                                                    \
    TA_SEND_(push, "ta_publish", #topic " is not a ta_topic(" #T ")", ta_sink(T), cx, T, \
             (topic).must_be_a_topic_, __VA_ARGS__)

#endif
