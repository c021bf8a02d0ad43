/*
 * Streams: values that come one after another, as fast as their reader takes them.
 *
 * A stream is the result of a TA_STREAM, an argument, or made here. Its reader has the ta_stream(T)
 * and its writer the ta_sink(T). Both may be stored, and belong to their loop and their actor; a
 * stream that is passed as an argument goes to the callee. ta_cancel ends a stream early, ta_fail
 * and ta_reject end a sink with an error, and ta_forward joins the two.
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
 * The next item; one at a time. After the last, it fails with TA_END or the stream's error, and
 * the stream is stale. If this future is canceled, or loses a ta_race, the stream keeps the item.
 */
#define ta_next(cx, stream) \
    TA_WRAPPED_(__typeof__((stream).must_be_a_stream_), ta_raw_next(cx, (stream).id))

/*
 * int ta_each(self, ta_ctx *cx, ta_stream(T) stream, step, captures...);
 *
 * Runs the TA_STEP for each item, and then once with an `error`, whose code is TA_END if all went
 * well. Only that last run is held to the rule for captured promises. If an earlier one returns an
 * error, the stream is canceled and they fail. Returns as ta_then does.
 */
#define ta_each(self, cx, stream, ...)                                                             \
    TA_CONTINUE_(ta_each_, "ta_each", "the stream " #stream, self, cx, (stream).must_be_a_stream_, \
                 TA_FIRST_(__VA_ARGS__), __VA_ARGS__)

/* Writing. */

/*
 * ta_stream(T) ta_stream_open(ta_ctx *cx, T, ta_sink(T) *sink);
 *
 * A new stream, to pass as an argument, and its sink. If memory runs out, both are zero.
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
 * Sends a copy of the value. After TA_EFULL, wait for ta_ready and try again. After any other error
 * the stream is over: TA_ECANCELED says that its reader has gone, and the rest go to the reader
 * too. In a function that may await, this and ta_publish wait for room in place of giving TA_EFULL.
 */
#define ta_push(cx, T, sink, ...)                                                         \
    TA_SEND_(push, "ta_push", #sink " is not a ta_sink(" #T ")", ta_sink(T), cx, T, sink, \
             __VA_ARGS__)

/* Ends a sink or a topic, after all that it was given. */
#define ta_end(cx, sink) ta_raw_end(cx, (sink).must_be_a_sink_or_topic_)

/* Topics. */

/* What a subscriber gets when it does not keep up. */
typedef enum ta_when_slow {
    TA_SLOW_LATEST, /* only the newest value, once it has taken the one before */
    TA_SLOW_FAILS,  /* its backlog; past that, TA_ELIMIT */
    TA_SLOW_BLOCKS  /* its backlog; when that is full, ta_publish gives TA_EFULL */
} ta_when_slow;

/*
 * ta_topic(T) ta_topic_open(ta_ctx *cx, T, ta_when_slow when_slow, size_t backlog);
 *
 * `backlog` counts the values kept for a subscriber whose stream is full; they are kept once for
 * all. The topic lasts until it is ended, or the actor that opened it, if any, stops. If memory
 * runs out, it is zero.
 */
#define ta_topic_open(cx, T, when_slow, backlog) \
    TA_WRAPPED_(ta_topic(T), ta_raw_topic_open(cx, ta_typeof(T), (int)(when_slow), backlog))

/*
 * Has the sink get all that is published from now on, after what it was given before. ta_end of the
 * sink unsubscribes it, and ta_canceled tells when its reader goes. Returns TA_LATER, or an error.
 */
#define ta_subscribe(cx, topic, sink)                                      \
    ta_raw_subscribe(cx, (topic).id,                                       \
                     TA_ID_OF_(__typeof__((topic).must_be_a_topic_), sink, \
                               "ta_subscribe: " #sink " is not a sink for the type of " #topic))

/*
 * int ta_publish(ta_ctx *cx, T, ta_topic(T) topic, T value);
 *
 * Keeps one copy of the value for all subscribers. After an error, none of them gets it.
 */
#define ta_publish(cx, T, topic, ...)                                                    \
    TA_SEND_(push, "ta_publish", #topic " is not a ta_topic(" #T ")", ta_sink(T), cx, T, \
             (topic).must_be_a_topic_, __VA_ARGS__)

#endif
