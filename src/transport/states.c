#include "transport/states.h"

#include "rpc/outgoing.h"

#include <tellask/heap.h>

/* Closing a socket with unread input can destroy our last output, so we keep reading this long. */
enum { LINGER_MS = 250 };

/* The share of max_buffer_bytes that each interrupted connection is assumed to use. */
#define INTERRUPTED_BYTES (16 * KIB)

/* No event leads back to the handshake, so its number, 0, marks the events that a state ignores. */
static const uint8_t transitions[CONNECTION_STATES][CONNECTION_EVENTS] = {
    [CONNECTION_HANDSHAKE] = {[ON_HANDSHAKE_DONE] = CONNECTION_OPEN,
                              [ON_HAND_OVER] = CONNECTION_HANDING_OVER,
                              [ON_DRAIN] = CONNECTION_DRAINING,
                              [ON_FAILURE] = CONNECTION_FAILED},
    [CONNECTION_HANDING_OVER] = {[ON_DRAIN] = CONNECTION_FAILED, [ON_FAILURE] = CONNECTION_FAILED},
    [CONNECTION_OPEN] = {[ON_LINK_LOST] = CONNECTION_INTERRUPTED,
                         [ON_DRAIN] = CONNECTION_DRAINING,
                         [ON_FAILURE] = CONNECTION_FAILED},
    [CONNECTION_INTERRUPTED] = {[ON_NEW_LINK] = CONNECTION_OPEN,
                                [ON_DRAIN] = CONNECTION_DRAINING_INTERRUPTED,
                                [ON_FAILURE] = CONNECTION_FAILED},
    [CONNECTION_DRAINING] = {[ON_LINK_LOST] = CONNECTION_DRAINING_INTERRUPTED,
                             [ON_DRAINED] = CONNECTION_CLOSING,
                             [ON_FAILURE] = CONNECTION_FAILED},
    [CONNECTION_DRAINING_INTERRUPTED] =
        {[ON_NEW_LINK] = CONNECTION_DRAINING, [ON_FAILURE] = CONNECTION_FAILED},
    [CONNECTION_CLOSING] = {[ON_FLUSHED] = CONNECTION_LINGERING, [ON_FAILURE] = CONNECTION_FAILED},
    [CONNECTION_LINGERING] = {[ON_FAILURE] = CONNECTION_FAILED},
};

/* How each state looks to the endpoint. */
static const uint8_t endpoint_states[CONNECTION_STATES] = {
    [CONNECTION_HANDSHAKE] = ENDPOINT_HANDSHAKE,
    [CONNECTION_HANDING_OVER] = ENDPOINT_HANDSHAKE,
    [CONNECTION_OPEN] = ENDPOINT_OPEN,
    [CONNECTION_INTERRUPTED] = ENDPOINT_OPEN,
    [CONNECTION_DRAINING] = ENDPOINT_DRAINING,
    [CONNECTION_DRAINING_INTERRUPTED] = ENDPOINT_DRAINING,
    [CONNECTION_CLOSING] = ENDPOINT_CLOSING,
    [CONNECTION_LINGERING] = ENDPOINT_CLOSING,
    [CONNECTION_FAILED] = ENDPOINT_FAILED,
};

/* Timers. */

static void set_timer(struct connection *connection, struct timer *timer, uint64_t milliseconds,
                      timer_fn *fire)
{
    ta_ctx *cx = connection->endpoint.cx;
    tai_timers_set(&cx->timers, timer, tai_loop_later(cx, milliseconds), fire);
}

static void on_token_timeout(ta_ctx *cx, struct timer *timer)
{
    (void)cx;
    struct endpoint *endpoint = &container_of(timer, struct connection, timer)->endpoint;
    ta_error late = error_of(TA_EDENIED, "no token came in time (option request_ms)");
    if (endpoint->login.is_locked)
        tai_endpoint_reject(endpoint, &late);
}

static void on_resume_timeout(ta_ctx *cx, struct timer *timer)
{
    (void)cx;
    tai_connection_fail_to_resume(container_of(timer, struct connection, timer),
                                  "no new link in time (option resume_ms)");
}

/* Input for a closed socket resets it, and its unsent output is lost. So we wait while it sends. */
static void on_linger_timeout(ta_ctx *cx, struct timer *timer)
{
    struct connection *connection = container_of(timer, struct connection, timer);
    struct link *link = connection->link;
    if (connection->endpoint.cause || connection->lingered_ms >= cx->options.drain_ms ||
        !link->is_sending || !link->is_sending(link)) {
        tai_connection_transition(connection, ON_FAILURE);
        return;
    }
    connection->lingered_ms += LINGER_MS;
    set_timer(connection, timer, LINGER_MS, on_linger_timeout);
}

/* A loop that is closing ends its connections itself, after its actors. */
static void on_drain_timeout(ta_ctx *cx, struct timer *timer)
{
    struct connection *connection = container_of(timer, struct connection, drain_timer);
    struct endpoint *endpoint = &connection->endpoint;
    if (rpc_loop(cx)->is_closing)
        return;
    if (!connection->awaits_answers || endpoint->state != ENDPOINT_DRAINING) {
        tai_endpoint_fail(endpoint, &tai_drain_overdue);
        return;
    }

    /* Allow a moment for the goodbye. Without one, the peer would wait for us to resume. */
    connection->awaits_answers = false;
    tai_outgoing_end_streams(endpoint);
    set_timer(connection, timer, LINGER_MS, on_drain_timeout);
    endpoint_review(endpoint);
}

void tai_connection_await_token(struct connection *connection)
{
    if (connection->endpoint.login.is_locked)
        set_timer(connection, &connection->timer, connection->endpoint.cx->options.request_ms,
                  on_token_timeout);
}

void tai_connection_limit_closing(struct connection *connection)
{
    if (!timer_is_set(&connection->drain_timer) && connection->state != CONNECTION_LINGERING)
        set_timer(connection, &connection->drain_timer, connection->endpoint.cx->options.drain_ms,
                  on_drain_timeout);
}

/* Transitions. */

static void enter(struct connection *connection)
{
    struct endpoint *endpoint = &connection->endpoint;
    ta_ctx *cx = endpoint->cx;
    switch (connection->state) {
    case CONNECTION_INTERRUPTED:
        if (!timer_is_set(&connection->drain_timer))
            set_timer(connection, &connection->timer, cx->options.resume_ms, on_resume_timeout);
        endpoint_review(endpoint);
        break;
    case CONNECTION_DRAINING:
    case CONNECTION_DRAINING_INTERRUPTED:
        tai_connection_limit_closing(connection);
        endpoint_review(endpoint);
        break;
    case CONNECTION_CLOSING:
        endpoint_flush_soon(endpoint);
        break;
    case CONNECTION_LINGERING:
        tai_timers_clear(&cx->timers, &connection->drain_timer);
        connection->lingered_ms = LINGER_MS;
        set_timer(connection, &connection->timer, LINGER_MS, on_linger_timeout);
        break;
    case CONNECTION_HANDING_OVER:
    case CONNECTION_FAILED:
        endpoint_review(endpoint);
        break;
    default:
        break;
    }
}

bool tai_connection_transition(struct connection *connection, enum connection_event event)
{
    struct endpoint *endpoint = &connection->endpoint;
    ta_ctx *cx = endpoint->cx;
    enum connection_state next = transitions[connection->state][event];
    if (next == CONNECTION_HANDSHAKE)
        return false;

    rpc_loop(cx)->interrupted -= connection_is_interrupted(connection);
    connection->state = next;
    rpc_loop(cx)->interrupted += connection_is_interrupted(connection);
    endpoint->state = endpoint_states[next];

    /* A suspended connection that fails stays suspended, since it still has no link. */
    if (next != CONNECTION_FAILED)
        endpoint->is_suspended =
            next == CONNECTION_HANDING_OVER || connection_is_interrupted(connection);
    tai_timers_clear(&cx->timers, &connection->timer);
    enter(connection);
    return true;
}

/* Interruptions. */

void tai_connection_interrupt(struct connection *connection, const ta_error *why)
{
    const ta_ctx *cx = connection->endpoint.cx;
    if (!tai_connection_transition(connection, ON_LINK_LOST))
        return;
    tai_endpoint_set_cause(&connection->endpoint, why);
    if (rpc_loop(cx)->interrupted > cx->options.limits.max_buffer_bytes / INTERRUPTED_BYTES)
        tai_connection_fail_to_resume(connection,
                                      "too many channels wait for a link (limit max_buffer_bytes)");
}

void tai_connection_fail_to_resume(struct connection *connection, const char *why)
{
    struct endpoint *endpoint = &connection->endpoint;
    struct error lost;
    tai_error_set(&lost, TA_ELOST, "%s, and the channel cannot resume: %s",
                  endpoint->cause ? endpoint->cause->message : "the link has closed", why);
    ta_free(endpoint->cause);
    endpoint->cause = NULL;
    tai_endpoint_fail(endpoint, &lost.view);
}

void tai_connection_abandon(struct connection *connection, const char *why)
{
    tai_connection_fail_to_resume(connection, why);
    tai_endpoint_destroy(&connection->endpoint, NULL);
}
