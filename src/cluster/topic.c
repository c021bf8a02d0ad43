/*
 * Topics on NATS. Each value is one message in a plain encoding, so any NATS client can take part.
 *
 * - This loop's subscribers get each value from the server, as all others do.
 * - The subject is subscribed to only while the topic has subscribers.
 * - With TA_SLOW_FAILS, a lost connection ends the subscriptions, because values may be missed.
 * - While the connection has no room, values wait here, up to target_credit_bytes.
 */
#include "plugin/topic.h"
#include "cluster/cluster.h"

#include <tellask/heap.h>
#include <tellask/nats.h>

/* What is known about the values that have been sent. */
enum topic_delivery {
    DELIVERY_CONFIRMED,  /* the server has had them all */
    DELIVERY_NEEDS_PING, /* some were sent after the last PING */
    DELIVERY_AWAITS_PONG,
};

struct nats_topic {
    struct broker_user user;
    struct subscription subscription;
    const struct plugin_loop *loop;
    struct plugin_topic *core; /* the user's handle, and this loop's subscribers */
    int when_slow;
    const ta_type *type;
    char *subject;
    ta_codec *codec;
    void *arrival; /* room to decode one value */

    struct pipe_buffer unsent; /* encoded values, each after its size in 64 bits */
    size_t unsent_count;
    struct task pump;
    struct list waiters; /* tasks from ta_ready */
    enum topic_delivery delivery;

    bool is_confirmed;       /* the server has confirmed the subscription, if there is one */
    bool was_served;         /* the topic has had a server at some time */
    bool has_logged_failure; /* the lack of a server has been logged */
    ta_error *refusal;       /* while this is not NULL, every use of the topic fails */

    bool is_closed; /* the user's handle is stale */
    unsigned closing_ticks;
};

static struct nats_topic *topic_of(struct broker_user *user)
{
    return container_of(user, struct nats_topic, user);
}

static void confirm(struct nats_topic *topic)
{
    if (topic->delivery == DELIVERY_NEEDS_PING)
        topic->delivery = DELIVERY_AWAITS_PONG;
    tai_broker_confirm(&topic->user);
}

/* Publishing. */

static int check_size(struct nats_topic *topic, size_t size)
{
    const struct nats_connection *connection = &topic->user.broker->connection;
    if (connection->max_payload == 0 || size <= connection->max_payload)
        return TA_OK;
    return tai_error_set(topic->loop->error, TA_ELIMIT,
                         "%s: a value of %zu bytes is over the NATS server's max_payload of %s",
                         topic->subject, size, tai_size_phrase(connection->max_payload).text);
}

static void send_value(struct nats_topic *topic, struct span value)
{
    struct broker *broker = topic->user.broker;
    uint8_t *out = tai_broker_publish(broker, span_of(topic->subject), NULL, value.size);
    if (out)
        memcpy(out, value.bytes, value.size);
    topic->delivery = DELIVERY_NEEDS_PING;
    tai_nats_connection_flush_if_large(&broker->connection);
}

static bool has_room(const struct nats_topic *topic)
{
    return topic->unsent_count == 0 && nats_connection_has_room(&topic->user.broker->connection);
}

static void wait_for_room(struct nats_topic *topic)
{
    struct broker *broker = topic->user.broker;
    task_queue(nats_connection_has_room(&broker->connection) ? topic->loop->tasks
                                                             : &broker->waiting,
               &topic->pump);
}

static void pump(ta_ctx *cx, struct task *task)
{
    struct nats_topic *topic = container_of(task, struct nats_topic, pump);
    for (; topic->unsent_count > 0 && nats_connection_has_room(&topic->user.broker->connection);
         topic->unsent_count--) {
        const uint8_t *front = topic->unsent.buffer.bytes + topic->unsent.start;
        struct span value = {front + sizeof(uint64_t), (size_t)load_le64(front)};
        if (check_size(topic, value.size) == TA_OK)
            send_value(topic, value);
        else
            tai_plugin_topic_report_loss(topic->core, TA_ENOTSENT, "%s",
                                         ta_last_error(cx)->message);
        tai_pipe_buffer_drop(&topic->unsent, sizeof(uint64_t) + value.size);
    }
    if (has_room(topic))
        tai_loop_wake_all(cx, &topic->waiters);
    else
        wait_for_room(topic);
}

static int publish(void *owner, const ta_type *type, const void *value)
{
    struct nats_topic *topic = owner;
    ta_ctx *cx = topic->loop->cx;
    if (topic->refusal)
        return tai_plugin_fail(cx, topic->refusal);
    if (topic->unsent.buffer.size >= topic->loop->limits->target_credit_bytes)
        return tai_error_set(topic->loop->error, TA_EFULL,
                             "too many values wait for the NATS server (limit "
                             "target_credit_bytes); wait for ta_ready");
    ta_bytes encoded;
    if (ta_raw_encode(topic->codec, type, value, &encoded) != TA_OK)
        return tai_plugin_fail(cx, ta_codec_error(topic->codec));
    if (check_size(topic, encoded.size) != TA_OK)
        return TA_ELIMIT;
    if (has_room(topic) && !tai_plugin_was_away(cx)) {
        send_value(topic, (struct span){encoded.data, encoded.size});
        return TA_OK;
    }
    uint8_t *out = buffer_extend(&topic->unsent.buffer, sizeof(uint64_t) + encoded.size);
    if (!out)
        return tai_error_no_memory(topic->loop->error);
    store_le64(out, encoded.size);
    memcpy(out + sizeof(uint64_t), encoded.data, encoded.size);
    topic->unsent_count++;
    wait_for_room(topic);
    return TA_OK;
}

static int readiness(void *owner, struct task *task)
{
    struct nats_topic *topic = owner;
    if (topic->refusal)
        return tai_plugin_fail(topic->loop->cx, topic->refusal);
    if (has_room(topic) && topic->is_confirmed)
        return TA_OK;
    if (!has_room(topic))
        wait_for_room(topic);
    return wait_in(&topic->waiters, task);
}

/* Subscribing. */

/* A bad message ends no subscription, since any client of the server may have published it. */
static void receive(struct subscription *subscription, const struct operation *message)
{
    static const ta_error too_large = {TA_ELIMIT, "tellask.limit",
                                       "it is too large (limit max_message_bytes)"};
    struct nats_topic *topic = topic_of(subscription->user);
    ta_bytes body = {message->body.bytes, message->body.size};
    const ta_error *error = NULL;
    if (message->kind == OPERATION_OVERSIZED)
        error = &too_large;
    else if (ta_raw_decode(topic->codec, topic->type, body, topic->arrival) != TA_OK)
        error = ta_codec_error(topic->codec);
    tai_plugin_topic_deliver(topic->core, error, topic->arrival);
}

static int subscribe(void *owner)
{
    struct nats_topic *topic = owner;
    ta_ctx *cx = topic->loop->cx;
    if (topic->refusal)
        return tai_plugin_fail(cx, topic->refusal);
    if (!topic->subscription.number) {
        if (!tai_broker_subscribe(&topic->subscription))
            return tai_error_no_memory(topic->loop->error);
        topic->is_confirmed = false;
        confirm(topic);
    }
    return TA_OK;
}

/* Ending. */

static void end_subscriptions(struct nats_topic *topic, const ta_error *why)
{
    tai_broker_unsubscribe(&topic->subscription);
    tai_plugin_topic_end_subscriptions(topic->core, why);
    tai_loop_wake_all(topic->loop->cx, &topic->waiters);
}

static void on_closed(void *owner)
{
    struct nats_topic *topic = owner;
    topic->is_closed = true;
    tai_broker_unsubscribe(&topic->subscription);
    tai_loop_wake_all(topic->loop->cx, &topic->waiters);
}

static void drop_unsent(struct nats_topic *topic, const char *why)
{
    if (topic->unsent_count > 0)
        tai_plugin_topic_report_loss(topic->core, TA_ENOTSENT,
                                     "%zu values for %s were not sent: %s", topic->unsent_count,
                                     topic->subject, why);
    topic->unsent_count = 0;
    tai_pipe_buffer_drop(&topic->unsent, pipe_buffer_size(&topic->unsent));
}

static void destroy(struct broker_user *user)
{
    struct nats_topic *topic = topic_of(user);
    const ta_error *last_error = &user->broker->connection.last_error.view;
    drop_unsent(topic, last_error->code ? last_error->message
                                        : "the NATS server did not take them in time");
    list_remove(&topic->pump.link);
    if (topic->core)
        tai_plugin_topic_free(topic->core);
    tai_broker_leave(user);
    if (topic->refusal)
        tai_error_free(topic->refusal);
    ta_codec_close(topic->codec);
    ta_free(topic->arrival);
    ta_free(topic->subject);
    ta_free(topic);
}

/* Events from the broker. */

static bool is_flushed(struct broker_user *user)
{
    struct nats_topic *topic = topic_of(user);
    if (topic->delivery == DELIVERY_NEEDS_PING && topic->unsent_count == 0)
        confirm(topic);
    return topic->unsent_count == 0 && !list_is_linked(&user->confirming);
}

static void tick(struct broker_user *user)
{
    struct nats_topic *topic = topic_of(user);
    if (!tai_plugin_topic_has_subscribers(topic->core))
        tai_broker_unsubscribe(&topic->subscription);
    if (topic->delivery == DELIVERY_NEEDS_PING && !list_is_linked(&user->confirming))
        confirm(topic);
    if (topic->is_closed &&
        (is_flushed(user) || ++topic->closing_ticks * topic->loop->tick_ns > topic->loop->drain_ns))
        destroy(user);
}

static void on_opened(struct broker_user *user)
{
    struct nats_topic *topic = topic_of(user);
    if (topic->refusal)
        tai_error_free(topic->refusal);
    topic->refusal = NULL;
    confirm(topic);
}

static void report_unconfirmed(struct nats_topic *topic, int code, const char *why)
{
    if (topic->delivery != DELIVERY_CONFIRMED)
        tai_plugin_topic_report_loss(topic->core, code, "values for %s may not have arrived: %s",
                                     topic->subject, why);
    topic->delivery = DELIVERY_CONFIRMED;
}

/* With TA_SLOW_LATEST, subscribers accept gaps, so their subscriptions go on. */
static void on_lost(struct broker_user *user)
{
    struct nats_topic *topic = topic_of(user);
    const char *why = user->broker->connection.last_error.view.message;
    topic->is_confirmed = false;
    report_unconfirmed(topic, TA_ELOST, why);
    if (topic->when_slow != TA_SLOW_FAILS)
        return;
    struct error gap;
    tai_error_set(&gap, TA_ELOST, "values of %s may have been missed, so subscribe again: lost %s",
                  topic->subject, why);
    end_subscriptions(topic, &gap.view);
}

static void on_confirmed(struct broker_user *user)
{
    struct nats_topic *topic = topic_of(user);
    topic->is_confirmed = topic->was_served = true;
    topic->has_logged_failure = false;
    if (topic->delivery == DELIVERY_AWAITS_PONG)
        topic->delivery = DELIVERY_CONFIRMED;
    tai_loop_wake_all(topic->loop->cx, &topic->waiters);
}

/*
 * A refusal ends the subscriptions, and fails every use until the broker tries again. A rejected
 * login does not count as one if it has worked before.
 */
static void on_failed(struct broker_user *user, const ta_error *why)
{
    struct nats_topic *topic = topic_of(user);
    if (topic->refusal)
        return;
    if (why->code != TA_EDENIED || (topic->was_served && !broker_is_open(user->broker))) {
        if (!topic->has_logged_failure)
            ta_log(topic->loop->cx, "the topic %s has no server: %s; trying again", topic->subject,
                   why->message);
        topic->has_logged_failure = true;
        return;
    }
    topic->refusal = tai_error_copy(why);
    report_unconfirmed(topic, TA_EDENIED, why->message);
    drop_unsent(topic, why->message);
    end_subscriptions(topic, why);
}

/* Opening. */

/* Returns 0 if memory runs out. */
static ta_handle open_topic(ta_ctx *cx, const struct url *url, struct plugin_topic_options options)
{
    static const struct plugin_topic_ops topic_ops = {
        .publish = publish, .readiness = readiness, .subscribe = subscribe, .closed = on_closed};
    static const struct broker_user_ops ops = {.opened = on_opened,
                                               .lost = on_lost,
                                               .confirmed = on_confirmed,
                                               .failed = on_failed,
                                               .tick = tick,
                                               .is_flushed = is_flushed,
                                               .end = destroy};
    struct broker *broker = tai_cluster_broker(cx, url, true);
    struct nats_topic *topic = broker ? tai_alloc_zeroed(sizeof *topic) : NULL;
    if (!topic)
        return 0;
    tai_broker_join(broker, &topic->user, &ops);
    list_init(&topic->waiters);
    topic->loop = broker->connection.loop;
    topic->type = options.type;
    topic->when_slow = options.when_slow;
    topic->pump.run = pump;
    topic->is_confirmed = topic->was_served = broker_is_open(broker);
    topic->user.subject = topic->subject = tai_text_copy(url->place, strlen(url->place));
    topic->subscription =
        (struct subscription){.user = &topic->user, .subject = topic->subject, .receive = receive};
    topic->arrival = ta_alloc(size_max(options.type->size, 1));
    const ta_limits *limits = topic->loop->limits;
    topic->codec = ta_codec_open(&(ta_codec_options){.format = url->format,
                                                     .max_message_bytes = limits->max_message_bytes,
                                                     .max_decoded_bytes = limits->max_decoded_bytes,
                                                     .max_depth = limits->max_depth,
                                                     .expand_refs = url->expands});
    options.name = topic->subject;
    options.ops = &topic_ops;
    options.owner = topic;
    ta_handle handle;
    if (topic->subject && topic->arrival && topic->codec &&
        (topic->core = tai_plugin_topic_open(cx, options, &handle)))
        return handle;
    topic->user.subject = NULL;
    destroy(&topic->user);
    return 0;
}

static const char *find_problem(const struct url *url, int when_slow)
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

ta_handle ta_raw_nats_topic(ta_ctx *given, const ta_type *type, const char *text, int when_slow,
                            size_t backlog)
{
    struct plugin_loop loop = tai_plugin_loop(given);
    ta_ctx *cx = loop.cx;
    struct url url;
    if (tai_plugin_parse_url(cx, &url, text) != TA_OK)
        return 0;
    const char *problem = find_problem(&url, when_slow);
    ta_handle handle =
        problem ? 0
                : open_topic(cx, &url,
                             (struct plugin_topic_options){
                                 .type = type, .when_slow = when_slow, .backlog = backlog});
    tai_url_free(&url);
    if (problem)
        tai_error_set(loop.error, TA_EINVAL, "%s", problem);
    else if (!handle)
        tai_error_no_memory(loop.error);
    return handle;
}
