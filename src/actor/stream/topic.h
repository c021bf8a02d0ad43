/*
 * Topics: one value to many sinks.
 *
 * - A published value is copied once, into a chain of entries that all subscribers follow.
 * - With few subscribers, it is offered to each at once. With many, it is *pending*, and a task
 *   offers it in slices. Each subscriber then gets all pending values in one write.
 * - The subscribers are ordered by how many values they have been offered. So a value is pending
 *   until the first subscriber in the list has been offered it.
 */
#ifndef ACTOR_STREAM_TOPIC_H
#define ACTOR_STREAM_TOPIC_H

#include "actor/stream/publication.h"
#include "actor/stream/state.h"

struct topic_entry {
    struct topic_entry *next; /* valid only for a user of that entry too */
    size_t users;             /* the backlogs that have it, plus 1 while it is pending */
    struct publication *publication;
};

/* Consecutive entries. */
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
    size_t full; /* how many subscribers have a full backlog */

    uint64_t published;         /* the number of values so far */
    struct topic_entry *newest; /* NULL once that entry has been freed */
    struct buffer pending;      /* the newest entries, in order */
    size_t pending_weight;
    struct task task; /* offers the pending entries, and wakes publishers */
    bool is_busy;     /* it is counted in the loop's busy_topics */

    struct list waiting; /* the tasks of blocked publishers */
    struct passive_owned passive;
    bool is_ended;     /* the topic stays until its subscribers have caught up */
    ta_error *outcome; /* NULL if it ended without an error */
};

/* These return as ta_publish, ta_end and tai_readiness do. `error` may be NULL. */
int tai_topic_publish(ta_ctx *cx, ta_handle handle, const ta_type *type, const void *value);
int tai_topic_end(ta_ctx *cx, ta_handle handle, const ta_error *error);
int tai_topic_readiness(ta_ctx *cx, ta_handle handle, struct task *task);

/*
 * Fails each subscription that a peer reads, directly or through forwards, once it has caught up.
 * Otherwise a shutdown would wait for it in vain.
 */
void tai_topic_end_peer_subscriptions(ta_ctx *cx);

/* For subscribers. */

void tai_topic_release_entry(ta_ctx *cx, struct topic *topic, struct topic_entry *entry);

/* Call this when a subscriber has left. It frees a topic that has ended and has no subscribers. */
void tai_topic_free_if_done(ta_ctx *cx, struct topic *topic);

#endif
