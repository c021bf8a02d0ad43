/*
 * A listener: an actor that is published at a URL, with the rules for calling it.
 *
 * - A listener belongs to the loop that created it. Its endpoints may be on any loop, and only read
 *   it.
 * - A listener that has stopped stays in memory until its last endpoint has closed.
 */
#ifndef SERVER_LISTENER_H
#define SERVER_LISTENER_H

#include "server/listening_socket.h"
#include "session/token.h"
#include "transport/connection.h"

/* The IP addresses whose first `bits` bits are those of `ip`. */
struct subnet {
    uint8_t ip[16];
    unsigned bits;
};

struct http_connection;

struct listener {
    struct endpoint_owner owner;
    ta_ctx *cx;
    struct task start;

    /* Where it listens. */
    struct url url;
    char *public_url;                /* the URL for clients; see tai_url_for_clients */
    struct span path;                /* without a slash at its end */
    struct listening_socket *socket; /* NULL for inproc, stdio and NATS */
    void *plugin_state;              /* on NATS: the transport plugin's state */
    struct pipe *stdio;              /* until it is served */

    struct list in_loop;    /* while it listens */
    struct list in_runtime; /* for inproc; under the runtime's lock */
    struct list in_socket;

    /* What it publishes. A gateway's `actor` is a reference that the listener owns. */
    ta_handle actor;
    const ta_interface *interface; /* as in an export */
    const ta_behavior *behavior;
    struct connect_spec *upstream; /* see upstream.h */
    bool is_route;                 /* the actor takes plain HTTP */

    /* Answers each request, for a listener without an actor. Such a listener shares no port. */
    void (*serve_http)(struct http_connection *http);

    /* Who may call what. See access.h. */
    ta_listen_options options;
    struct filter filter;
    ta_limits guest_limits;
    ta_limits locked_limits;
    char token[MAX_TOKEN_BYTES + 4];
    struct session_scope scope;
    struct buffer proxies; /* of struct subnet */

    /* References to it: from its endpoints, from messages, and from itself while it listens. */
    atomic_size_t reference_count;
    atomic_uint admitted; /* chooses the next member of a group */
    atomic_bool has_stopped;
    bool is_unreachable;
};

/* What is known of a peer before its first message. */
struct admission {
    struct pipe_peer peer;
    uint32_t quota; /* in which the connection is already counted */
    struct span session;
    bool has_token;
    bool is_page;
};

/* Returns the newest listener of this loop that still listens. */
struct listener *tai_listener_newest(ta_ctx *cx);

/* For a transport plugin: drains the endpoints, and drops the listener's reference to itself. */
void tai_listener_drain(struct listener *listener);

/* For a transport plugin: logs why the listener cannot be served at all, and stops it. */
void tai_listener_fail(struct listener *listener, const ta_error *why);

/* For a transport plugin: tells the native clients on this loop that it is about to drain. */
void tai_listener_announce_leaving(struct listener *listener);

/* Records, for /health, whether the listener is connected to its NATS server. */
void tai_listener_set_reachable(struct listener *listener, bool is_reachable);

/* Stops accepting, and drains its endpoints. It does nothing the second time. */
void tai_listener_stop(struct listener *listener);

void tai_listener_release(ta_ctx *cx, struct listener *listener);

/* Runs the user's callback for an event of the listener. */
void tai_listener_announce(ta_ctx *cx, struct listener *listener, ta_event_kind kind,
                           const ta_peer *peer, const ta_error *error);

/* The connection on stdio has ended. Stops the listener, and quits if the loop has no other. */
void tai_listener_end_stdio(struct listener *listener, const ta_error *error);

/* The one connection of a socket has ended. Stops its listeners, and may quit as for stdio. */
void tai_listener_end_single(struct listening_socket *socket);

void tai_listener_stop_all(ta_ctx *cx, bool inproc_too);

#endif
