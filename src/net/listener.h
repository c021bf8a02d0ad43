/*
 * Listeners: a published actor, the terms on which it is called, and the channels that it accepted.
 *
 * - A listener belongs to the loop that made it, but its channels may be on any, and only read it.
 * - One that has stopped stays in memory until its last channel has closed.
 */
#ifndef NET_LISTENER_H
#define NET_LISTENER_H

#include "net/gate.h"
#include "rpc/login.h"

/* Addresses that begin alike. */
struct network {
    uint8_t ip[16];
    unsigned bits;
};

struct listener {
    struct channel_owner owner;
    ta_ctx *cx;
    struct list in_net; /* while it listens */
    struct url url;
    char *shown;            /* the URL with its port resolved */
    struct list in_runtime; /* for inproc, under its lock */
    struct gate *gate;      /* NULL for inproc and stdio */
    struct list in_gate;
    struct span path; /* without a slash at its end */

    ta_handle actor;
    const ta_interface *interface; /* as in an export */
    const ta_behavior *behavior;
    bool is_route;   /* the actor takes plain HTTP */
    bool is_monitor; /* it has no actor: see monitor.h */
    ta_listen_options options;
    struct filter filter;
    ta_limits guest_limits;
    ta_limits locked_limits;
    char token[MAX_TOKEN_BYTES + 4];
    struct buffer proxies; /* networks */

    struct instance *instance; /* the carrier's, on NATS */
    struct reach
        *upstream;       /* see upstream.h; a gateway's `actor` is the listener's own reference */
    struct pipe *stdio;  /* until it is served */
    atomic_size_t users; /* its channels, messages about it, and itself while it listens */
    atomic_bool has_stopped;
    bool is_unreachable;
    atomic_uint admitted;
    struct task start;
};

/* What is known of a peer before its first message. */
struct admission {
    struct pipe_peer peer;
    uint32_t quota; /* that it has been entered in */
    struct span session;
    bool has_token;
    bool is_page;
};

/* The last that was made on this loop, and still listens. */
SHARED struct listener *tai_listener_newest(ta_ctx *cx);

/* For the carrier: ends its channels and its own use; and stops one that cannot be served at all.
 */
SHARED void tai_listener_drain(struct listener *listener);
SHARED void tai_listener_fail(struct listener *listener, const ta_error *why);

/* For the carrier: tells the native clients on this loop that it is about to drain. */
SHARED void tai_listener_take_leave(struct listener *listener);

/* For the health route: whether it has the NATS server that it needs. */
SHARED void tai_listener_set_reachable(struct listener *listener, bool is_reachable);

SHARED void tai_listener_release(ta_ctx *cx, struct listener *listener);

/* These take the pipe and its place in the quota. The caller counts among the listener's users. */
SHARED struct channel *tai_listener_admit(ta_ctx *cx, struct listener *listener, struct pipe *pipe,
                                          const struct admission *admission);
void tai_listener_admit_at(ta_ctx *cx, struct gate *gate, struct pipe *pipe,
                           const struct admission *admission);

/* A channel for one HTTP request. NULL if memory runs out. */
struct channel *tai_listener_exchange(ta_ctx *cx, struct listener *listener, struct link *link,
                                      ta_format format, const struct admission *admission);

/* In admission.c: as a channel_owner's. */
SHARED void tai_listener_notice(struct channel_owner *owner, struct channel *channel,
                                ta_event_kind kind, const ta_error *error);
void tai_listener_pass_on(struct channel_owner *owner, struct channel *channel, unsigned loop);

void tai_listener_announce(ta_ctx *cx, struct listener *listener, ta_event_kind kind,
                           const ta_peer *peer, const ta_error *error);
void tai_listener_end_stdio(struct listener *listener, const ta_error *error);

/* In terms.c. The first reads the token, the limits and the proxies; a failure sets ta_last_error.
 */
int tai_listener_read_terms(struct listener *listener);
bool tai_listener_trusts(const struct listener *listener, const struct pipe_peer *proxy);

/* Sets the address of `peer`, whose port is not known. False if the text is none. */
bool tai_peer_read(struct host *host, struct span text, struct pipe_peer *peer);

#endif
