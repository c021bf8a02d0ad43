/*
 * A roster: hearing of instances, by asking them all and by their news. It keeps no list, and does
 * not notice that one has gone: a tunnel to it does.
 */
#ifndef CLUSTER_ROSTER_H
#define CLUSTER_ROSTER_H

#include "cluster/headcount.h"

#include <tellask/nats.h>

struct roster;

/* None runs a turn. */
struct roster_ops {
    void (*heard)(struct roster *roster, const ta_instance *instance, uint64_t id);

    /* When `is_settled` or `is_complete` has become true. It may close the roster. */
    void (*settled)(struct roster *roster);

    /* As a patron's. */
    void (*failed)(struct roster *roster, const ta_error *why);
    void (*tick)(struct roster *roster);
    bool (*is_flushed)(struct roster *roster);
    void (*end)(struct roster *roster);
};

struct roster {
    struct patron patron;
    const struct roster_ops *ops;
    struct pigeonhole hole;
    struct subscription news;
    char census_subject[SUBJECT_ROOM];
    char news_subject[SUBJECT_ROOM];
    struct timer settling;
    uint32_t settling_ms;
    uint64_t asked_at;
    unsigned silent_ticks;
    bool is_settled; /* instances that are prompt have had the time to answer */

    struct headcount headcount;
    struct task completion;
    bool is_complete; /* the slow ones have answered too, or count as gone */
};

/* It is zero. With no service in the URL it hears of all, but gets no news. Failure sets
 * ta_last_error. */
bool tai_roster_open(struct roster *roster, ta_ctx *cx, const struct url *url,
                     const struct roster_ops *ops, uint32_t settling_ms);

/* For a service's: has it become complete, within so many ticks of being connected. */
void tai_roster_count(struct roster *roster, const char *service, unsigned ticks);
void tai_roster_ask(struct roster *roster);
void tai_roster_close(struct roster *roster);

/* Whether one comes before the other, in the order that all callers agree on. */
static inline bool is_senior(ta_time started, uint64_t id, ta_time other_started, uint64_t other_id)
{
    if (started.seconds != other_started.seconds)
        return started.seconds < other_started.seconds;
    return started.nanoseconds != other_started.nanoseconds
               ? started.nanoseconds < other_started.nanoseconds
               : id < other_id;
}

#endif
