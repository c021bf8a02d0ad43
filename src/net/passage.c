/*
 * A client of a service: it stays with its instance, and moves to another when that has gone or is
 * about to.
 */
#include "net/client.h"

static struct client *client_of(struct passage *passage)
{
    return container_of(passage, struct client, passage);
}

/* A client that is posted at one instance ends with it. */
static void quit_post(struct remote *remote, const char *why)
{
    tai_error_set(&remote->trouble, TA_ENOTSENT, "%s", why);
    if (remote->handle)
        remote->disconnect(remote);
    if (remote->channel && remote->channel->is_cut)
        tai_failover_rescue(remote, remote->channel);
    tai_failover_hand_over(remote);
}

static void dialed(struct passage *passage, struct pipe *pipe, const ta_error *error)
{
    struct client *client = client_of(passage);
    if (!pipe && error->code == TA_ENOACTOR) {
        if (client->failover.is_posted)
            quit_post(&client->remote, error->message);
        client->moves_on = true;
        if (client->remote.channel) {
            client->delay_ms = FIRST_DELAY_MS;
            tai_resume_give_up(client->remote.channel, error->message);
        }
        client->moves_on = false;
    }
    tai_client_greet(client, pipe, error);
}

static void instance_leaves(struct passage *passage)
{
    struct client *client = client_of(passage);
    struct remote *remote = &client->remote;
    if (client->greeter)
        tai_channel_doom(client->greeter, &(ta_error){TA_ELOST, "", "the instance is leaving"});

    /* This comes ahead of the LEAVING frame, which says the same. */
    if (remote->channel && channel_is_native(remote->channel))
        remote->channel->native.has_tells = true;
    bool has_left = remote->channel && !remote->channel->is_cut && tai_failover_leave(remote);
    if (client->failover.is_posted) {
        quit_post(remote, "the instance is leaving");
    } else if (has_left) {
        client->tried = 0;
        client->delay_ms = FIRST_DELAY_MS;
        task_queue(&remote->cx->tasks, &client->attempt);
    }
}

static bool awaits(struct passage *passage)
{
    const struct client *client = client_of(passage);
    const struct channel *channel = client->remote.channel;
    return client->greeter || (channel && (channel->asks.count > 0 || channel->out.blocked));
}

static void spare_asks(struct channel_owner *owner, struct channel *channel)
{
    struct client *client = container_of(owner, struct client, owner);
    if (channel != client->greeter)
        tai_failover_rescue(&client->remote, channel);
}

void tai_client_prepare_passage(struct client *client)
{
    client->remote.failover = &client->failover;
    client->owner.spare_asks = spare_asks;
    client->passage.cx = client->remote.cx;
    client->passage.done = dialed;
    client->passage.instance_leaves = instance_leaves;
    client->passage.awaits = awaits;
}

void tai_client_dial_passage(struct client *client)
{
    const char *pinned = tai_url_setting(client->url, "instance", 0);
    uint8_t id[sizeof(uint64_t)] = {0};
    if (pinned)
        tai_hex_read(span_of(pinned), id, sizeof id);
    if (!client->failover.is_posted && !client->remote.channel)
        client->passage.instance = load_be64(id);
    client->carrier->dial(&client->passage, client->url);
}
