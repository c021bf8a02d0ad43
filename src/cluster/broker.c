#include "cluster/broker.h"

#include "base/secret.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <tellask/heap.h>

enum { INBOX_NUMBER = 1, RETRY_TICKS = 4 };

static struct broker_user *user_of(struct list *node)
{
    return container_of(node, struct broker_user, in_broker);
}

/* Reply inboxes. */

static uint64_t key_of(const struct broker *broker, const char *digits)
{
    uint64_t secret = broker->connection.loop->hash_secret;
    return table_secret_key(load_le64(digits) ^ load_le64(digits + 8) << 4, secret);
}

bool tai_broker_open_inbox(struct broker *broker, struct reply_inbox *inbox)
{
    struct host *host = broker->connection.loop->host;
    uint8_t secret[INBOX_SECRET_BYTES];
    do {
        if (!host->random(host, secret, sizeof secret))
            return false;
        tai_hex_write(inbox->digits, secret, sizeof secret);
    } while (!key_of(broker, inbox->digits) ||
             table_find(&broker->inboxes, key_of(broker, inbox->digits)));
    inbox->is_open =
        tai_table_set(&broker->inboxes, key_of(broker, inbox->digits), (uintptr_t)inbox);
    return inbox->is_open;
}

void tai_broker_close_inbox(struct broker *broker, struct reply_inbox *inbox)
{
    if (inbox->is_open)
        tai_table_remove(&broker->inboxes, key_of(broker, inbox->digits));
    inbox->is_open = false;
}

static void deliver_to_inbox(struct broker *broker, const struct operation *message)
{
    if (message->subject.size != broker->inbox_prefix_size + INBOX_DIGITS)
        return;
    struct span digits = {span_text(message->subject) + broker->inbox_prefix_size, INBOX_DIGITS};
    uint64_t key = key_of(broker, digits.bytes);
    struct reply_inbox *inbox = key ? table_get(&broker->inboxes, key) : NULL;
    if (inbox && tai_secret_matches((struct span){inbox->digits, INBOX_DIGITS}, digits))
        inbox->receive(inbox, message);
    else
        broker->stray(broker, message);
}

uint8_t *tai_broker_publish(struct broker *broker, struct span subject,
                            const struct reply_inbox *reply, size_t size)
{
    if (reply)
        memcpy(broker->inbox_prefix + broker->inbox_prefix_size, reply->digits, INBOX_DIGITS);
    return tai_nats_connection_publish(
        &broker->connection, subject,
        (struct span){broker->inbox_prefix, reply ? broker->inbox_prefix_size + INBOX_DIGITS : 0},
        size);
}

/* Subscriptions. */

static void send_subscription(struct broker *broker, const struct subscription *subscription)
{
    tai_nats_connection_send_line(
        &broker->connection, "SUB %s %s %" PRIu64 "\r\n", subscription->subject,
        subscription->queue ? subscription->queue : "", subscription->number);
}

bool tai_broker_subscribe(struct subscription *subscription)
{
    struct broker *broker = subscription->user->broker;
    if (!tai_table_set(&broker->subscriptions, broker->last_number + 1, (uintptr_t)subscription))
        return false;
    subscription->number = ++broker->last_number;
    send_subscription(broker, subscription);
    return true;
}

void tai_broker_unsubscribe(struct subscription *subscription)
{
    if (!subscription->number)
        return;
    struct broker *broker = subscription->user->broker;
    tai_table_remove(&broker->subscriptions, subscription->number);
    tai_nats_connection_send_line(&broker->connection, "UNSUB %" PRIu64 "\r\n",
                                  subscription->number);
    subscription->number = 0;
}

void tai_broker_confirm(struct broker_user *user)
{
    struct broker *broker = user->broker;
    if (!broker_is_open(broker))
        return;
    user->pong = tai_nats_connection_ping(&broker->connection);
    list_remove(&user->confirming);
    list_append(&broker->confirming, &user->confirming);
}

/* Input from the server. */

static void fail(struct broker_user *user, const ta_error *why)
{
    list_remove(&user->confirming);
    if (user->ops->failed)
        user->ops->failed(user, why);
}

static void refuse(struct broker_user *user, const ta_error *why)
{
    user->is_refused = true;
    if (user->broker->retry_ticks == 0)
        user->broker->retry_ticks = RETRY_TICKS;
    fail(user, why);
}

static void handle_refusal(struct broker *broker, struct span text)
{
    struct span subject = tai_nats_protocol_forbidden_subject(text);
    bool is_inbox = subject.size == broker->inbox_prefix_size + 1 &&
                    memcmp(subject.bytes, broker->inbox_prefix, broker->inbox_prefix_size) == 0;
    bool is_for_all = is_inbox || tai_span_begins(text, "Maximum Subscriptions");
    char shown[200];
    struct error error;
    tai_nats_protocol_scrub(shown, sizeof shown, text);
    tai_error_set(&error, TA_EDENIED, "the NATS server says \"%s\"%s", shown,
                  is_inbox ? "; ?inbox= chooses another prefix" : "");
    if (broker->quiet_ticks == 0)
        ta_log(broker->connection.loop->cx, "%s", error.view.message);
    if (is_inbox) {
        broker->is_inbox_forbidden = true;
        broker->retry_ticks = RETRY_TICKS;
        tai_error_set(&broker->connection.last_error, TA_EDENIED, "%s", error.view.message);
    }
    list_each (node, &broker->users) {
        const char *own = user_of(node)->subject;
        if (is_for_all || (own && text_is(subject.bytes, subject.size, own)))
            refuse(user_of(node), &error.view);
    }
    table_each(entry, &broker->subscriptions)
    {
        const struct subscription *subscription = load_pointer(&entry->value);
        if (text_is(subject.bytes, subject.size, subscription->subject))
            refuse(subscription->user, &error.view);
    }
}

static void handle_pong(struct broker *broker)
{
    while (!list_is_empty(&broker->confirming)) {
        struct broker_user *user =
            container_of(broker->confirming.next, struct broker_user, confirming);
        if (user->pong > broker->connection.pongs)
            return;
        list_remove(&user->confirming);
        user->ops->confirmed(user);
    }
}

static void receive(struct nats_connection *connection, const struct operation *operation)
{
    struct broker *broker = container_of(connection, struct broker, connection);
    if (operation->kind == OPERATION_PONG) {
        handle_pong(broker);
    } else if (operation->kind == OPERATION_ERROR) {
        handle_refusal(broker, operation->body);
    } else if (operation->subscription == INBOX_NUMBER) {
        deliver_to_inbox(broker, operation);
    } else if (operation->subscription > 0) {
        struct subscription *subscription =
            table_get(&broker->subscriptions, operation->subscription);
        if (subscription)
            subscription->receive(subscription, operation);
    }
}

static void subscribe_to_inbox(struct broker *broker)
{
    broker->is_inbox_forbidden = false;
    if (!broker->is_for_topics)
        tai_nats_connection_send_line(&broker->connection, "SUB %.*s* %d\r\n",
                                      (int)broker->inbox_prefix_size, broker->inbox_prefix,
                                      INBOX_NUMBER);
}

static void resubscribe(struct broker *broker)
{
    subscribe_to_inbox(broker);
    table_each(entry, &broker->subscriptions)
        send_subscription(broker, load_pointer(&entry->value));
}

/* A server drops a subscription whose permission is withdrawn. Repeating a live one is harmless. */
static void retry_refused(struct broker *broker)
{
    broker->quiet_ticks = RETRY_TICKS;
    if (broker->is_inbox_forbidden)
        subscribe_to_inbox(broker);
    table_each(entry, &broker->subscriptions)
    {
        const struct subscription *subscription = load_pointer(&entry->value);
        if (subscription->user->is_refused)
            send_subscription(broker, subscription);
    }
    list_each (node, &broker->users) {
        struct broker_user *user = user_of(node);
        if (user->is_refused && user->ops->opened)
            user->ops->opened(user);
        user->is_refused = false;
    }
}

static void notice(struct nats_connection *connection, enum nats_event event)
{
    struct broker *broker = container_of(connection, struct broker, connection);
    if (event == NATS_OPENED)
        resubscribe(broker);
    if (event == NATS_OPENED || event == NATS_HAS_ROOM)
        tai_loop_wake_all(connection->loop->cx, &broker->waiting);
    if (event == NATS_HAS_ROOM)
        return;
    if (event == NATS_LOST)
        ta_log(connection->loop->cx, "lost %s", connection->last_error.view.message);
    list_each (node, &broker->users) {
        struct broker_user *user = user_of(node);
        void (*tell)(struct broker_user *) =
            event == NATS_OPENED ? user->ops->opened : user->ops->lost;
        list_remove(&user->confirming);
        if (event == NATS_FAILED)
            fail(user, &connection->last_error.view);
        else if (tell)
            tell(user);
    }
}

/* Ticks, users, opening and closing. */

static void tick(ta_ctx *cx, struct timer *timer)
{
    struct broker *broker = container_of(timer, struct broker, ticker);
    const struct plugin_loop *loop = broker->connection.loop;
    tai_timers_set(loop->timers, timer, ta_now(cx) + loop->tick_ns, tick);
    tai_nats_connection_tick(&broker->connection);
    broker->quiet_ticks -= broker->quiet_ticks > 0;
    if (broker_is_open(broker) && broker->retry_ticks > 0 && --broker->retry_ticks == 0)
        retry_refused(broker);

    /* One user's tick may make other users leave. */
    struct list unticked;
    list_move(&unticked, &broker->users);
    for (struct list *node; (node = list_take(&unticked));) {
        list_append(&broker->users, node);
        if (user_of(node)->ops->tick)
            user_of(node)->ops->tick(user_of(node));
    }
}

static void close_if_unused(ta_ctx *cx, struct task *task)
{
    (void)cx;
    struct broker *broker = container_of(task, struct broker, review);
    if (list_is_empty(&broker->users))
        tai_broker_close(broker);
}

void tai_broker_join(struct broker *broker, struct broker_user *user,
                     const struct broker_user_ops *ops)
{
    user->ops = ops;
    user->broker = broker;
    list_append(&broker->users, &user->in_broker);
}

void tai_broker_leave(struct broker_user *user)
{
    list_remove(&user->in_broker);
    list_remove(&user->confirming);
    task_queue(broker_user_loop(user)->tasks, &user->broker->review);
}

bool tai_broker_open(struct broker *broker, char *source)
{
    struct nats_connection *connection = &broker->connection;
    const struct plugin_loop *loop = connection->loop;
    uint64_t name;
    if (!loop->host->random(loop->host, &name, sizeof name) ||
        !tai_timers_reserve(loop->timers, 1)) {
        ta_free(source);
        return false;
    }
    connection->notice = notice;
    connection->receive = receive;
    if (!tai_nats_connection_open(connection, source)) {
        tai_timers_unreserve(loop->timers, 1);
        return false;
    }
    const char *prefix = tai_url_setting(&connection->servers.url, "inbox", 0);
    broker->inbox_prefix_size =
        (size_t)snprintf(broker->inbox_prefix, sizeof broker->inbox_prefix, "%s.%016" PRIx64 ".",
                         prefix ? prefix : "_INBOX", name);
    broker->budget = tai_window_budget(loop->limits->max_buffer_bytes);
    broker->last_number = INBOX_NUMBER;
    list_init(&broker->users);
    list_init(&broker->confirming);
    list_init(&broker->waiting);
    broker->ticker.is_weak = true;
    tai_timers_set(loop->timers, &broker->ticker, ta_now(loop->cx) + loop->tick_ns, tick);
    broker->review.run = close_if_unused;
    task_queue(loop->tasks, &broker->review);
    return true;
}

void tai_broker_close(struct broker *broker)
{
    tai_nats_connection_close(&broker->connection);
    tai_timers_clear(broker->connection.loop->timers, &broker->ticker);
    tai_timers_unreserve(broker->connection.loop->timers, 1);
    list_remove(&broker->review.link);
    list_remove(&broker->in_cluster);
    tai_table_free(&broker->subscriptions);
    tai_table_free(&broker->inboxes);
    ta_free(broker);
}
