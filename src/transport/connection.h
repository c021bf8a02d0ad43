/*
 * A connection: the driver of an endpoint that lasts for many calls. The user's manual calls it a
 * channel. Its bytes move through a *link*, and it does not know what kind.
 *
 * - The state changes only in tai_connection_transition. docs/architecture.md has the diagram.
 * - The input and the output can each end in any state. Those are flags of the endpoint.
 * - A connection that can resume outlives its link. It reads nothing more from a link that has
 *   ended, so its count of received bytes is final, and it keeps all unacknowledged output.
 * - CONNECTION_HANDSHAKE lasts until the peer's first message, and CONNECTION_HANDING_OVER until
 *   our answer to it is written. Every other state but CONNECTION_OPEN has a deadline.
 */
#ifndef TRANSPORT_CONNECTION_H
#define TRANSPORT_CONNECTION_H

#include "rpc/endpoint.h"
#include "transport/url.h"

/* Moves a connection's bytes. None of its functions runs users' code. */
struct link {
    /* Writes what it can, and acts on endpoint_wants_input and connection_output_is_over. */
    void (*update)(struct link *link);
    void (*close)(struct link *link);

    /* These mean the same as in pipe_ops. They may be NULL. */
    bool (*has_hung_up)(struct link *link);
    bool (*is_sending)(struct link *link);

    struct connection *connection; /* changes when the link is handed over */
};

enum connection_state {
    CONNECTION_HANDSHAKE,    /* it waits for the first message, or for the answer to ours */
    CONNECTION_HANDING_OVER, /* the handshake has shown that the link is for another connection */
    CONNECTION_OPEN,
    CONNECTION_INTERRUPTED, /* the link has ended, and it waits for a new one */
    CONNECTION_DRAINING,    /* it finishes the calls under way */
    CONNECTION_DRAINING_INTERRUPTED,
    CONNECTION_CLOSING,   /* it has said goodbye, and waits until its output has arrived */
    CONNECTION_LINGERING, /* it waits a moment for the peer to close first */
    CONNECTION_FAILED,    /* the next review destroys it */
    CONNECTION_STATES
};

enum connection_event {
    ON_HANDSHAKE_DONE,
    ON_HAND_OVER,
    ON_LINK_LOST,
    ON_NEW_LINK,
    ON_DRAIN,
    ON_DRAINED,
    ON_FLUSHED,
    ON_FAILURE,
    CONNECTION_EVENTS
};

/* What a handshake has learnt about resuming an earlier connection. See rpc/native/resume.h. */
struct handover {
    ta_handle to;      /* the caller handle of that connection's endpoint */
    uint64_t received; /* how much of its output the peer has */
    uint64_t instance; /* that the resume key names, for a gateway */
    uint32_t attempt;
    void (*finish)(struct connection *connection); /* the review, in CONNECTION_HANDING_OVER */
};

struct connection_options {
    struct endpoint_options endpoint;
    enum dialect_choice dialect_choice;
    bool takes_either_encoding; /* the peer's first byte then chooses JSON or MessagePack */
    bool may_resume;
};

struct connection {
    struct endpoint endpoint;
    struct link *link;
    enum connection_state state;
    enum dialect_choice dialect_choice;
    struct timer timer;       /* bounds the present state; a transition clears it */
    struct timer drain_timer; /* bounds all the states of closing together */
    uint32_t lingered_ms;     /* by the time that `timer` fires next */
    uint32_t source;          /* of the first link, as in a pipe_peer */
    struct handover handover;

    bool takes_either_encoding;
    bool may_resume;     /* its URL allows that */
    bool is_resumable;   /* and both sides have agreed */
    bool is_direct;      /* on a client: the last link did not go through a proxy */
    bool awaits_answers; /* draining also waits for the answers to our asks */
    bool may_lose_tells; /* the server is leaving, and has yet to say what became of our tells */
};

/* The link of a connection that has none. Its functions do nothing. */
extern struct link tai_no_link;

/* The endpoint must be a connection's. */
static inline struct connection *connection_of(const struct endpoint *endpoint)
{
    return container_of(endpoint, struct connection, endpoint);
}

/* Only a connection has a handshake. */
static inline bool endpoint_is_connection(const struct endpoint *endpoint)
{
    return endpoint->options.handshake != NULL;
}

/* The connection of this loop whose endpoint has this caller handle; or NULL. */
static inline struct connection *connection_find(const ta_ctx *cx, ta_handle caller)
{
    const struct endpoint *endpoint = endpoint_find(cx, caller);
    return endpoint && endpoint_is_connection(endpoint) ? connection_of(endpoint) : NULL;
}

static inline bool connection_is_interrupted(const struct connection *connection)
{
    return connection->state == CONNECTION_INTERRUPTED ||
           connection->state == CONNECTION_DRAINING_INTERRUPTED;
}

/* Whether it would wait for a new link if this one ended now. Only a client does while draining. */
static inline bool connection_can_resume(const struct connection *connection)
{
    const struct endpoint *endpoint = &connection->endpoint;
    return connection->is_resumable && !endpoint->peer_has_closed &&
           endpoint_is_reading(endpoint) &&
           (endpoint->state == ENDPOINT_OPEN ||
            (endpoint->state == ENDPOINT_DRAINING && endpoint->options.dials));
}

/* Whether the link should tell the peer that no more will come. */
static inline bool connection_output_is_over(const struct connection *connection)
{
    const struct endpoint *endpoint = &connection->endpoint;
    return endpoint->state == ENDPOINT_CLOSING && !endpoint->login.is_held &&
           endpoint->out.written == endpoint->out.queue.committed;
}

/* Returns NULL if memory runs out. Then the link is still the caller's. */
struct connection *tai_connection_open(ta_ctx *cx, struct link *link, const struct pipe_peer *peer,
                                       struct endpoint_owner *owner,
                                       struct connection_options options);

/* The link has read `size` bytes into the input. See tai_endpoint_received. */
void tai_connection_received(struct connection *connection, size_t size);

/* The link's input has ended. `error` is NULL for an orderly end. */
void tai_connection_input_ended(struct connection *connection, const ta_error *error);

/* Ends the handshake, and tells the owner. It does nothing the second time. */
void tai_connection_opened(struct connection *connection);

/* Finishes what is under way, within drain_ms, and then closes. */
void tai_connection_drain(struct connection *connection, bool awaits_answers);

#endif
