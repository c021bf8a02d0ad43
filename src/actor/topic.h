/*
 * Topics: one value to many sinks.
 *
 * A subscriber that has room gets a value at once. For the others it is kept, once, in a chain that
 * each of them follows from its own place.
 */
#ifndef ACTOR_TOPIC_H
#define ACTOR_TOPIC_H

#include "actor/actor.h"

struct topic {
    struct slot slot;
    const ta_type *type;
    int when_slow;
    size_t backlog;
    struct list subscribers;
    struct entry *newest; /* NULL if nobody is behind */
    size_t full;          /* subscribers whose backlog is */
    struct list waiting;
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
void tai_topic_dismiss_peers(ta_ctx *cx);

#endif
