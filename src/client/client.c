#include "client/client.h"

#include "base/features.h"
#include "client/events.h"
#include "client/reconnect.h"
#include "client/service.h"
#include "client/state.h"
#include "rpc/outgoing.h"
#include "transport/state.h"

#include <tellask/heap.h>

void tai_client_free_memory(struct client *client)
{
    for (size_t i = 0; i < client_url_count(client); i++)
        tai_url_free(&buffer_items(&client->urls, struct url)[i]);
    tai_buffer_free(&client->urls);
    tai_filter_close(&client->filter);
    ta_free(client->spec);
    ta_free(client->text);
    ta_free(client);
}

static void destroy(struct client *client)
{
    ta_ctx *cx = client->remote.cx;
    if (client->adopted)
        client->adopted->ops->close(client->adopted);
    tai_dial_cancel(&client->dial);
    if (HAS_HTTP)
        tai_http_dial_cancel(&client->http_dial);
    if (client->dialer.state)
        client->plugin->hang_up(&client->dialer);
    tai_remote_close(&client->remote);
    list_remove(&client->in_loop);
    list_remove(&client->attempt.link);
    tai_timers_clear(&cx->timers, &client->timer);
    tai_timers_clear(&cx->timers, &client->drain_timer);
    tai_timers_unreserve(&cx->timers, CLIENT_TIMERS);
    cx->sources -= !client->remote.has_failed_for_good;
    tai_client_free_memory(client);
}

/* A disconnected client is freed once its queued calls have left and its connections have ended. */
static void emptied(struct remote *remote)
{
    struct client *client = container_of(remote, struct client, remote);
    if (remote->handle)
        return;
    if (remote->connection)
        tai_connection_drain(remote->connection, client->awaits_answers);
    else if (client->handshaking)
        tai_endpoint_fail(&client->handshaking->endpoint, NULL);
    else if (!tai_failover_draining(remote, 0))
        destroy(client);
}

static void on_drain_timeout(ta_ctx *cx, struct timer *timer)
{
    (void)cx;
    tai_remote_give_up(&container_of(timer, struct client, drain_timer)->remote);
}

/* The time for draining runs from the loop's next pass, as a remote's timeout does. */
static void start_drain_timer(ta_ctx *cx, struct timer *timer)
{
    tai_timers_set(&cx->timers, timer, tai_loop_later(cx, cx->options.drain_ms), on_drain_timeout);
}

static void disconnect(struct remote *remote)
{
    struct client *client = container_of(remote, struct client, remote);
    client->awaits_answers = true;
    tai_remote_close_reference(remote);
    tai_timers_set(&remote->cx->timers, &client->drain_timer, 0, start_drain_timer);
}

/* The descriptor is ours as soon as ta_connect returns, although the loop has not run yet. */
static int adopt_descriptor(struct client *client)
{
    struct host *host = client->remote.cx->host;
    struct error *error = &client->remote.last_error;
    const struct url *url = buffer_items(&client->urls, struct url);
    struct addresses found;
    if (url->scheme != SCHEME_FD)
        return TA_OK;
    if (tai_url_find_inherited(url, host, &found, error) != TA_OK)
        return error->view.code;
    if (found.count > 1)
        return tai_error_set(error, TA_EINVAL, "%zu sockets have that name", found.count);
    return host->connect(host, found.items, &client->adopted, error);
}

void tai_client_start(struct client *client)
{
    ta_ctx *cx = client->remote.cx;
    client->remote.emptied = emptied;
    client->remote.disconnect = disconnect;
    tai_client_events_init(client);
    tai_reconnect_init(client);
    if (client->plugin)
        tai_service_client_init(client);
    list_append(&client_loop(cx)->clients, &client->in_loop);
    cx->sources++;

    if (client->remote.last_error.view.code == TA_OK && adopt_descriptor(client) == TA_OK) {
        task_queue(&cx->tasks, &client->attempt);
    } else {
        tai_reconnect_stop(client);
        tai_loop_adopt_error(cx, &client->remote.last_error.view);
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
        struct remote *remote = &container_of(node, struct client, in_loop)->remote;
        struct connection *connection = remote->connection;
        struct endpoint *endpoint = connection ? &connection->endpoint : NULL;
        if (endpoint && endpoint->dialect->request_ack && !tai_outgoing_is_flushed(endpoint))
            endpoint->dialect->request_ack(endpoint);
        flushed &= tai_call_queue_is_flushed(&remote->queue) &&
                   (!connection || tai_outgoing_is_flushed(&connection->endpoint));
        for (size_t i = 0; (connection = tai_failover_draining(remote, i)); i++)
            flushed &= tai_outgoing_is_flushed(&connection->endpoint);
    }
    return flushed;
}

void tai_client_disconnect_all(ta_ctx *cx)
{
    list_each (node, &client_loop(cx)->clients) {
        struct client *client = container_of(node, struct client, in_loop);
        if (client->remote.handle || client->awaits_answers)
            call_queue_wake(&client->remote.queue);
        client->awaits_answers = false;
        tai_remote_close_reference(&client->remote);
    }
}

void tai_client_free_all(ta_ctx *cx)
{
    while (!list_is_empty(&client_loop(cx)->clients))
        destroy(container_of(client_loop(cx)->clients.next, struct client, in_loop));
}
