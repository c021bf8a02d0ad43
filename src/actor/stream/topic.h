/*
 * Topics: one value to many sinks.
 *
 * - A published value is copied once, into a chain of entries that all subscribers follow.
 * - With few subscribers it is offered to each at once. With many it is pending, and a task offers
 *   it in slices. Each subscriber then gets all that is pending in one go, and so in one write.
 * - The subscribers stand in the order of how much they have been offered. So a value is pending
 *   until the first has been offered it.
 */
#ifndef ACTOR_STREAM_TOPIC_H
#define ACTOR_STREAM_TOPIC_H

#include "actor/stream/publication.h"
#include "actor/stream/state.h"

struct topic_entry {
    struct topic_entry *next; /* valid for whoever has that one in its backlog too */
    size_t users;             /* backlogs, and one while it is pending */
    struct publication *publication;
};

/* Entries that follow each other. */
struct topic_batch {
    struct topic_entry *first;
    size_t count;
};

struct topic {
    struct slot slot;
    const ta_type *type;
    int when_slow;
    size_t backlog;
    struct list subscribers;
    size_t subscriber_count;
    size_t full; /* subscribers whose backlog is */

    uint64_t published;         /* how many values, ever */
    struct topic_entry *newest; /* NULL if it has been freed */
    struct buffer pending;      /* the last so many entries */
    size_t pending_weight;
    struct task task; /* offers those, and wakes publishers */
    bool is_busy;     /* it is among the loop's busy_topics */

    struct list waiting; /* publishers */
    struct owned owned;
    bool is_ended;     /* it stays until its subscribers have caught up */
    ta_error *outcome; /* NULL if it ended well */
};

/* These return as the public functions do. `error` may be NULL. */
SHARED int tai_topic_publish(ta_ctx *cx, ta_handle handle, const ta_type *type, const void *value);
SHARED int tai_topic_end(ta_ctx *cx, ta_handle handle, const ta_error *error);
int tai_topic_readiness(ta_ctx *cx, ta_handle handle, struct task *task);

/* Fails the subscriptions that peers read, directly or through forwards, once they have caught up.
 * A runtime that closes would wait for them in vain. */
void tai_topic_end_peer_subscriptions(ta_ctx *cx);

/* For subscribers. */

void tai_topic_release_entry(ta_ctx *cx, struct topic *topic, struct topic_entry *entry);

/* A subscriber has left. This may free the topic. */
void tai_topic_free_if_done(ta_ctx *cx, struct topic *topic);

#endif
