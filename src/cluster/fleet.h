/*
 * A fleet: a reference with a ?route=. It has a channel to each instance, and chooses for each
 * call.
 *
 * - A member is a client that is posted at one instance. When its reference is stale, that has
 * gone, and it has handed the calls that it could not send back to the fleet.
 * - Calls that no member can take yet wait here, in order, up to target_credit_bytes.
 */
#ifndef CLUSTER_FLEET_H
#define CLUSTER_FLEET_H

#include "actor/send.h"
#include "client/connect_spec.h"
#include "client/failover.h"
#include "cluster/roster.h"

enum { MOST_MEMBERS = 1024 };
#define TOO_MANY_INSTANCES \
    "the service has more instances than a route can follow: 1,024, memory permitting"

/* In a future's `proxy_bits`: its type is a list, for the answers of all instances. */
enum { PROXY_GATHERS = PROXY_RETRIES + 1 };

enum route { ROUTE_SPREAD, ROUTE_KEY, ROUTE_STANDBY, ROUTE_FIRST, ROUTE_ALL };

struct member {
    struct fleet *fleet;
    uint64_t id;
    ta_time started;
    ta_handle handle;
    bool is_connected;
    struct task wake; /* waits for its room */
};

struct fleet {
    struct proxy proxy;
    ta_ctx *cx;
    ta_handle handle; /* 0 once it has been disconnected */
    struct url url;
    struct connect_spec *reach;
    enum route route;
    const char *by; /* or NULL */
    struct roster roster;
    struct buffer members; /* pointers, oldest instance first */
    size_t turn;

    struct record_queue waiting;
    struct list awaiting; /* tasks, from ta_ready */
    struct task pump;
    unsigned ticks;
    unsigned fruitless_ticks;
    unsigned incomplete_ticks; /* above 0 while it has lately had no room for an instance */
    bool has_given_up;         /* until those that awaited it have learnt so */
    bool was_refused;
    bool lets_news_in; /* as in failover.h */
    struct error trouble;
};

static inline size_t fleet_size(const struct fleet *fleet)
{
    return buffer_count(&fleet->members, void *);
}

static inline struct member *fleet_member(const struct fleet *fleet, size_t index)
{
    return buffer_items(&fleet->members, void *)[index];
}

/* The fleet of this loop that a reference stands for; or NULL. */
struct fleet *tai_fleet_find(ta_ctx *cx, ta_handle handle);

/* In routes.c. TA_LATER, and then the pump will run when that may have changed; or as a send does.
 */
int tai_route_send(struct fleet *fleet, const struct outgoing_call *request);
bool tai_route_has_room(struct fleet *fleet);

/* Whether this route can take such a call at all. A failure sets ta_last_error. */
int tai_route_check(struct fleet *fleet, const struct outgoing_call *request);

/* In keys.c: the hash of the argument at the path `by`, or the first. A failure sets ta_last_error.
 */
int tai_key_of(ta_ctx *cx, const struct outgoing_call *request, const char *by, uint64_t *key);

/* In gather.c: makes an ask of each of these, for the one future. */
int tai_gather(ta_ctx *cx, const struct outgoing_call *request, const ta_handle *targets,
               size_t count, bool takes_first);

#endif
