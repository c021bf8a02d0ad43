/*
 * A broker: one loop's connection to NATS, shared by all that name the same servers and
 * credentials.
 *
 * - Its patrons keep it; it closes after the last has left.
 * - Subscriptions outlast a lost connection. One that the server refuses is made again each second.
 * - Whatever is addressed to one party comes to a pigeonhole, whose subject ends in 128 random
 * bits.
 */
#ifndef CLUSTER_BROKER_H
#define CLUSTER_BROKER_H

#include "cluster/connection.h"
#include "cluster/window.h"

struct patron;

/* Any may be NULL. None runs a turn; and only `tick` and `end` may have patrons leave. */
struct patron_ops {
    void (*opened)(struct patron *patron); /* also when a subject that was refused is tried again */
    void (*lost)(struct patron *patron);
    void (*confirmed)(struct patron *patron);

    /* No server can be had, or a subject is forbidden. TA_EDENIED says that trying on is in vain.
     */
    void (*failed)(struct patron *patron, const ta_error *why);
    void (*tick)(struct patron *patron);

    /* As the loop closes. `end` has it leave, perhaps with those that it owns. */
    bool (*is_flushed)(struct patron *patron);
    void (*end)(struct patron *patron);
};

struct patron {
    const struct patron_ops *ops;
    struct broker *broker;
    struct list in_broker;
    struct list confirming;
    uint64_t pong;       /* that confirms it */
    const char *subject; /* that it publishes to, if a refusal matters; or NULL */
    bool is_refused;
};

struct subscription {
    struct patron *patron;
    const char *subject;
    const char *queue; /* or NULL */
    void (*receive)(struct subscription *subscription, const struct operation *message);
    uint64_t number; /* 0 while it is not made */
};

enum { HOLE_SECRET_BYTES = 16, HOLE_DIGITS = 2 * HOLE_SECRET_BYTES };

/* Its `receive` may close it. */
struct pigeonhole {
    void (*receive)(struct pigeonhole *hole, const struct operation *message);
    char digits[HOLE_DIGITS];
    bool is_open;
};

struct broker {
    struct nats_connection connection;
    struct list in_cluster;
    bool is_for_topics; /* these have no credit, so they get a connection of their own */
    struct list patrons;
    struct list confirming;
    struct list waiting; /* tasks, for room */
    struct table subscriptions;
    uint64_t last_number;
    struct table holes;
    char inbox[MAX_SUBJECT_BYTES]; /* what the subjects of its pigeonholes begin with */
    size_t inbox_size;
    bool is_inbox_forbidden;
    unsigned retry_ticks; /* until what was refused is tried again; or 0 */
    unsigned quiet_ticks; /* for which a refusal is taken to repeat one that was logged */

    /* A message for a pigeonhole that is not there. */
    void (*stray)(struct broker *broker, const struct operation *message);

    struct budget budget;
    size_t held_bytes; /* by its tunnels */
    struct timer ticker;
    struct task review;
};

static inline ta_ctx *patron_cx(const struct patron *patron)
{
    return patron->broker->connection.cx;
}

static inline bool broker_is_open(const struct broker *broker)
{
    return broker->connection.stage == STAGE_OPEN;
}

/* Set its connection's `cx` and `json`, `is_for_topics` and `stray`. It takes `source`. False if
 * memory runs out. */
bool tai_broker_open(struct broker *broker, char *source);

/* It has no patrons. This frees it. */
void tai_broker_close(struct broker *broker);

void tai_broker_join(struct broker *broker, struct patron *patron, const struct patron_ops *ops);
void tai_broker_leave(struct patron *patron);

/* While it is open: has `confirmed` called once the server has dealt with all that was said so far.
 */
void tai_broker_confirm(struct patron *patron);

/* False if memory runs out. The texts must last. */
bool tai_broker_subscribe(struct subscription *subscription);
void tai_broker_unsubscribe(struct subscription *subscription);

/* False if memory or randomness runs out. */
bool tai_broker_open_hole(struct broker *broker, struct pigeonhole *hole);
void tai_broker_close_hole(struct broker *broker, struct pigeonhole *hole);

/* As tai_nats_connection_publish. `reply` may be NULL. */
uint8_t *tai_broker_publish(struct broker *broker, struct span subject,
                            const struct pigeonhole *reply, size_t size);

#endif
