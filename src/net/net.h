/*
 * A loop's listeners and clients.
 */
#ifndef NET_NET_H
#define NET_NET_H

#include "net/url.h"

struct net {
    struct list listeners;
    struct list clients;
    struct list visitors;                /* connections that are not a channel's link */
    struct list leavers;                 /* pipes that wait to be closed */
    struct scratch *scratch;             /* once there has been a layer */
    struct listener *monitor;            /* or NULL */
    char *(*variable)(const char *name); /* reads the environment; NULL in the simulator */
    const struct carrier *carrier;       /* while it has `cluster` here */
    struct cluster *cluster;
    size_t guests; /* accepted channels, but for those from inside this runtime */
    bool has_stdio;
    bool listen_failed;
};

/* What the loops of a runtime share. */
struct net_runtime {
    struct list inprocs;     /* listeners; guarded by LOCK_TABLES */
    atomic_uint unreachable; /* instances and gateways without a NATS server */
};

static inline struct net *net_of(const ta_ctx *cx)
{
    return cx->extensions[EXTENSION_NET].state;
}

static inline struct net_runtime *net_runtime(const ta_ctx *cx)
{
    return cx->runtime->extensions[EXTENSION_NET];
}

bool tai_net_open(ta_ctx *cx);

/*
 * Drains for at most drain_ms; then every actor has stopped and every channel is closed. False if
 * calls were dropped from the mailboxes of the runtime's own loops.
 */
bool tai_net_shut_down(ta_ctx *cx);
void tai_net_close_by_force(ta_ctx *cx);

/* Runs the callback, if there is one, as a turn. */
void tai_net_announce(ta_ctx *cx, ta_event_fn *on_event, void *user, ta_event event);

/* The pipe of standard input and output, which can be had once. */
int tai_net_stdio(ta_ctx *cx, struct pipe **pipe, struct error *error);

/* listener.c */

/* Connects to an inproc listener. Outside a turn alone. */
int tai_listener_dial(ta_ctx *cx, const char *name, struct pipe **pipe, struct error *error);
void tai_listener_stop_all(ta_ctx *cx, bool inproc_too);

/* client.c */

/* Whether all that was sent through ta_connect has reached a peer. If not, it hurries them. */
bool tai_client_flush_all(ta_ctx *cx);
void tai_client_disconnect_all(ta_ctx *cx);

/* Their channels must have closed. */
void tai_client_free_all(ta_ctx *cx);

#endif
