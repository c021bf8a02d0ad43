#include "client/events.h"

#include "client/reconnect.h"
#include "rpc/native/resume.h"
#include "transport/states.h"

/* A connection that lasted this long resets the delay between rounds. */
enum { STEADY_MS = 1000 };

static void announce(struct client *client, ta_event event)
{
    event.url = client->url->text;
    if (client->remote.handle)
        tai_owner_announce(client->remote.cx, client->options.on_event, client->options.user,
                           event);
}

static void has_room(struct endpoint_owner *owner)
{
    call_queue_wake(&container_of(owner, struct client, owner)->remote.queue);
}

static void keep_session(struct endpoint_owner *owner, struct span id)
{
    struct secret secret;
    bool is_id = secret_read(&secret, id);
    if (!is_id && !*owner->session.text)
        return;
    owner->session = is_id ? tai_secret_text(&secret) : (struct secret_text){""};
    announce(container_of(owner, struct client, owner),
             (ta_event){.kind = TA_EVENT_SESSION, .session = is_id ? owner->session.text : NULL});
}

static void adopt_connection(struct client *client, struct connection *connection)
{
    client->handshaking = NULL;
    tai_timers_clear(&connection->endpoint.cx->timers, &client->timer);
    client->opened_at = loop_now(connection->endpoint.cx);
    client->linked_url = client->url;
    client->refused_since = 0;
    if (*connection->endpoint.retries.client_id)
        client->remote.retry_log = &client->failover.retry_log;
    client->remote.last_error.view.code = TA_OK;
    tai_remote_attach(&client->remote, connection);
}

/* Looks for a new link. Repeated breaks with no progress count as one against resume_ms. */
static void on_interrupted(struct client *client, struct connection *connection,
                           const ta_error *why)
{
    ta_ctx *cx = connection->endpoint.cx;
    uint64_t progress = tai_resume_progress(connection);
    bool has_progressed = progress != client->progress || !tai_resume_was_attempted(connection);
    if (has_progressed) {
        client->progress = progress;
        client->progressed_at = loop_now(cx);
        client->delay_ms = FIRST_DELAY_MS;
    } else if (loop_now(cx) - client->progressed_at > cx->options.resume_ms * MILLISECOND) {
        tai_connection_fail_to_resume(connection,
                                      "its new links break before anything gets through");
    }
    client->first_url = (size_t)(client->url - buffer_items(&client->urls, struct url));
    client->tried = has_progressed ? 0 : client_url_count(client);
    tai_remote_attach(&client->remote, connection);
    tai_reconnect_retry(client,
                        &(ta_error){TA_ELOST, "", why ? why->message : "the link has closed"});
}

static void replace_connection(struct client *client, const char *why)
{
    client->first_url = 0;
    client->tried = client_url_count(client);
    if (loop_now(client->remote.cx) - client->opened_at > STEADY_MS * MILLISECOND)
        client->delay_ms = FIRST_DELAY_MS;
    tai_reconnect_retry(client, &(ta_error){TA_ELOST, "", why});
}

/* A client on NATS ignores this, because its dialer has reported the same. */
static void server_leaves(struct endpoint_owner *owner, struct endpoint *endpoint)
{
    const struct connection *connection = connection_of(endpoint);
    struct client *client = container_of(owner, struct client, owner);
    struct remote *remote = &client->remote;
    if (connection == remote->connection && remote->handle && !client->plugin &&
        !scheme_is_inherited(client->url->scheme) && tai_failover_drain_connection(remote))
        replace_connection(client, "the server is leaving");
}

/*
 * An interrupted connection has no link, and the search for one is already under way. If it ends
 * because that search failed, the queued calls fail too.
 */
static void lose_connection(struct client *client, struct connection *connection,
                            const ta_error *why)
{
    bool was_interrupted = connection->link == &tai_no_link;
    tai_remote_attach(&client->remote, NULL);
    client->first_url = 0;
    if (was_interrupted && !client->handshaking && !client->is_failing_over)
        tai_remote_give_up(&client->remote);
    if (!was_interrupted)
        replace_connection(client, why->message);
}

static void notice(struct endpoint_owner *owner, struct endpoint *endpoint, ta_event_kind kind,
                   const ta_error *error)
{
    struct connection *connection = connection_of(endpoint);
    struct client *client = container_of(owner, struct client, owner);
    const ta_error *why =
        error ? error : &(ta_error){TA_ELOST, "", "the peer closed the connection"};
    if (tai_failover_forget(&client->remote, connection)) {
        call_queue_wake(&client->remote.queue);
        if (connection->may_lose_tells && !client->remote.connection)
            announce(client,
                     (ta_event){.kind = kind, .peer = &connection->endpoint.peer, .error = error});
        return;
    }
    bool is_failed_handshake = kind == TA_EVENT_DISCONNECTED && connection == client->handshaking;
    if (kind == TA_EVENT_CONNECTED || kind == TA_EVENT_RESUMED) {
        adopt_connection(client, connection);
    } else if (kind == TA_EVENT_INTERRUPTED) {
        on_interrupted(client, connection, error);
    } else if (!is_failed_handshake) {
        lose_connection(client, connection, why);
    } else {
        client->handshaking = NULL;
        if (connection->link != &tai_no_link)
            tai_reconnect_retry(client, why);
    }
    if (!client->remote.handle)
        call_queue_wake(&client->remote.queue);
    if (!is_failed_handshake)
        announce(client,
                 (ta_event){.kind = kind, .peer = &connection->endpoint.peer, .error = error});
}

static void rescue_asks(struct endpoint_owner *owner, struct endpoint *endpoint)
{
    struct connection *connection = connection_of(endpoint);
    struct client *client = container_of(owner, struct client, owner);
    if (connection != client->handshaking && client->remote.retry_log)
        tai_failover_retry_asks(&client->failover, &client->remote, connection);
}

static int64_t settled(struct endpoint_owner *owner, const struct endpoint *endpoint)
{
    return tai_retry_log_settled(&container_of(owner, struct client, owner)->failover.retry_log,
                                 endpoint);
}

void tai_client_events_init(struct client *client)
{
    client->owner.notice = notice;
    client->owner.has_room = has_room;
    client->owner.keep_session = keep_session;
    client->owner.rescue_asks = rescue_asks;
    client->owner.settled = settled;
    client->owner.server_leaves = server_leaves;
}
