/*
 * The transport plugin: the table through which the core uses nats:// URLs. The library
 * tellask-nats provides it. The opposite direction, from the plugin to the core, is in src/plugin.
 *
 * - A *service* is a name that several processes serve. Each of them is an *instance*, with a
 *   random id that is not 0.
 * - A *tick* is a twentieth of heartbeat_ms.
 * - Everything here happens on the thread of one loop.
 */
#ifndef TRANSPORT_PLUGIN_H
#define TRANSPORT_PLUGIN_H

#include "base/secret.h"
#include "transport/url.h"

#include <tellask/net.h>

struct listener;

/* Opens pipes to the instances of a service, for one caller. The caller sets all but `state`. */
struct service_dialer {
    ta_ctx *cx;

    /*
     * Called once for each dial, outside a turn. It takes the pipe. Without a pipe, `error` says
     * why: TA_ENOACTOR means that the wanted instance has gone.
     */
    void (*done)(struct service_dialer *dialer, struct pipe *pipe, const ta_error *error);

    /* The instance of the last pipe is about to drain. This must not run a turn. */
    void (*instance_leaves)(struct service_dialer *dialer);

    /* While this returns true, the plugin probes a silent instance. It must not run a turn. */
    bool (*expects_input)(struct service_dialer *dialer);

    uint64_t instance; /* the wanted instance, or 0 for any; after `done`, the one reached */
    void *state;       /* the plugin's; NULL before the first dial and after `hang_up` */
};

/* What a watch reports. Each scope includes those before it. */
enum watch_scope {
    WATCH_CONNECTION,    /* only ticks, and whether the plugin is connected */
    WATCH_INSTANCES,     /* the instances that answer */
    WATCH_ALL_INSTANCES, /* the moment when every instance has answered */
};

struct service_watch;

/* None of these may run a turn. Only `progressed`, `tick` and `end` may end the watch. */
struct service_watch_ops {
    void (*tick)(struct service_watch *watch);

    /* The loop is closing. This must end the watch. */
    void (*end)(struct service_watch *watch);

    /* Only for WATCH_CONNECTION, and optional: the plugin has connected. */
    void (*connected)(struct service_watch *watch);

    /* The rest are for the wider scopes. An instance may be found many times. */
    void (*found)(struct service_watch *watch, uint64_t id, ta_time started);

    /* `has_prompt_instances` or `has_all_instances` has become true. */
    void (*progressed)(struct service_watch *watch);

    /* The plugin cannot connect, and keeps trying. TA_EDENIED means that it was refused. */
    void (*failed)(struct service_watch *watch, const ta_error *why);

    /* Whether the owner has nothing left to send, for ta_flush and ta_close. */
    bool (*is_flushed)(struct service_watch *watch);
};

/* Keeps the plugin connected for a service, and reports on it. The owner sets `cx` and `ops`. */
struct service_watch {
    ta_ctx *cx;
    const struct service_watch_ops *ops;

    /* The plugin writes the rest, which begins as zeros. */
    bool is_connected;         /* for WATCH_CONNECTION; current as of the last callback */
    bool has_prompt_instances; /* those that answer at once have had time to do so */
    bool has_all_instances;    /* the slow ones have answered too, or count as gone */
    void *state;
};

struct transport_plugin {
    /* Starts to serve a listener: see plugin/listener.h. A failure sets ta_last_error. */
    int (*listen)(struct listener *listener);

    /* The listener has stopped. The plugin detaches from it once callers have had time to move. */
    void (*unlisten)(struct listener *listener);

    /* A new dial replaces one that is under way. `hang_up` cancels it, and frees `state`. */
    void (*dial)(struct service_dialer *dialer, const struct url *url);
    void (*hang_up)(struct service_dialer *dialer);

    /* `watch` returns false if memory runs out. `refresh` asks every instance to answer again. */
    bool (*watch)(struct service_watch *watch, const struct url *url, enum watch_scope scope);
    void (*refresh)(struct service_watch *watch);
    void (*unwatch)(struct service_watch *watch);

    /* Works as ta_raw_connect, for a URL with a `route`. Returns 0 if memory runs out. */
    ta_handle (*connect)(ta_ctx *cx, const ta_interface *interface, const char *text,
                         const ta_connect_options *options);

    /* These are called only for a loop that the plugin is attached to. */
    bool (*is_flushed)(ta_ctx *cx);
    bool (*wind_down)(ta_ctx *cx); /* returns true once all of its connections have closed */
    void (*close)(ta_ctx *cx);     /* called after the core's connections and clients are freed */
};

/* Returns NULL, with the error set, if tellask-nats is not linked. */
const struct transport_plugin *tai_plugin_find(struct error *error);

/* The id in a URL's ?instance=, or 0. */
static inline uint64_t instance_in_url(const struct url *url)
{
    uint8_t id[sizeof(uint64_t)] = {0};
    tai_hex_read(span_of(tai_url_setting(url, "instance", 0)), id, sizeof id);
    return load_be64(id);
}

/* Orders instances by their start time, and then by id, so that all callers agree. */
static inline bool instance_is_older(ta_time started, uint64_t id, ta_time other_started,
                                     uint64_t other_id)
{
    if (started.seconds != other_started.seconds)
        return started.seconds < other_started.seconds;
    return started.nanoseconds != other_started.nanoseconds
               ? started.nanoseconds < other_started.nanoseconds
               : id < other_id;
}

#endif
