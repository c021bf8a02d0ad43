#include "transport/closing.h"

#include "rpc/exports.h"
#include "rpc/input.h"
#include "rpc/lifetime.h"
#include "rpc/outgoing.h"
#include "rpc/replies.h"
#include "transport/states.h"

static void do_nothing(struct link *link)
{
    (void)link;
}

struct link tai_no_link = {.update = do_nothing, .close = do_nothing};

/* Whether a draining connection still waits for answers, for streams or for news of its tells. */
static bool is_awaiting(const struct connection *connection)
{
    const struct endpoint *endpoint = &connection->endpoint;
    bool awaits_tells = connection->may_lose_tells && endpoint->out.last_tell_end > 0;
    return connection->awaits_answers &&
           (endpoint->asks.count + endpoint->references.streams > 0 || awaits_tells);
}

/* Without a link. */

void tai_connection_drop_link(struct connection *connection)
{
    struct endpoint *endpoint = &connection->endpoint;
    struct link *link = connection->link;
    if (link == &tai_no_link)
        return;
    connection->link = &tai_no_link;
    link->close(link);
    tai_account_set_transport_bytes(&endpoint->account, 0);
    tai_input_consume(&endpoint->in.bytes, &endpoint->account, input_size(&endpoint->in.bytes));
    endpoint->owner->notice(endpoint->owner, endpoint, TA_EVENT_INTERRUPTED, endpoint->cause);
}

/* A client that is closing waits for a new link only if it has something to wait for. */
static void review_interrupted(struct connection *connection)
{
    struct endpoint *endpoint = &connection->endpoint;
    bool is_needed = connection->state == CONNECTION_INTERRUPTED || is_awaiting(connection) ||
                     endpoint_confirmed(endpoint) < endpoint->out.last_tell_end ||
                     tai_exports_have_unsent(endpoint, false);
    if (connection_can_resume(connection) && is_needed)
        tai_connection_drop_link(connection);
    else
        tai_endpoint_destroy(endpoint, NULL);
}

/* With a link. */

/* A call that is kept anywhere holds its context, and a later context holds the first one. */
static bool has_calls_in_runtime(const struct endpoint *endpoint)
{
    struct context *context = endpoint->calls.context;
    return context && (context->references > 1 || context_first(context)->references > 1);
}

/* Shutdown may still drop a client's tells. The connection stays open so that it can say so. */
static bool must_stay_open(const struct endpoint *endpoint)
{
    const ta_ctx *cx = endpoint->cx;
    return cx->runtime->shutdown.runs_queued_calls && cx->number < cx->options.threads &&
           endpoint->dialect->announce_leaving && !endpoint->options.dials &&
           !endpoint->input_ended && !endpoint->cause && has_calls_in_runtime(endpoint);
}

static void review_draining(struct connection *connection)
{
    struct endpoint *endpoint = &connection->endpoint;
    bool is_idle = endpoint_is_idle(endpoint);
    if ((is_idle || endpoint_has_waiting_calls(endpoint)) && must_stay_open(endpoint)) {
        endpoint->dialect->announce_leaving(endpoint);
    } else if (is_idle && !is_awaiting(connection)) {
        if (endpoint->dialect->say_goodbye)
            endpoint->dialect->say_goodbye(endpoint, endpoint->cause);
        tai_connection_transition(connection, ON_DRAINED);
    }
}

/* Without acks, a peer confirms our tells only by closing its end after it has read ours. */
static bool has_delivered_all(const struct endpoint *endpoint)
{
    return tai_outgoing_is_flushed(endpoint) && !endpoint->login.is_held &&
           (endpoint->dialect->has_acks || endpoint->out.last_tell_end == 0);
}

/* Ends the calls that could otherwise wait for ever, on a connection that is about to close. */
static void end_stuck_calls(struct endpoint *endpoint)
{
    if (endpoint->input_ended && !endpoint_has_waiting_calls(endpoint))
        tai_endpoint_read_remains(endpoint);

    /* No answer and no credit can come any more, and our replies may be waiting for them. */
    if (endpoint->input_ended && !endpoint->in.stall->is_active)
        tai_endpoint_fail_asks(endpoint);
    if (endpoint->input_ended || endpoint->state >= ENDPOINT_DRAINING)
        tai_replies_end_watches_and_streams(endpoint);
}

static bool is_finished(const struct endpoint *endpoint)
{
    bool has_written_all =
        endpoint->output_lost || (endpoint_unwritten(endpoint) == 0 && !endpoint->login.is_held);
    return endpoint_has_failed(endpoint) ||
           (endpoint->options.dials && endpoint->peer_has_closed) ||
           (endpoint->input_ended && endpoint_is_idle(endpoint) && has_written_all);
}

static void review_linked(struct connection *connection)
{
    struct endpoint *endpoint = &connection->endpoint;
    if (!list_is_empty(&endpoint->out.waiting))
        tai_endpoint_wake_waiters(endpoint);
    end_stuck_calls(endpoint);
    if (is_finished(endpoint)) {
        tai_endpoint_destroy(endpoint, NULL);
        return;
    }
    if (endpoint->options.dials && (endpoint->input_ended || endpoint->output_lost))
        tai_connection_limit_closing(connection);
    if (connection->state == CONNECTION_DRAINING)
        review_draining(connection);
    if (connection->state == CONNECTION_CLOSING && has_delivered_all(endpoint))
        tai_connection_transition(connection, ON_FLUSHED);
}

void tai_connection_review(struct endpoint *endpoint)
{
    struct connection *connection = connection_of(endpoint);
    switch (connection->state) {
    case CONNECTION_FAILED:
        tai_endpoint_destroy(endpoint, NULL);
        break;
    case CONNECTION_HANDING_OVER:
        connection->handover.finish(connection);
        break;
    case CONNECTION_INTERRUPTED:
    case CONNECTION_DRAINING_INTERRUPTED:
        review_interrupted(connection);
        break;
    default:
        review_linked(connection);
    }
}
