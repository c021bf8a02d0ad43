/*
 * A client of a service: it stays with its instance, and moves to another when that has gone or is
 * about to.
 */
#include "client/client.h"
#include "transport/states.h"

static struct client *client_of(struct service_dialer *dialer)
{
    return container_of(dialer, struct client, dialer);
}

/* A client that is posted at one instance ends with it. */
static void end_with_instance(struct remote *remote, const char *why)
{
    tai_error_set(&remote->trouble, TA_ENOTSENT, "%s", why);
    if (remote->handle)
        remote->disconnect(remote);
    if (remote->connection && remote->connection->endpoint.is_suspended)
        tai_failover_rescue(remote, remote->connection);
    tai_failover_hand_over(remote);
}

static void dialed(struct service_dialer *dialer, struct pipe *pipe, const ta_error *error)
{
    struct client *client = client_of(dialer);
    if (!pipe && error->code == TA_ENOACTOR) {
        if (client->failover.is_pinned)
            end_with_instance(&client->remote, error->message);
        client->moves_on = true;
        if (client->remote.connection) {
            client->delay_ms = FIRST_DELAY_MS;
            tai_connection_abandon(client->remote.connection, error->message);
        }
        client->moves_on = false;
    }
    tai_client_begin_handshake(client, pipe, error);
}

static void instance_leaves(struct service_dialer *dialer)
{
    struct client *client = client_of(dialer);
    struct remote *remote = &client->remote;
    if (client->greeter)
        tai_endpoint_fail(&client->greeter->endpoint,
                          &(ta_error){TA_ELOST, "", "the instance is leaving"});

    /* This comes ahead of the LEAVING frame, which says the same. */
    if (remote->connection && remote->connection->endpoint.dialect->announce_leaving)
        remote->connection->may_lose_tells = true;
    bool has_left = remote->connection && !remote->connection->endpoint.is_suspended &&
                    tai_failover_leave(remote);
    if (client->failover.is_pinned) {
        end_with_instance(remote, "the instance is leaving");
    } else if (has_left) {
        client->tried = 0;
        client->delay_ms = FIRST_DELAY_MS;
        task_queue(&remote->cx->tasks, &client->attempt);
    }
}

static bool awaits(struct service_dialer *dialer)
{
    const struct client *client = client_of(dialer);
    const struct connection *connection = client->remote.connection;
    return client->greeter || (connection && (connection->endpoint.asks.count > 0 ||
                                              connection->endpoint.out.blocked));
}

static void rescue_asks(struct endpoint_owner *owner, struct endpoint *endpoint)
{
    struct connection *connection = connection_of(endpoint);
    struct client *client = container_of(owner, struct client, owner);
    if (connection != client->greeter)
        tai_failover_rescue(&client->remote, connection);
}

void tai_client_prepare_service(struct client *client)
{
    client->remote.failover = &client->failover;
    client->owner.rescue_asks = rescue_asks;
    client->dialer.cx = client->remote.cx;
    client->dialer.done = dialed;
    client->dialer.instance_leaves = instance_leaves;
    client->dialer.awaits = awaits;
}

void tai_client_dial_service(struct client *client)
{
    const char *pinned = tai_url_setting(client->url, "instance", 0);
    uint8_t id[sizeof(uint64_t)] = {0};
    if (pinned)
        tai_hex_read(span_of(pinned), id, sizeof id);
    if (!client->failover.is_pinned && !client->remote.connection)
        client->dialer.instance = load_be64(id);
    client->plugin->dial(&client->dialer, client->url);
}
