/*
 * Discovery: finding instances, by asking all of them to describe themselves and by listening for
 * the announcements of new ones.
 *
 * It keeps no list, and does not notice that an instance has gone. A tunnel to that instance does.
 */
#ifndef CLUSTER_DISCOVERY_H
#define CLUSTER_DISCOVERY_H

#include "cluster/sampler.h"

#include <tellask/nats.h>

struct discovery;

/* None may run a turn. `tick` and `is_flushed` may be NULL. */
struct discovery_ops {
    void (*found)(struct discovery *discovery, const ta_instance *instance, uint64_t id);

    /* `has_prompt_instances` or `has_all_instances` has become true. It may close the discovery. */
    void (*progressed)(struct discovery *discovery);

    /* These are as in broker_user_ops. */
    void (*failed)(struct discovery *discovery, const ta_error *why);
    void (*tick)(struct discovery *discovery);
    bool (*is_flushed)(struct discovery *discovery);
    void (*end)(struct discovery *discovery);
};

struct discovery {
    struct broker_user user;
    const struct discovery_ops *ops;
    struct reply_inbox inbox;
    struct subscription announcements;
    char request_subject[SUBJECT_ROOM];
    char announcement_subject[SUBJECT_ROOM];
    struct timer answer_timer;
    uint32_t margin_ms;
    uint64_t asked_at;
    unsigned silent_ticks;
    bool has_prompt_instances; /* those that answer at once have had time to do so */

    struct sampler sampler;
    struct task completion;
    bool has_all_instances; /* the slow ones have answered too, or count as gone */
};

/*
 * Opens a zeroed discovery. If the URL names no service, it finds the instances of all services,
 * but gets no announcements. `margin_ms` is extra time for prompt instances to answer. Returns
 * false, with ta_last_error set, if memory runs out.
 */
bool tai_discovery_open(struct discovery *discovery, ta_ctx *cx, const struct url *url,
                        const struct discovery_ops *ops, uint32_t margin_ms);

/* Starts the sampler. `has_all_instances` follows within `ticks` of being connected. */
void tai_discovery_find_all(struct discovery *discovery, const char *service, unsigned ticks);

/* Asks every instance to describe itself again. */
void tai_discovery_ask(struct discovery *discovery);
void tai_discovery_close(struct discovery *discovery);

#endif
