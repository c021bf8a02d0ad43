/*
 * A load balancer: the proxy behind a reference whose URL has a ?route=. It connects to every
 * instance of a service, and routes.h chooses among them for each call.
 *
 * - A *member* is a client that is pinned to one instance. When the member's reference is stale,
 *   the instance has gone, and its unsent calls have come back to the load balancer.
 * - Calls that no member can take yet wait in the call queue.
 */
#ifndef CLIENT_LOAD_BALANCER_H
#define CLIENT_LOAD_BALANCER_H

#include "client/call_queue.h"
#include "client/connect_spec.h"
#include "transport/plugin.h"

enum { MOST_MEMBERS = 1024 };
#define TOO_MANY_INSTANCES \
    "the service has more instances than a route can follow: 1,024, memory permitting"

/* Those before ROUTE_FIRST send each call to one member. */
enum route { ROUTE_SPREAD, ROUTE_KEY, ROUTE_STANDBY, ROUTE_FIRST, ROUTE_ALL };

struct balancer_member {
    struct load_balancer *balancer;
    uint64_t id;
    ta_time started;
    ta_handle handle;
    bool is_connected;
    struct task wake; /* waits until the member has room */
};

struct load_balancer {
    struct proxy proxy;
    ta_ctx *cx;
    ta_handle handle; /* 0 after ta_disconnect */
    struct url url;
    struct connect_spec *spec;
    enum route route;
    const char *key_path; /* the URL's ?by=, or NULL */

    const struct transport_plugin *plugin;
    struct service_watch watch;
    struct buffer members; /* pointers, oldest instance first */
    size_t next_member;    /* for round-robin */

    struct call_queue queue;
    unsigned ticks;
    unsigned stalled_ticks;  /* how long calls have waited without a usable member */
    unsigned overflow_ticks; /* above 0 if an instance was recently left out for lack of room */
    bool member_has_failed;  /* since the last run of the pump */
    struct error last_error; /* why calls cannot be sent, if that is known */
};

static inline size_t balancer_size(const struct load_balancer *balancer)
{
    return buffer_count(&balancer->members, void *);
}

static inline struct balancer_member *balancer_member_at(const struct load_balancer *balancer,
                                                         size_t index)
{
    return buffer_items(&balancer->members, void *)[index];
}

/* Works as ta_raw_connect, with checked arguments. Returns 0 if memory runs out. */
ta_handle tai_balancer_connect(ta_ctx *cx, const struct transport_plugin *plugin,
                               const ta_interface *interface, const char *text,
                               const ta_connect_options *options);

/* Returns NULL unless the handle names a load balancer of this loop. */
struct load_balancer *tai_balancer_find(ta_ctx *cx, ta_handle handle);

#endif
