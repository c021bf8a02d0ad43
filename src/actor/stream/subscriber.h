/*
 * A subscriber: one sink's place in a topic, and what becomes of the values that it has no room
 * for. Those that it has been offered and has not taken are its backlog.
 */
#ifndef ACTOR_STREAM_SUBSCRIBER_H
#define ACTOR_STREAM_SUBSCRIBER_H

#include "actor/stream/topic.h"

struct subscriber {
    struct list link;
    struct task task; /* runs at any change in its sink */
    struct topic *topic;
    ta_handle sink;
    uint64_t offered; /* how many of the topic's values */

    struct topic_entry *backlog_head; /* the first of its backlog; or NULL */
    size_t behind;
    size_t burst; /* so many of those had piled up before it was offered them */
    bool is_full;
    const ta_error *end_error; /* what ends it once it has caught up; or NULL */
};

/* Returns as ta_subscribe does. */
int tai_subscriber_open(ta_ctx *cx, struct topic *topic, ta_handle sink);

/* Offers it all that is pending, and puts it last. False if it has been ended, and freed. */
bool tai_subscriber_serve(ta_ctx *cx, struct subscriber *subscriber);

/* Frees it, and ends its sink: well, if `error` is NULL. */
void tai_subscriber_end(ta_ctx *cx, struct subscriber *subscriber, const ta_error *error);

/* The subscriber that has this sink; NULL if the handle is anything else. */
struct subscriber *tai_subscriber_of(const ta_ctx *cx, ta_handle sink);

/* Call it before a user pushes to a sink or ends it, which must not overtake what was published. */
void tai_subscriber_catch_up(ta_ctx *cx, ta_handle sink);

#endif
