#include "client/reconnect.h"

#include "base/features.h"
#include "client/post.h"
#include "rpc/native/handshake.h"
#include "transport/pipe_link.h"
#include "transport/states.h"

enum {
    LONGEST_DELAY_MS = 2000,
    REFUSED_MS = 1000, /* a server that refuses connections for this long has gone */
};

static uint32_t attempt_ms(const struct client *client)
{
    return (uint32_t)(client->options.timeout_ms / client_url_count(client));
}

void tai_reconnect_stop(struct client *client)
{
    client->remote.has_failed_for_good = true;
    client->remote.cx->sources--;
    tai_remote_give_up(&client->remote);
}

static void on_no_answer(ta_ctx *cx, struct timer *timer)
{
    (void)cx;
    struct client *client = container_of(timer, struct client, timer);
    ta_error silent = {TA_EDEADLINE, "",
                       "it accepted the connection but did not answer rpc.hello; for a server that "
                       "ignores unknown methods, add ?dialect=plain"};
    if (client->handshaking) {
        tai_endpoint_fail(&client->handshaking->endpoint, &silent);
        return;
    }
    if (HAS_HTTP)
        tai_http_dial_cancel(&client->http_dial);
    tai_reconnect_retry(client, &(ta_error){TA_EDEADLINE, "", "no answer in time"});
}

static void await_answer(struct client *client)
{
    ta_ctx *cx = client->remote.cx;
    tai_timers_set(&cx->timers, &client->timer, tai_loop_later(cx, attempt_ms(client)),
                   on_no_answer);
}

/* A client that has a connection to resume, or is pinned, keeps its instance. */
static void dial_service(struct client *client)
{
    if (!client->failover.is_pinned && !client->remote.connection)
        client->dialer.instance = instance_in_url(client->url);
    client->plugin->dial(&client->dialer, client->url);
}

static void attempt(ta_ctx *cx, struct task *task)
{
    struct client *client = container_of(task, struct client, attempt);
    size_t index = (client->first_url + client->tried++) % client_url_count(client);
    client->url = &buffer_items(&client->urls, struct url)[index];
    if (client->plugin) {
        dial_service(client);
        return;
    }
    if (client->url->scheme == SCHEME_FD) {
        struct pipe *pipe = client->adopted;
        client->adopted = NULL;
        tai_reconnect_on_dialed(client, pipe, &(ta_error){TA_ELOST, "", "its socket has closed"});
        return;
    }
    if (client->url->scheme != SCHEME_HTTP) {
        tai_dial_start(&client->dial, client->url, attempt_ms(client));
        return;
    }
    await_answer(client);
    if (HAS_HTTP)
        tai_http_dial_start(&client->http_dial, cx, client->url, &client->owner,
                            attempt_ms(client));
}

static void on_delay_over(ta_ctx *cx, struct timer *timer)
{
    task_queue(&cx->tasks, &container_of(timer, struct client, timer)->attempt);
}

void tai_reconnect_retry(struct client *client, const ta_error *why)
{
    ta_ctx *cx = client->remote.cx;
    tai_error_set(&client->remote.last_error, why->code, "%s", why->message);
    tai_timers_clear(&cx->timers, &client->timer);
    bool is_final = scheme_is_inherited(client->url->scheme) || why->code == TA_EINVAL;
    if (is_final && client_url_count(client) == 1) {
        tai_reconnect_stop(client);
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

    /* A queued call should see several attempts before it times out. */
    size_t longest = size_min(LONGEST_DELAY_MS, client->options.timeout_ms / 8);
    client->delay_ms =
        (uint32_t)size_max(size_min((size_t)client->delay_ms * 2, longest), FIRST_DELAY_MS);
}

static struct connection_options options_of(const struct client *client)
{
    const struct url *url = client->url;
    struct endpoint_options endpoint = {.dials = true,
                                        .crosses_network = scheme_can_redial(url->scheme),
                                        .coding = client->remote.coding,
                                        .handshake = &tai_handshake};
    return (struct connection_options){
        .endpoint = endpoint, .dialect_choice = url->dialect_choice, .may_resume = url->may_resume};
}

/* `connection` is NULL if memory has run out. */
static void begin_handshake(struct client *client, struct connection *connection)
{
    client->handshaking = connection;
    if (!connection) {
        tai_reconnect_retry(client, &tai_out_of_memory);
        return;
    }
    tai_error_set(&client->remote.last_error, TA_EDEADLINE,
                  "it accepted the connection but did not answer rpc.hello");
    if (!scheme_is_inherited(client->url->scheme))
        await_answer(client);
    tai_handshake_send(connection, client->remote.connection);
}

void tai_reconnect_on_dialed(struct client *client, struct pipe *pipe, const ta_error *error)
{
    if (!pipe) {
        tai_reconnect_retry(client, error);
        return;
    }
    struct pipe_peer peer;
    pipe->ops->peer(pipe, &peer);
    begin_handshake(client, tai_pipe_link_open(client->remote.cx, pipe, &peer, &client->owner,
                                               options_of(client)));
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
        client->is_failing_over = true;
        tai_connection_abandon(connection,
                               "the server has gone, and nothing listens at its address");
        client->is_failing_over = false;
    }
}

static void end_attempt(struct client *client, struct pipe *pipe, const ta_error *error)
{
    check_for_dead_server(client, !pipe && error->code == TA_ENOTSENT);
    tai_reconnect_on_dialed(client, pipe, error);
}

static void dialed(struct dial *dial, struct pipe *pipe, const ta_error *error)
{
    end_attempt(container_of(dial, struct client, dial), pipe, error);
}

static void dialed_http(struct http_dial *dial, struct pipe *pipe, const ta_error *error)
{
    end_attempt(container_of(dial, struct client, http_dial), pipe, error);
}

static void dialed_for_post(struct http_dial *dial, struct http_client *http)
{
    struct client *client = container_of(dial, struct client, http_dial);
    begin_handshake(client, tai_post_link_open(http, options_of(client)));
}

void tai_reconnect_init(struct client *client)
{
    client->dial = (struct dial){.cx = client->remote.cx, .done = dialed};
    client->http_dial.done = dialed_http;
    client->http_dial.done_for_post = HAS_HTTP ? dialed_for_post : NULL;
    client->delay_ms = FIRST_DELAY_MS;
    client->attempt.run = attempt;
}
