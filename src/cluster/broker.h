/*
 * A broker: one loop's connection to NATS, shared by everything that names the same servers and
 * credentials. Each of those is a *broker user*.
 *
 * - The broker closes after its last user has left.
 * - Subscriptions outlast a lost connection. One that the server refuses is tried again after four
 *   ticks.
 * - A message for one party goes to a *reply inbox*, whose subject ends in 128 random bits.
 */
#ifndef CLUSTER_BROKER_H
#define CLUSTER_BROKER_H

#include "cluster/nats_connection.h"
#include "cluster/window.h"

struct broker_user;

/* Any may be NULL. None may run a turn. Only `tick` and `end` may make users leave. */
struct broker_user_ops {
    /* The connection has opened, or a refused subject is being tried again. */
    void (*opened)(struct broker_user *user);
    void (*lost)(struct broker_user *user);
    void (*confirmed)(struct broker_user *user);

    /* No server can be reached, or a subject is forbidden. TA_EDENIED means a refusal. */
    void (*failed)(struct broker_user *user, const ta_error *why);
    void (*tick)(struct broker_user *user);

    /* For a closing loop. `end` should make the user leave, with any users that it owns. */
    bool (*is_flushed)(struct broker_user *user);
    void (*end)(struct broker_user *user);
};

struct broker_user {
    const struct broker_user_ops *ops;
    struct broker *broker;
    struct list in_broker;
    struct list confirming;
    uint64_t pong;       /* the number of the PONG that will confirm it */
    const char *subject; /* where it publishes, if it needs to hear of a refusal */
    bool is_refused;
};

struct subscription {
    struct broker_user *user;
    const char *subject;
    const char *queue; /* the queue group, or NULL */
    void (*receive)(struct subscription *subscription, const struct operation *message);
    uint64_t number; /* 0 while it is not subscribed */
};

enum { INBOX_SECRET_BYTES = 16, INBOX_DIGITS = 2 * INBOX_SECRET_BYTES };

/* `receive` may close the inbox. */
struct reply_inbox {
    void (*receive)(struct reply_inbox *inbox, const struct operation *message);
    char digits[INBOX_DIGITS];
    bool is_open;
};

struct broker {
    struct nats_connection connection;
    struct list in_cluster;
    bool is_for_topics; /* topics have no flow control, so they get a separate broker */
    struct list users;
    struct list confirming; /* users that wait for a PONG, oldest first */
    struct list waiting;    /* tasks that wait until the connection has room */
    struct table subscriptions;
    uint64_t last_number;
    struct table inboxes;
    char inbox_prefix[MAX_SUBJECT_BYTES]; /* the start of every reply inbox's subject */
    size_t inbox_prefix_size;
    bool is_inbox_forbidden;
    unsigned retry_ticks; /* until refused subjects are tried again; or 0 */
    unsigned quiet_ticks; /* while above 0, refusals are taken as repeats and not logged */

    /* Gets each message for a reply inbox that does not exist. */
    void (*stray)(struct broker *broker, const struct operation *message);

    struct budget budget;
    size_t held_bytes; /* the unread input of all its tunnels */
    struct timer ticker;
    struct task review;
};

static inline const struct plugin_loop *broker_user_loop(const struct broker_user *user)
{
    return user->broker->connection.loop;
}

static inline bool broker_is_open(const struct broker *broker)
{
    return broker->connection.state == NATS_OPEN;
}

/*
 * Set `is_for_topics`, `stray`, and the connection's `loop` and `json`. It takes `source`, even on
 * failure. Returns false if memory runs out.
 */
bool tai_broker_open(struct broker *broker, char *source);

/* Frees the broker, which must have no users. */
void tai_broker_close(struct broker *broker);

void tai_broker_join(struct broker *broker, struct broker_user *user,
                     const struct broker_user_ops *ops);
void tai_broker_leave(struct broker_user *user);

/*
 * Has `confirmed` called once the server has handled everything sent so far. It does nothing unless
 * the broker is open.
 */
void tai_broker_confirm(struct broker_user *user);

/* Returns false if memory runs out. The strings must outlive the subscription. */
bool tai_broker_subscribe(struct subscription *subscription);
void tai_broker_unsubscribe(struct subscription *subscription);

/* Returns false if memory or randomness runs out. */
bool tai_broker_open_inbox(struct broker *broker, struct reply_inbox *inbox);
void tai_broker_close_inbox(struct broker *broker, struct reply_inbox *inbox);

/* Works as tai_nats_connection_publish. `reply` may be NULL. */
uint8_t *tai_broker_publish(struct broker *broker, struct span subject,
                            const struct reply_inbox *reply, size_t size);

#endif
