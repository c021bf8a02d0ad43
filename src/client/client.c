/*
 * Clients: keeping a remote connected to the first of its URLs that answers.
 *
 * A round tries each URL once. Rounds are spaced by a delay that doubles, with jitter so that the
 * clients of a server that has restarted do not all come at once. While a connection is cut, rounds
 * begin at the URL that it had.
 */
#include "client/client.h"

#include "client/state.h"
#include "rpc/native/handshake.h"
#include "rpc/native/resume.h"
#include "rpc/outgoing.h"
#include "transport/pipe_link.h"
#include "transport/state.h"
#include "transport/states.h"

#include <tellask/heap.h>

enum {
    LONGEST_DELAY_MS = 2000,
    STEADY_MS = 1000,  /* a connection that lasted this long resets the delay */
    REFUSED_MS = 1000, /* a server that refuses connections for this long has gone */
};

static uint32_t attempt_ms(const struct client *client)
{
    return (uint32_t)(client->options.timeout_ms / client_url_count(client));
}

void tai_client_free_memory(struct client *client)
{
    for (size_t i = 0; i < client_url_count(client); i++)
        tai_url_free(&buffer_items(&client->urls, struct url)[i]);
    tai_buffer_free(&client->urls);
    tai_filter_close(&client->filter);
    ta_free(client->reach);
    ta_free(client->text);
    ta_free(client);
}

static void destroy(struct client *client)
{
    ta_ctx *cx = client->remote.cx;
    tai_dial_cancel(&client->dial);
    tai_http_dial_cancel(&client->http_dial);
    if (client->dialer.way)
        client->plugin->hang_up(&client->dialer);
    tai_remote_close(&client->remote);
    list_remove(&client->in_net);
    list_remove(&client->attempt.link);
    tai_timers_clear(&cx->timers, &client->timer);
    tai_timers_clear(&cx->timers, &client->leaving);
    for (int i = 0; i < CLIENT_TIMERS; i++)
        tai_timers_unreserve(&cx->timers);
    cx->sources -= !client->remote.hopeless;
    tai_client_free_memory(client);
}

static void lose_hope(struct client *client)
{
    client->remote.hopeless = true;
    client->remote.cx->sources--;
    tai_remote_give_up(&client->remote);
}

static void try_again(struct client *client, const ta_error *why);

static void on_silence(ta_ctx *cx, struct timer *timer)
{
    (void)cx;
    struct client *client = container_of(timer, struct client, timer);
    ta_error silent = {TA_EDEADLINE, "",
                       "it accepted the connection but did not answer rpc.hello; for a server that "
                       "ignores unknown methods, add ?dialect=plain"};
    if (client->greeter) {
        tai_endpoint_fail(&client->greeter->endpoint, &silent);
        return;
    }
    tai_http_dial_cancel(&client->http_dial);
    try_again(client, &(ta_error){TA_EDEADLINE, "", "no answer in time"});
}

static void await_answer(struct client *client)
{
    ta_ctx *cx = client->remote.cx;
    tai_timers_set(&cx->timers, &client->timer, tai_loop_later(cx, attempt_ms(client)), on_silence);
}

static void attempt(ta_ctx *cx, struct task *task)
{
    struct client *client = container_of(task, struct client, attempt);
    size_t index = (client->first_url + client->tried++) % client_url_count(client);
    client->url = &buffer_items(&client->urls, struct url)[index];
    if (client->plugin) {
        tai_client_dial_service(client);
        return;
    }
    if (client->url->scheme != SCHEME_HTTP) {
        tai_dial_start(&client->dial, client->url, attempt_ms(client));
        return;
    }
    await_answer(client);
    tai_http_dial_start(&client->http_dial, cx, client->url, &client->owner, attempt_ms(client));
}

static void on_delay_over(ta_ctx *cx, struct timer *timer)
{
    task_queue(&cx->tasks, &container_of(timer, struct client, timer)->attempt);
}

static void try_again(struct client *client, const ta_error *why)
{
    ta_ctx *cx = client->remote.cx;
    tai_error_set(&client->remote.trouble, why->code, "%s", why->message);
    tai_timers_clear(&cx->timers, &client->timer);
    bool is_final = client->url->scheme == SCHEME_STDIO || why->code == TA_EINVAL;
    if (is_final && client_url_count(client) == 1) {
        lose_hope(client);
        return;
    }
    if (why->code == TA_EDENIED && client_url_count(client) == 1) {
        if (client->remote.connection)
            tai_connection_fail_to_resume(client->remote.connection, why->message);
        tai_remote_give_up(&client->remote);
    }
    if (client->tried < client_url_count(client)) {
        task_queue(&cx->tasks, &client->attempt);
        return;
    }
    uint32_t jitter = 0;
    cx->host->random(cx->host, &jitter, sizeof jitter);
    uint32_t delay_ms = client->delay_ms - jitter % (client->delay_ms / 2);
    tai_timers_set(&cx->timers, &client->timer, tai_loop_later(cx, delay_ms), on_delay_over);
    client->tried = 0;

    /* A waiting call should see several attempts before it gives up. */
    size_t longest = size_min(LONGEST_DELAY_MS, client->options.timeout_ms / 8);
    client->delay_ms =
        (uint32_t)size_max(size_min((size_t)client->delay_ms * 2, longest), FIRST_DELAY_MS);
}

static void announce(struct client *client, ta_event event)
{
    event.url = client->url->text;
    if (client->remote.handle)
        tai_owner_announce(client->remote.cx, client->options.on_event, client->options.user,
                           event);
}

static void has_room(struct endpoint_owner *owner)
{
    tai_remote_resume(&container_of(owner, struct client, owner)->remote);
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

static void take_up(struct client *client, struct connection *connection)
{
    client->greeter = NULL;
    tai_timers_clear(&connection->endpoint.cx->timers, &client->timer);
    client->opened_at = loop_now(connection->endpoint.cx);
    client->linked_url = client->url;
    client->refused_since = 0;
    client->remote.trouble.view.code = TA_OK;
    tai_remote_attach(&client->remote, connection);
}

/* A link that breaks again and again with nothing getting through counts as one long break. */
static void seek_link(struct client *client, struct connection *connection, const ta_error *why)
{
    ta_ctx *cx = connection->endpoint.cx;
    uint64_t progress = tai_resume_progress(connection);
    bool is_moving = progress != client->progress || !tai_resume_was_attempted(connection);
    if (is_moving) {
        client->progress = progress;
        client->progressed_at = loop_now(cx);
        client->delay_ms = FIRST_DELAY_MS;
    } else if (loop_now(cx) - client->progressed_at > cx->options.resume_ms * MILLISECOND) {
        tai_connection_fail_to_resume(connection,
                                      "its new links break before anything gets through");
    }
    client->first_url = (size_t)(client->url - buffer_items(&client->urls, struct url));
    client->tried = is_moving ? 0 : client_url_count(client);
    tai_remote_attach(&client->remote, connection);
    try_again(client, &(ta_error){TA_ELOST, "", why ? why->message : "the link has closed"});
}

static void replace_connection(struct client *client, const char *why)
{
    client->first_url = 0;
    client->tried = client_url_count(client);
    if (loop_now(client->remote.cx) - client->opened_at > STEADY_MS * MILLISECOND)
        client->delay_ms = FIRST_DELAY_MS;
    try_again(client, &(ta_error){TA_ELOST, "", why});
}

/* A client on NATS has been told by its tunnel. */
static void server_leaves(struct endpoint_owner *owner, struct endpoint *endpoint)
{
    const struct connection *connection = connection_of(endpoint);
    struct client *client = container_of(owner, struct client, owner);
    struct remote *remote = &client->remote;
    if (connection == remote->connection && remote->handle && !client->plugin &&
        client->url->scheme != SCHEME_STDIO && tai_failover_leave(remote))
        replace_connection(client, "the server is leaving");
}

/* If it was cut, the search for a link is under way; and if that was in vain, calls wait no more.
 */
static void lose_connection(struct client *client, struct connection *connection,
                            const ta_error *why)
{
    bool is_seeking = connection->link == &tai_no_link;
    tai_remote_attach(&client->remote, NULL);
    client->first_url = 0;
    if (is_seeking && !client->greeter && !client->moves_on)
        tai_remote_give_up(&client->remote);
    if (!is_seeking)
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
        tai_remote_resume(&client->remote);
        if (connection->may_lose_tells && !client->remote.connection)
            announce(client,
                     (ta_event){.kind = kind, .peer = &connection->endpoint.peer, .error = error});
        return;
    }
    bool is_greeter = kind == TA_EVENT_DISCONNECTED && connection == client->greeter;
    if (kind == TA_EVENT_CONNECTED || kind == TA_EVENT_RESUMED) {
        take_up(client, connection);
    } else if (kind == TA_EVENT_INTERRUPTED) {
        seek_link(client, connection, error);
    } else if (!is_greeter) {
        lose_connection(client, connection, why);
    } else {
        client->greeter = NULL;
        if (connection->link != &tai_no_link)
            try_again(client, why);
    }
    if (!client->remote.handle)
        tai_remote_resume(&client->remote);
    if (!is_greeter)
        announce(client,
                 (ta_event){.kind = kind, .peer = &connection->endpoint.peer, .error = error});
}

static struct connection_options options_of(const struct client *client)
{
    const struct url *url = client->url;
    struct endpoint_options endpoint = {.dials = true,
                                        .crosses_network = url->scheme < SCHEME_STDIO,
                                        .coding = client->remote.coding,
                                        .handshake = &tai_handshake};
    return (struct connection_options){
        .endpoint = endpoint, .dialect = url->dialect, .may_resume = url->may_resume};
}

/* `connection` is NULL if memory has run out. */
static void greet(struct client *client, struct connection *connection)
{
    client->greeter = connection;
    if (!connection) {
        try_again(client, &tai_out_of_memory);
        return;
    }
    tai_error_set(&client->remote.trouble, TA_EDEADLINE,
                  "it accepted the connection but did not answer rpc.hello");
    if (client->url->scheme != SCHEME_STDIO)
        await_answer(client);
    tai_handshake_send(connection, client->remote.connection);
}

void tai_client_begin_handshake(struct client *client, struct pipe *pipe, const ta_error *error)
{
    if (!pipe) {
        try_again(client, error);
        return;
    }
    struct pipe_peer peer;
    pipe->ops->peer(pipe, &peer);
    greet(client,
          tai_pipe_link_open(client->remote.cx, pipe, &peer, &client->owner, options_of(client)));
}

/*
 * A connection does not outlive its listener. So if the server's own port refuses connections,
 * there is nothing to resume. A proxy's port says nothing about the server behind it.
 */
static void check_for_dead_server(struct client *client, bool is_refused)
{
    struct connection *connection = client->remote.connection;
    if (!connection || !connection->endpoint.is_suspended || !connection->is_direct ||
        client->url != client->linked_url)
        return;
    uint64_t now = loop_now(connection->endpoint.cx);
    if (!is_refused || client->refused_since == 0) {
        client->refused_since = is_refused ? now : 0;
    } else if (now - client->refused_since >= REFUSED_MS * MILLISECOND) {
        client->moves_on = true;
        tai_connection_abandon(connection,
                               "the server has gone, and nothing listens at its address");
        client->moves_on = false;
    }
}

static void end_attempt(struct client *client, struct pipe *pipe, const ta_error *error)
{
    check_for_dead_server(client, !pipe && error->code == TA_ENOTSENT);
    tai_client_begin_handshake(client, pipe, error);
}

static void dialed(struct dial *dial, struct pipe *pipe, const ta_error *error)
{
    end_attempt(container_of(dial, struct client, dial), pipe, error);
}

static void dialed_http(struct http_dial *dial, struct pipe *pipe, const ta_error *error)
{
    end_attempt(container_of(dial, struct client, http_dial), pipe, error);
}

static void dialed_for_post(struct http_dial *dial, struct http_client *fetcher)
{
    struct client *client = container_of(dial, struct client, http_dial);
    greet(client, tai_post_link_open(fetcher, options_of(client)));
}

/* A client that has been disconnected goes once its waiting calls have left. */
static void emptied(struct remote *remote)
{
    struct client *client = container_of(remote, struct client, remote);
    if (remote->handle)
        return;
    if (remote->connection)
        tai_connection_drain(remote->connection, client->patient);
    else if (client->greeter)
        tai_endpoint_fail(&client->greeter->endpoint, NULL);
    else if (!tai_failover_leaver(remote, 0))
        destroy(client);
}

static void on_left_too_long(ta_ctx *cx, struct timer *timer)
{
    (void)cx;
    tai_remote_give_up(&container_of(timer, struct client, leaving)->remote);
}

/* As with any wait for a connection, the time runs from the loop's next pass. */
static void on_leaving(ta_ctx *cx, struct timer *timer)
{
    tai_timers_set(&cx->timers, timer, tai_loop_later(cx, cx->options.drain_ms), on_left_too_long);
}

static void disconnect(struct remote *remote)
{
    struct client *client = container_of(remote, struct client, remote);
    client->patient = true;
    tai_remote_retire(remote);
    tai_timers_set(&remote->cx->timers, &client->leaving, 0, on_leaving);
}

void tai_client_start(struct client *client)
{
    ta_ctx *cx = client->remote.cx;
    client->remote.emptied = emptied;
    client->remote.disconnect = disconnect;
    client->owner.notice = notice;
    client->owner.has_room = has_room;
    client->owner.keep_session = keep_session;
    client->owner.server_leaves = server_leaves;
    client->dial = (struct dial){.cx = cx, .done = dialed};
    client->http_dial.done = dialed_http;
    client->http_dial.done_for_post = dialed_for_post;
    client->delay_ms = FIRST_DELAY_MS;
    client->attempt.run = attempt;
    if (client->plugin)
        tai_client_prepare_service(client);
    list_append(&client_loop(cx)->clients, &client->in_net);
    cx->sources++;

    if (client->remote.trouble.view.code == TA_OK) {
        task_queue(&cx->tasks, &client->attempt);
    } else {
        lose_hope(client);
        tai_loop_adopt_error(cx, &client->remote.trouble.view);
    }
}

int ta_raw_disconnect(ta_ctx *cx, ta_handle to)
{
    cx = loop_of(cx);
    if (!reference_find(cx, to) && (!to || loop_owns(cx, to)))
        return tai_reference_stale(cx, to);
    struct proxy *proxy = proxy_find(cx, to);
    if (!proxy || !proxy->ops->close)
        return loop_fail(cx, TA_EINVAL,
                         "ta_disconnect is for a reference from ta_connect on this loop");
    proxy->ops->close(proxy);
    return TA_OK;
}

bool tai_client_flush_all(ta_ctx *cx)
{
    bool flushed = !transport_loop(cx)->plugin || transport_loop(cx)->plugin->is_flushed(cx);
    list_each (node, &client_loop(cx)->clients) {
        struct remote *remote = &container_of(node, struct client, in_net)->remote;
        struct connection *connection = remote->connection;
        struct endpoint *endpoint = connection ? &connection->endpoint : NULL;
        if (endpoint && endpoint->dialect->request_ack && !tai_outgoing_is_flushed(endpoint))
            endpoint->dialect->request_ack(endpoint);
        flushed &= !tai_remote_has_waiting(remote) &&
                   (!connection || tai_outgoing_is_flushed(&connection->endpoint));
        for (size_t i = 0; (connection = tai_failover_leaver(remote, i)); i++)
            flushed &= tai_outgoing_is_flushed(&connection->endpoint);
    }
    return flushed;
}

void tai_client_disconnect_all(ta_ctx *cx)
{
    list_each (node, &client_loop(cx)->clients) {
        struct client *client = container_of(node, struct client, in_net);
        if (client->remote.handle || client->patient)
            tai_remote_resume(&client->remote);
        client->patient = false;
        tai_remote_retire(&client->remote);
    }
}

void tai_client_free_all(ta_ctx *cx)
{
    while (!list_is_empty(&client_loop(cx)->clients))
        destroy(container_of(client_loop(cx)->clients.next, struct client, in_net));
}
