/*
 * An endpoint's owner: the listener that accepted it, or the client that dialed it. The owner
 * sets the rules for the peer's calls, and hears of the endpoint's events.
 */
#ifndef RPC_OWNER_H
#define RPC_OWNER_H

#include "base/secret.h"
#include "session/state.h"

#include <tellask/net.h>
#include <tellask/runtime.h>

struct endpoint;

/* Its functions may run turns, except `has_room`. */
struct endpoint_owner {
    /* After TA_EVENT_DISCONNECTED, the endpoint is freed when this returns. */
    void (*notice)(struct endpoint_owner *owner, struct endpoint *endpoint, ta_event_kind kind,
                   const ta_error *error);

    const char *token; /* that a client shows, or a listener requires; NULL for none */

    /* For a client. */

    void (*has_room)(struct endpoint_owner *owner);
    void (*keep_session)(struct endpoint_owner *owner, struct span id); /* empty if it has ended */
    struct secret_text session;

    /* Runs before the asks in flight fail. It may remove some, to send them again. May be NULL. */
    void (*rescue_asks)(struct endpoint_owner *owner, struct endpoint *endpoint);

    /* As tai_retry_log_settled. If this is NULL, the owner makes no automatic retries. */
    int64_t (*settled)(struct endpoint_owner *owner, const struct endpoint *endpoint);

    /* The server has announced that it will close. May be NULL. */
    void (*server_leaves)(struct endpoint_owner *owner, struct endpoint *endpoint);

    /* For a listener. */

    /* Takes the connection's link, and has its handshake read again on another loop. */
    void (*pass_on)(struct endpoint_owner *owner, struct endpoint *endpoint, unsigned loop);

    ta_intercept_fn *intercept;
    void *user;
    const ta_limits *guest_limits;  /* for a peer that has not logged in */
    const ta_limits *locked_limits; /* for a peer that has not shown the token */
    uint32_t
        access_hash; /* equal for listeners with the same token and interceptor; 0 with neither */
    struct session_scope *scope; /* NULL if `access_hash` is 0 */
    bool hides_interface;
    bool passes_metadata;
    bool is_relay;   /* it is a relay: see server/upstream.h */
    bool is_gateway; /* it is a gateway, which serves no native connection itself */

    /* Unless 0, each resume key's secret begins with it, so that a gateway can find the server. */
    uint64_t instance;
};

/* Runs the user's callback for an event as a turn, if there is one. */
void tai_owner_announce(ta_ctx *cx, ta_event_fn *on_event, void *user, ta_event event);

/* The same within a turn that has begun. `on_event` is not NULL. */
void tai_owner_call(ta_ctx *cx, ta_event_fn *on_event, void *user, const ta_event *event);

#endif
