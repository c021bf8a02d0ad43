/*
 * A subscriber: one sink's position in a topic.
 *
 * Its *backlog* is the values that it has been offered and has had no room for. The topic's
 * `when_slow` decides what happens when the backlog is full.
 */
#ifndef ACTOR_STREAM_SUBSCRIBER_H
#define ACTOR_STREAM_SUBSCRIBER_H

#include "actor/stream/topic.h"

struct subscriber {
    struct list link;
    struct task task; /* runs at any change in the sink */
    struct topic *topic;
    ta_handle sink;
    uint64_t offered; /* how many of the topic's values it has been offered */

    struct topic_entry *backlog_head; /* or NULL */
    size_t behind;
    size_t burst; /* values offered in the same batch, which may exceed the backlog */
    bool is_full;
    const ta_error *end_error; /* it ends with this once it has caught up; or NULL */
};

/* Returns as ta_subscribe does. */
int tai_subscriber_open(ta_ctx *cx, struct topic *topic, ta_handle sink);

/* Offers all pending values, and moves the subscriber last. Returns false if that freed it. */
bool tai_subscriber_serve(ta_ctx *cx, struct subscriber *subscriber);

/* Frees the subscriber and ends its sink, which succeeds if `error` is NULL. */
void tai_subscriber_end(ta_ctx *cx, struct subscriber *subscriber, const ta_error *error);

/* Returns the subscriber of a sink, or NULL if the handle is anything else. */
struct subscriber *tai_subscriber_of(const ta_ctx *cx, ta_handle sink);

/* Call this before a user pushes to a sink or ends it, so that published values come first. */
void tai_subscriber_catch_up(ta_ctx *cx, ta_handle sink);

#endif
