#include "client/service.h"

#include "client/reconnect.h"
#include "transport/states.h"

static struct client *client_of(struct service_dialer *dialer)
{
    return container_of(dialer, struct client, dialer);
}

/* A pinned client ends with its instance. */
static void end_with_instance(struct client *client, const char *why)
{
    struct remote *remote = &client->remote;
    tai_error_set(&remote->last_error, TA_ENOTSENT, "%s", why);
    if (remote->handle)
        remote->disconnect(remote);
    if (remote->connection && remote->connection->endpoint.is_suspended)
        tai_failover_retry_asks(&client->failover, remote, remote->connection);
    tai_failover_hand_over(&client->failover, remote);
}

static void dialed(struct service_dialer *dialer, struct pipe *pipe, const ta_error *error)
{
    struct client *client = client_of(dialer);
    if (!pipe && error->code == TA_ENOACTOR) {
        if (client->failover.is_pinned)
            end_with_instance(client, error->message);
        client->is_failing_over = true;
        if (client->remote.connection) {
            client->delay_ms = FIRST_DELAY_MS;
            tai_connection_abandon(client->remote.connection, error->message);
        }
        client->is_failing_over = false;
    }
    tai_reconnect_on_dialed(client, pipe, error);
}

static void instance_leaves(struct service_dialer *dialer)
{
    struct client *client = client_of(dialer);
    struct remote *remote = &client->remote;
    if (client->handshaking)
        tai_endpoint_fail(&client->handshaking->endpoint,
                          &(ta_error){TA_ELOST, "", "the instance is leaving"});

    /* The LEAVING frame would set this too, but it arrives later. */
    if (remote->connection && remote->connection->endpoint.dialect->announce_leaving)
        remote->connection->may_lose_tells = true;
    bool has_left = remote->connection && !remote->connection->endpoint.is_suspended &&
                    tai_failover_drain_connection(remote);
    if (client->failover.is_pinned) {
        end_with_instance(client, "the instance is leaving");
    } else if (has_left) {
        client->tried = 0;
        client->delay_ms = FIRST_DELAY_MS;
        task_queue(&remote->cx->tasks, &client->attempt);
    }
}

static bool expects_input(struct service_dialer *dialer)
{
    const struct client *client = client_of(dialer);
    const struct connection *connection = client->remote.connection;
    return client->handshaking || (connection && (connection->endpoint.asks.count > 0 ||
                                                  connection->endpoint.out.blocked));
}

void tai_service_client_init(struct client *client)
{
    client->remote.retry_log = &client->failover.retry_log;
    client->failover.retry_log.is_for_service = true;
    client->dialer.cx = client->remote.cx;
    client->dialer.done = dialed;
    client->dialer.instance_leaves = instance_leaves;
    client->dialer.expects_input = expects_input;
}
