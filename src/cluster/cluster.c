#include "cluster/cluster.h"

#include "base/text.h"
#include "cluster/tunnel.h"
#include "transport/state.h"

#include <tellask/heap.h>
#include <tellask/nats.h>

static struct broker *broker_of(struct list *node)
{
    return container_of(node, struct broker, in_cluster);
}

/* Closing. */

static bool is_flushed(ta_ctx *cx)
{
    bool are_all = true;
    list_each (each, &transport_loop(cx)->cluster->brokers) {
        list_each (node, &broker_of(each)->patrons) {
            struct patron *patron = container_of(node, struct patron, in_broker);
            are_all &= !patron->ops->is_flushed || patron->ops->is_flushed(patron);
        }
    }
    return are_all;
}

static void end_patrons(struct broker *broker)
{
    struct list left;
    list_move(&left, &broker->patrons);
    for (struct list *node; (node = list_take(&left));) {
        struct patron *patron = container_of(node, struct patron, in_broker);
        list_append(&broker->patrons, node);
        if (patron->ops->end)
            patron->ops->end(patron);
    }
}

static bool wind_down(ta_ctx *cx)
{
    list_each (node, &transport_loop(cx)->cluster->brokers)
        end_patrons(broker_of(node));
    return list_is_empty(&transport_loop(cx)->cluster->brokers);
}

static void close_all(ta_ctx *cx)
{
    struct cluster *cluster = transport_loop(cx)->cluster;
    wind_down(cx);
    for (struct list *node; (node = list_take(&cluster->brokers));)
        tai_broker_close(broker_of(node));
    ta_codec_close(cluster->json);
    ta_free(cluster);
    transport_loop(cx)->cluster = NULL;
    transport_loop(cx)->plugin = NULL;
}

static const struct transport_plugin plugin = {.listen = tai_instance_listen,
                                               .unlisten = tai_instance_unlisten,
                                               .dial = tai_way_dial,
                                               .hang_up = tai_way_hang_up,
                                               .connect = tai_fleet_connect,
                                               .is_flushed = is_flushed,
                                               .wind_down = wind_down,
                                               .close = close_all};

const void *ta_raw_nats(void)
{
    return &plugin;
}

/* Opening. */

static struct cluster *cluster_of(ta_ctx *cx)
{
    if (transport_loop(cx)->cluster)
        return transport_loop(cx)->cluster;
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
    transport_loop(cx)->plugin = &plugin;
    return transport_loop(cx)->cluster = cluster;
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

/* The URL with its login, but without its service and the options of channels. */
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

static struct broker *open_broker(ta_ctx *cx, char *source, bool is_for_topics)
{
    struct broker *broker = tai_alloc_zeroed(sizeof *broker);
    if (!broker) {
        ta_free(source);
        return NULL;
    }
    broker->connection.cx = cx;
    broker->connection.json = transport_loop(cx)->cluster->json;
    broker->is_for_topics = is_for_topics;
    broker->stray = tai_tunnel_turn_away;
    if (!tai_broker_open(broker, source)) {
        ta_free(broker);
        return NULL;
    }
    list_append(&transport_loop(cx)->cluster->brokers, &broker->in_cluster);
    return broker;
}

struct broker *tai_cluster_broker(ta_ctx *cx, const struct url *url, bool is_for_topics)
{
    struct cluster *cluster = cluster_of(cx);
    char *source = cluster ? source_of(url) : NULL;
    if (!source) {
        tai_error_no_memory(&cx->error);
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
    struct broker *broker = open_broker(cx, source, is_for_topics);
    if (!broker)
        tai_error_no_memory(&cx->error);
    return broker;
}

int tai_cluster_parse(ta_ctx *cx, struct url *url, const char *text)
{
    text = text ? text : "";
    if (!url_is_nats(span_of(text)) || text[tai_url_first(text)])
        return loop_fail(cx, TA_EINVAL, "bad URL: only nats:// will do here");
    return tai_url_parse(url, span_of(text), URL_TO_DIAL, &cx->error);
}
