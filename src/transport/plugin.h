/*
 * The carrier: what serves nats:// URLs. It is in the library tellask-nats, if that is linked.
 */
#ifndef TRANSPORT_PLUGIN_H
#define TRANSPORT_PLUGIN_H

#include "transport/url.h"

#include <tellask/net.h>

struct listener;

/* One caller's way to the instances of a service. Set all but `way`. */
struct service_dialer {
    ta_ctx *cx;

    /* Once for each dial, outside a turn. TA_ENOACTOR says that the instance wanted has gone. */
    void (*done)(struct service_dialer *dialer, struct pipe *pipe, const ta_error *error);

    /* About the last pipe. They run no turn. While an answer is awaited, the instance is probed. */
    void (*instance_leaves)(struct service_dialer *dialer);
    bool (*awaits)(struct service_dialer *dialer);

    uint64_t instance; /* the one that is wanted, or 0 for any; after `done`, the one reached */
    struct way *way;   /* the carrier's */
};

struct transport_plugin {
    /* It queues the listener's `start` once it is served. A failure sets ta_last_error. */
    int (*listen)(struct listener *listener);

    /* It calls tai_listener_drain when the callers have had time to move on. */
    void (*unlisten)(struct listener *listener);

    void (*dial)(struct service_dialer *dialer, const struct url *url);
    void (*hang_up)(struct service_dialer *dialer);

    /* As ta_raw_connect, for a URL with a `route`; 0 if memory runs out. */
    ta_handle (*connect)(ta_ctx *cx, const ta_interface *interface, const char *text,
                         const ta_connect_options *options);

    /* For a loop that has used it. */
    bool (*is_flushed)(ta_ctx *cx);
    bool (*wind_down)(ta_ctx *cx); /* true once nothing of it is left */
    void (*close)(ta_ctx *cx);     /* after the connections and clients */
};

/* NULL, with the error set, if the library is not linked. */
const struct transport_plugin *tai_plugin_find(struct error *error);

/* A reference as from ta_connect, to one instance. It goes stale when that has gone or leaves. */
SHARED ta_handle tai_client_pin(ta_ctx *cx, const ta_interface *interface, const char *text,
                                const ta_connect_options *options, uint64_t instance,
                                ta_handle heir);

#endif
