/*
 * What this folder keeps for each loop.
 */
#ifndef ACTOR_STREAM_STATE_H
#define ACTOR_STREAM_STATE_H

#include "actor/future/state.h"

struct stream;
struct topic;

struct stream_loop {
    struct future_loop future;
    struct slots streams;
    struct slots topics;
    struct stream_sink *spare_sink; /* one freed sink, kept for reuse */
    size_t busy_topics; /* those with a value that some subscriber has not been offered */
};

static ALWAYS_INLINE struct stream_loop *stream_loop(const ta_ctx *cx)
{
    return (struct stream_loop *)cx;
}

/* These return NULL if the handle is stale or of another loop. */

static ALWAYS_INLINE struct stream *stream_find(const ta_ctx *cx, ta_handle handle)
{
    return slots_find(&stream_loop(cx)->streams, handle);
}

static ALWAYS_INLINE struct topic *topic_find(const ta_ctx *cx, ta_handle handle)
{
    return slots_find(&stream_loop(cx)->topics, handle);
}

#endif
