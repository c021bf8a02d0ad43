#include "cluster/cluster.h"

#include "base/text.h"
#include "cluster/tunnel.h"

#include <tellask/heap.h>

static struct broker *broker_of(struct list *node)
{
    return container_of(node, struct broker, in_cluster);
}

/* Returns NULL if the loop has had no broker yet. */
static struct cluster *cluster_of(const ta_ctx *cx)
{
    return tai_plugin_loop(cx).state;
}

/* Closing. */

bool tai_cluster_is_flushed(ta_ctx *cx)
{
    struct cluster *cluster = cluster_of(cx);
    bool are_all = true;
    list_each (each, &cluster->brokers) {
        list_each (node, &broker_of(each)->users) {
            struct broker_user *user = container_of(node, struct broker_user, in_broker);
            are_all &= !user->ops->is_flushed || user->ops->is_flushed(user);
        }
    }
    return are_all;
}

static void end_users(struct broker *broker)
{
    struct list left;
    list_move(&left, &broker->users);
    for (struct list *node; (node = list_take(&left));) {
        struct broker_user *user = container_of(node, struct broker_user, in_broker);
        list_append(&broker->users, node);
        if (user->ops->end)
            user->ops->end(user);
    }
}

bool tai_cluster_wind_down(ta_ctx *cx)
{
    struct cluster *cluster = cluster_of(cx);
    list_each (node, &cluster->brokers)
        end_users(broker_of(node));
    return list_is_empty(&cluster->brokers);
}

void tai_cluster_close(ta_ctx *cx)
{
    struct cluster *cluster = cluster_of(cx);
    tai_cluster_wind_down(cx);
    for (struct list *node; (node = list_take(&cluster->brokers));)
        tai_broker_close(broker_of(node));
    ta_codec_close(cluster->json);
    ta_free(cluster);
    tai_plugin_attach(cx, NULL);
}

/* Opening. */

static struct cluster *find_or_open_cluster(ta_ctx *cx)
{
    if (cluster_of(cx))
        return cluster_of(cx);
    ta_codec_options options = {.format = TA_JSON,
                                .max_message_bytes = MAX_LINE_BYTES,
                                .max_decoded_bytes = 4 * MIB,
                                .max_depth = 32,
                                .expand_refs = true};
    struct cluster *cluster = ta_alloc(sizeof *cluster);
    if (!cluster || !(cluster->json = ta_codec_open(&options))) {
        ta_free(cluster);
        return NULL;
    }
    list_init(&cluster->brokers);
    tai_plugin_attach(cx, cluster);
    cluster->loop = tai_plugin_loop(cx);
    return cluster;
}

static bool concerns_server(struct span option)
{
    static const char *const names[] = {"creds", "tls", "inbox", "ca", "pin", "cert", "key"};
    struct span name = tai_span_cut(&option, '=');
    for (size_t i = 0; i < count_of(names); i++)
        if (text_is(name.bytes, name.size, names[i]))
            return true;
    return false;
}

/*
 * Returns the text that identifies a broker: the URL with its login, but without the service or any
 * option that does not concern a server.
 */
static char *source_of(const struct url *url)
{
    size_t most = strlen(url->text) + span_of(url->login).size + sizeof "@/?&";
    struct text text = {ta_alloc(most + 1), 0, most};
    if (!text.bytes)
        return NULL;
    text_add(&text, "nats://");
    text_add(&text, url->login);
    text_add(&text, url->login ? "@" : "");
    text_add_span(&text, url->authority);
    text_add(&text, "/?");
    struct span rest = span_of(url->text);
    for (tai_span_cut(&rest, '?'); rest.size > 0;) {
        struct span option = tai_span_cut(&rest, '&');
        if (!concerns_server(option))
            continue;
        text_add_span(&text, option);
        text_add(&text, "&");
    }
    text.bytes[text.size] = '\0';
    return text.bytes;
}

static struct broker *open_broker(struct cluster *cluster, char *source, bool is_for_topics)
{
    struct broker *broker = tai_alloc_zeroed(sizeof *broker);
    if (!broker) {
        ta_free(source);
        return NULL;
    }
    broker->connection.loop = &cluster->loop;
    broker->connection.json = cluster->json;
    broker->is_for_topics = is_for_topics;
    broker->stray = tai_tunnel_reset_stray;
    if (!tai_broker_open(broker, source)) {
        ta_free(broker);
        return NULL;
    }
    list_append(&cluster->brokers, &broker->in_cluster);
    return broker;
}

struct broker *tai_cluster_broker(ta_ctx *cx, const struct url *url, bool is_for_topics)
{
    struct cluster *cluster = find_or_open_cluster(cx);
    char *source = cluster ? source_of(url) : NULL;
    if (!source) {
        tai_error_no_memory(tai_plugin_loop(cx).error);
        return NULL;
    }
    list_each (node, &cluster->brokers) {
        struct broker *broker = broker_of(node);
        if (broker->is_for_topics == is_for_topics &&
            strcmp(broker->connection.servers.source, source) == 0) {
            ta_free(source);
            return broker;
        }
    }
    struct broker *broker = open_broker(cluster, source, is_for_topics);
    if (!broker)
        tai_error_no_memory(tai_plugin_loop(cx).error);
    return broker;
}
