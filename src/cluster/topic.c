/*
 * Topics on NATS. A value is one message, in a plain encoding, so that any NATS client can take
 * part.
 *
 * - Subscribers here get a value from the server, as all others do, by way of a local topic.
 * - The subject is subscribed to only while that has subscribers.
 * - After a gap the local topic ends, behind the values that it has. The next subscriber opens
 * another.
 * - Values wait here while the connection has no room, up to target_credit_bytes.
 */
#include "actor/stream/topic.h"

#include "actor/send.h"
#include "actor/undelivered.h"
#include "cluster/cluster.h"
#include "rpc/loss.h"

#include <tellask/heap.h>
#include <tellask/nats.h>

struct far_topic {
    struct proxy proxy;
    struct patron patron;
    struct subscription subscription;
    struct owned owned;
    ta_handle handle; /* 0 once it has been ended */
    ta_handle near;   /* 0 until it is subscribed to */
    int when_slow;
    size_t backlog;
    const ta_type *type;
    char *subject;
    ta_codec *codec;
    void *arrival; /* room for one value */

    struct pipe_buffer unsent; /* each value after its size */
    size_t unsent_count;
    struct task pump;
    struct list awaiting;
    bool is_confirmed;    /* the server has its subscription, if it has one */
    bool has_unconfirmed; /* values have left since the last PING */
    bool is_in_doubt;     /* values have left that no PONG has confirmed */
    bool was_served;
    bool has_complained;
    unsigned closing_ticks;
    ta_error *refusal; /* or NULL */
};

static struct far_topic *topic_of(struct patron *patron)
{
    return container_of(patron, struct far_topic, patron);
}

static void confirm(struct far_topic *topic)
{
    topic->has_unconfirmed = false;
    tai_broker_confirm(&topic->patron);
}

/* Publishing. */

static int check_size(struct far_topic *topic, size_t size)
{
    const struct nats_connection *connection = &topic->patron.broker->connection;
    if (connection->max_payload == 0 || size <= connection->max_payload)
        return TA_OK;
    return loop_fail(connection->cx, TA_ELIMIT,
                     "%s: a value of %zu bytes is over the NATS server's max_payload of %s",
                     topic->subject, size, tai_size_phrase(connection->max_payload).text);
}

static void send_value(struct far_topic *topic, struct span value)
{
    struct broker *broker = topic->patron.broker;
    uint8_t *out = tai_broker_publish(broker, span_of(topic->subject), NULL, value.size);
    if (out)
        memcpy(out, value.bytes, value.size);
    topic->has_unconfirmed = topic->is_in_doubt = true;
    tai_nats_connection_hurry(&broker->connection);
}

static bool has_room(const struct far_topic *topic)
{
    return topic->unsent_count == 0 && connection_has_room(&topic->patron.broker->connection);
}

static void wait_for_room(struct far_topic *topic)
{
    struct broker *broker = topic->patron.broker;
    task_queue(connection_has_room(&broker->connection) ? &broker->connection.cx->tasks
                                                        : &broker->waiting,
               &topic->pump);
}

static void pump(ta_ctx *cx, struct task *task)
{
    struct far_topic *topic = container_of(task, struct far_topic, pump);
    for (; topic->unsent_count > 0 && connection_has_room(&topic->patron.broker->connection);
         topic->unsent_count--) {
        const uint8_t *front = topic->unsent.buffer.bytes + topic->unsent.start;
        struct span value = {front + sizeof(uint64_t), load_le64(front)};
        if (check_size(topic, value.size) == TA_OK)
            send_value(topic, value);
        else
            tai_loss_report(cx, TA_ENOTSENT, "%s", cx->error.view.message);
        tai_pipe_buffer_drop(&topic->unsent, sizeof(uint64_t) + value.size);
    }
    if (has_room(topic))
        tai_loop_wake_all(cx, &topic->awaiting);
    else
        wait_for_room(topic);
}

static int publish(struct proxy *proxy, const ta_type *type, const void *value)
{
    struct far_topic *topic = container_of(proxy, struct far_topic, proxy);
    ta_ctx *cx = patron_cx(&topic->patron);
    if (type->kind != topic->type->kind || type->size != topic->type->size)
        return loop_fail(cx, TA_ETYPE, "the topic takes the type %s, not %s", topic->type->name,
                         type->name);
    if (topic->refusal)
        return tai_loop_adopt_error(cx, topic->refusal);
    if (topic->unsent.buffer.size >= cx->options.limits.target_credit_bytes)
        return loop_full(cx, "too many values wait for the NATS server (limit "
                             "target_credit_bytes); wait for ta_ready");
    ta_bytes encoded;
    if (ta_raw_encode(topic->codec, type, value, &encoded) != TA_OK)
        return tai_loop_adopt_error(cx, ta_codec_error(topic->codec));
    if (check_size(topic, encoded.size) != TA_OK)
        return TA_ELIMIT;
    if (has_room(topic) && !loop_was_away(cx)) {
        send_value(topic, (struct span){encoded.data, encoded.size});
        return TA_OK;
    }
    uint8_t *out = buffer_extend(&topic->unsent.buffer, sizeof(uint64_t) + encoded.size);
    if (!out)
        return tai_error_no_memory(&cx->error);
    store_le64(out, encoded.size);
    memcpy(out + sizeof(uint64_t), encoded.data, encoded.size);
    topic->unsent_count++;
    wait_for_room(topic);
    return TA_OK;
}

static int readiness(struct proxy *proxy, struct task *task)
{
    struct far_topic *topic = container_of(proxy, struct far_topic, proxy);
    if (topic->refusal)
        return tai_loop_adopt_error(patron_cx(&topic->patron), topic->refusal);
    if (has_room(topic) && topic->is_confirmed)
        return TA_OK;
    if (!has_room(topic))
        wait_for_room(topic);
    return wait_in(&topic->awaiting, task);
}

/* Subscribing. */

/* It ends no subscription, since any client of the server may have published it. */
static void drop_message(ta_ctx *cx, const struct far_topic *topic, const ta_error *why)
{
    ta_log(cx, "%s: a message was dropped: %s", topic->subject, why->message);
    tai_undelivered_count(cx, topic->subject, why);
}

static void receive(struct subscription *subscription, const struct operation *message)
{
    static const ta_error too_large = {TA_ELIMIT, "tellask.limit",
                                       "it is too large (limit max_message_bytes)"};
    struct far_topic *topic = topic_of(subscription->patron);
    ta_ctx *cx = patron_cx(&topic->patron);
    if (message->kind == OPERATION_OVERSIZED)
        drop_message(cx, topic, &too_large);
    else if (ta_raw_decode(topic->codec, topic->type,
                           (ta_bytes){message->body.bytes, message->body.size},
                           topic->arrival) != TA_OK)
        drop_message(cx, topic, ta_codec_error(topic->codec));
    else if (tai_topic_publish(cx, topic->near, topic->type, topic->arrival) == TA_ENOMEM)
        drop_message(cx, topic, &tai_out_of_memory);
}

/* It belongs to the loop, and not to the actor that happens to subscribe first. */
static bool open_near(ta_ctx *cx, struct far_topic *topic)
{
    topic->near = ta_raw_topic_open(cx, topic->type, topic->when_slow, topic->backlog);
    struct topic *near = topic_find(cx, topic->near);
    if (near)
        owned_give(cx, NULL, &near->owned);
    return near != NULL;
}

static int subscribe(struct proxy *proxy, ta_handle sink)
{
    struct far_topic *topic = container_of(proxy, struct far_topic, proxy);
    ta_ctx *cx = patron_cx(&topic->patron);
    if (topic->refusal)
        return tai_loop_adopt_error(cx, topic->refusal);
    if (!topic->near && !open_near(cx, topic))
        return TA_ENOMEM;
    if (!topic->subscription.number) {
        if (!tai_broker_subscribe(&topic->subscription))
            return tai_error_no_memory(&cx->error);
        topic->is_confirmed = false;
        confirm(topic);
    }
    return ta_raw_subscribe(cx, topic->near, sink);
}

static bool has_subscribers(const struct far_topic *topic)
{
    const struct topic *near = topic_find(patron_cx(&topic->patron), topic->near);
    return near && !list_is_empty(&near->subscribers);
}

/* Ending. */

static void end_near(struct far_topic *topic, const ta_error *why)
{
    ta_ctx *cx = patron_cx(&topic->patron);
    tai_broker_unsubscribe(&topic->subscription);
    if (topic_find(cx, topic->near))
        tai_topic_end(cx, topic->near, why);
    topic->near = 0;
    tai_loop_wake_all(cx, &topic->awaiting);
}

static void retire(struct far_topic *topic, const ta_error *why)
{
    if (topic->handle)
        tai_reference_close(patron_cx(&topic->patron), topic->handle);
    topic->handle = 0;
    list_remove(&topic->owned.link);
    end_near(topic, why);
}

static void drop_unsent(struct far_topic *topic, const char *why)
{
    if (topic->unsent_count > 0)
        tai_loss_report(patron_cx(&topic->patron), TA_ENOTSENT,
                        "%zu values for %s were not sent: %s", topic->unsent_count, topic->subject,
                        why);
    topic->unsent_count = 0;
    tai_pipe_buffer_drop(&topic->unsent, pipe_buffer_size(&topic->unsent));
}

static void destroy(struct patron *patron)
{
    struct far_topic *topic = topic_of(patron);
    const ta_error *trouble = &patron->broker->connection.trouble.view;
    retire(topic, NULL);
    drop_unsent(topic,
                trouble->code ? trouble->message : "the NATS server did not take them in time");
    list_remove(&topic->pump.link);
    patron_cx(patron)->sources--;
    tai_broker_leave(patron);
    if (topic->refusal)
        tai_error_free(topic->refusal);
    ta_codec_close(topic->codec);
    ta_free(topic->arrival);
    ta_free(topic->subject);
    ta_free(topic);
}

static void close_here(struct proxy *proxy)
{
    retire(container_of(proxy, struct far_topic, proxy), NULL);
}

static void end_with_actor(ta_ctx *cx, struct owned *owned, const ta_error *why)
{
    (void)cx;
    retire(container_of(owned, struct far_topic, owned), why);
}

/* Its server. */

static bool is_flushed(struct patron *patron)
{
    struct far_topic *topic = topic_of(patron);
    if (topic->has_unconfirmed && topic->unsent_count == 0)
        confirm(topic);
    return topic->unsent_count == 0 && !list_is_linked(&patron->confirming);
}

static void tick(struct patron *patron)
{
    struct far_topic *topic = topic_of(patron);
    ta_ctx *cx = patron_cx(patron);
    if (!has_subscribers(topic))
        tai_broker_unsubscribe(&topic->subscription);
    if (topic->has_unconfirmed && !list_is_linked(&patron->confirming))
        confirm(topic);
    if (!topic->handle && (is_flushed(patron) || ++topic->closing_ticks * loop_tick_length(cx) >
                                                     cx->options.drain_ms * MILLISECOND))
        destroy(patron);
}

static void on_opened(struct patron *patron)
{
    struct far_topic *topic = topic_of(patron);
    if (topic->refusal)
        tai_error_free(topic->refusal);
    topic->refusal = NULL;
    confirm(topic);
}

static void report_doubt(struct far_topic *topic, int code, const char *why)
{
    if (topic->is_in_doubt)
        tai_loss_report(patron_cx(&topic->patron), code, "values for %s may not have arrived: %s",
                        topic->subject, why);
    topic->is_in_doubt = topic->has_unconfirmed = false;
}

/* A subscriber that wants only the latest value has agreed to gaps. */
static void on_lost(struct patron *patron)
{
    struct far_topic *topic = topic_of(patron);
    const char *why = patron->broker->connection.trouble.view.message;
    topic->is_confirmed = false;
    report_doubt(topic, TA_ELOST, why);
    if (topic->when_slow != TA_SLOW_FAILS)
        return;
    struct error gap;
    tai_error_set(&gap, TA_ELOST, "values of %s may have been missed, so subscribe again: lost %s",
                  topic->subject, why);
    end_near(topic, &gap.view);
}

static void on_confirmed(struct patron *patron)
{
    topic_of(patron)->is_confirmed = topic_of(patron)->was_served = true;
    topic_of(patron)->has_complained = false;
    topic_of(patron)->is_in_doubt = topic_of(patron)->has_unconfirmed;
    tai_loop_wake_all(patron_cx(patron), &topic_of(patron)->awaiting);
}

/* A refusal ends the subscriptions, and fails all use until the broker tries again. A login that
 * has worked before is no refusal. */
static void on_failed(struct patron *patron, const ta_error *why)
{
    struct far_topic *topic = topic_of(patron);
    if (topic->refusal)
        return;
    if (why->code != TA_EDENIED || (topic->was_served && !broker_is_open(patron->broker))) {
        if (!topic->has_complained)
            ta_log(patron_cx(patron), "the topic %s has no server: %s; trying again",
                   topic->subject, why->message);
        topic->has_complained = true;
        return;
    }
    topic->refusal = tai_error_copy(why);
    report_doubt(topic, TA_EDENIED, why->message);
    drop_unsent(topic, why->message);
    end_near(topic, why);
}

/* Opening. */

static int refuse_call(struct proxy *proxy, const struct outgoing_call *request)
{
    (void)request;
    return loop_fail(patron_cx(&container_of(proxy, struct far_topic, proxy)->patron), TA_EINVAL,
                     "a topic takes no calls");
}

static struct far_topic *open_topic(ta_ctx *cx, const ta_type *type, const struct url *url)
{
    static const struct proxy_ops proxy_ops = {.send = refuse_call,
                                               .readiness = readiness,
                                               .close = close_here,
                                               .publish = publish,
                                               .subscribe = subscribe};
    static const struct patron_ops ops = {.opened = on_opened,
                                          .lost = on_lost,
                                          .confirmed = on_confirmed,
                                          .failed = on_failed,
                                          .tick = tick,
                                          .is_flushed = is_flushed,
                                          .end = destroy};
    const ta_limits *limits = &cx->options.limits;
    struct broker *broker = tai_cluster_broker(cx, url, true);
    struct far_topic *topic = broker ? tai_alloc_zeroed(sizeof *topic) : NULL;
    if (!topic)
        return NULL;
    cx->sources++;
    tai_broker_join(broker, &topic->patron, &ops);
    list_init(&topic->awaiting);
    topic->proxy = (struct proxy){.ops = &proxy_ops};
    topic->type = type;
    topic->pump.run = pump;
    topic->owned.end = end_with_actor;
    topic->is_confirmed = topic->was_served = broker_is_open(broker);
    topic->patron.subject = topic->subject = tai_text_copy(url->place, strlen(url->place));
    topic->subscription = (struct subscription){
        .patron = &topic->patron, .subject = topic->subject, .receive = receive};
    topic->arrival = ta_alloc(size_max(type->size, 1));
    topic->codec = ta_codec_open(&(ta_codec_options){.format = url->format,
                                                     .max_message_bytes = limits->max_message_bytes,
                                                     .max_decoded_bytes = limits->max_decoded_bytes,
                                                     .max_depth = limits->max_depth,
                                                     .expand_refs = url->expands});
    owned_give(cx, turn_of(cx)->actor, &topic->owned);
    if (topic->subject && topic->arrival && topic->codec &&
        (topic->handle = tai_reference_open(cx, 0, NULL, &topic->proxy)))
        return topic;
    topic->patron.subject = NULL;
    destroy(&topic->patron);
    return NULL;
}

static const char *misfit(const struct url *url, int when_slow)
{
    if (when_slow == TA_SLOW_BLOCKS)
        return "a subscriber cannot hold back publishers across NATS; use TA_SLOW_LATEST or "
               "TA_SLOW_FAILS";
    if (tai_url_setting(url, "route", 0) || tai_url_setting(url, "instance", 0))
        return "bad URL: route and instance are for services";
    if (!*url->place || strncmp(url->place, "tellask.", 8) == 0)
        return "bad URL: a topic needs a subject outside tellask.*, as in "
               "nats://localhost/prices.eur";
    return NULL;
}

ta_handle ta_raw_nats_topic(ta_ctx *cx, const ta_type *type, const char *text, int when_slow,
                            size_t backlog)
{
    cx = loop_of(cx);
    struct url url;
    if (tai_cluster_parse(cx, &url, text) != TA_OK)
        return 0;
    const char *problem = misfit(&url, when_slow);
    struct far_topic *topic = problem ? NULL : open_topic(cx, type, &url);
    tai_url_free(&url);
    if (topic) {
        topic->when_slow = when_slow;
        topic->backlog = backlog;
        return topic->handle;
    }
    if (problem)
        loop_fail(cx, TA_EINVAL, "%s", problem);
    else
        tai_error_no_memory(&cx->error);
    return 0;
}
