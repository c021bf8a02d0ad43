/*
 * Listeners: a published actor, the terms on which it is called, and the endpoints that it
 * accepted.
 *
 * - A listener belongs to the loop that made it, but its endpoints may be on any, and only read it.
 * - One that has stopped stays in memory until its last endpoint has closed.
 */
#ifndef SERVER_LISTENER_H
#define SERVER_LISTENER_H

#include "server/listening_socket.h"
#include "session/token.h"
#include "transport/connection.h"

/* Addresses that begin alike. */
struct network {
    uint8_t ip[16];
    unsigned bits;
};

struct http_connection;

struct listener {
    struct endpoint_owner owner;
    ta_ctx *cx;
    struct list in_net; /* while it listens */
    struct url url;
    char *shown;                     /* the URL with its port resolved */
    struct list in_runtime;          /* for inproc, under its lock */
    struct listening_socket *socket; /* NULL for inproc and stdio */
    struct list in_socket;
    struct span path; /* without a slash at its end */

    ta_handle actor;
    const ta_interface *interface; /* as in an export */
    const ta_behavior *behavior;
    bool is_route; /* the actor takes plain HTTP */

    /* For a listener without an actor: it answers each request. It shares its port with no other.
     */
    void (*serve_http)(struct http_connection *http);

    ta_listen_options options;
    struct filter filter;
    ta_limits guest_limits;
    ta_limits locked_limits;
    char token[MAX_TOKEN_BYTES + 4];
    struct buffer proxies; /* networks */

    struct instance *instance; /* the carrier's, on NATS */
    struct connect_spec
        *upstream;       /* see upstream.h; a gateway's `actor` is the listener's own reference */
    struct pipe *stdio;  /* until it is served */
    atomic_size_t users; /* its endpoints, messages about it, and itself while it listens */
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

/* For the carrier: ends its endpoints and its own use; and stops one that cannot be served at all.
 */
SHARED void tai_listener_drain(struct listener *listener);
SHARED void tai_listener_fail(struct listener *listener, const ta_error *why);

/* For the carrier: tells the native clients on this loop that it is about to drain. */
SHARED void tai_listener_announce_leaving(struct listener *listener);

/* For the health route: whether it has the NATS server that it needs. */
SHARED void tai_listener_set_reachable(struct listener *listener, bool is_reachable);

/* Stops accepting, and drains its endpoints. It does nothing the second time. */
void tai_listener_stop(struct listener *listener);

SHARED void tai_listener_release(ta_ctx *cx, struct listener *listener);

/* These take the pipe and its place in the quota. The caller counts among the listener's users. */
SHARED struct connection *tai_listener_admit(ta_ctx *cx, struct listener *listener,
                                             struct pipe *pipe, const struct admission *admission);
void tai_listener_admit_at(ta_ctx *cx, struct listening_socket *socket, struct pipe *pipe,
                           const struct admission *admission);

/* For a driver that opens an endpoint itself: its options, and what to call once it is open. */
struct endpoint_options tai_listener_endpoint_options(ta_ctx *cx, struct listener *listener,
                                                      const struct admission *admission);
void tai_listener_take_in(struct listener *listener, struct endpoint *endpoint,
                          const struct admission *admission);

/* In admission.c: as a endpoint_owner's. */
SHARED void tai_listener_notice(struct endpoint_owner *owner, struct endpoint *endpoint,
                                ta_event_kind kind, const ta_error *error);
void tai_listener_pass_on(struct endpoint_owner *owner, struct endpoint *endpoint, unsigned loop);

void tai_listener_announce(ta_ctx *cx, struct listener *listener, ta_event_kind kind,
                           const ta_peer *peer, const ta_error *error);
void tai_listener_end_stdio(struct listener *listener, const ta_error *error);

/* In terms.c. The first reads the token, the limits and the proxies; a failure sets ta_last_error.
 */
int tai_listener_read_access(struct listener *listener);
bool tai_listener_trusts(const struct listener *listener, const struct pipe_peer *proxy);

/* Sets the address of `peer`, whose port is not known. False if the text is none. */
bool tai_peer_read(struct host *host, struct span text, struct pipe_peer *peer);

/* Connects to an inproc listener. Outside a turn alone. */
int tai_listener_dial(ta_ctx *cx, const char *name, struct pipe **pipe, struct error *error);
void tai_listener_stop_all(ta_ctx *cx, bool inproc_too);

#endif
