#include "cluster/broker.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <tellask/heap.h>

enum { INBOX_NUMBER = 1, RETRY_TICKS = 4 };

static struct patron *patron_of(struct list *node)
{
    return container_of(node, struct patron, in_broker);
}

/* Pigeonholes. */

static const void *key_of(const struct broker *broker, const char *digits)
{
    uint64_t secret = rpc_loop(broker->connection.cx)->secret;
    return table_secret_key(load_le64(digits) ^ load_le64(digits + 8) << 4, secret);
}

bool tai_broker_open_hole(struct broker *broker, struct pigeonhole *hole)
{
    struct host *host = broker->connection.cx->host;
    uint8_t secret[HOLE_SECRET_BYTES];
    do {
        if (!host->random(host, secret, sizeof secret))
            return false;
        tai_hex_write(hole->digits, secret, sizeof secret);
    } while (!key_of(broker, hole->digits) ||
             table_find(&broker->holes, key_of(broker, hole->digits)));
    hole->is_open = tai_table_set(&broker->holes, key_of(broker, hole->digits), (uintptr_t)hole);
    return hole->is_open;
}

void tai_broker_close_hole(struct broker *broker, struct pigeonhole *hole)
{
    if (hole->is_open)
        tai_table_remove(&broker->holes, key_of(broker, hole->digits));
    hole->is_open = false;
}

static void sort_into_hole(struct broker *broker, const struct operation *message)
{
    if (message->subject.size != broker->inbox_size + HOLE_DIGITS)
        return;
    struct span digits = {span_text(message->subject) + broker->inbox_size, HOLE_DIGITS};
    const void *key = key_of(broker, digits.bytes);
    struct pigeonhole *hole = key ? table_get(&broker->holes, key) : NULL;
    if (hole && tai_secret_matches((struct span){hole->digits, HOLE_DIGITS}, digits))
        hole->receive(hole, message);
    else
        broker->stray(broker, message);
}

uint8_t *tai_broker_publish(struct broker *broker, struct span subject,
                            const struct pigeonhole *reply, size_t size)
{
    if (reply)
        memcpy(broker->inbox + broker->inbox_size, reply->digits, HOLE_DIGITS);
    return tai_nats_connection_publish(
        &broker->connection, subject,
        (struct span){broker->inbox, reply ? broker->inbox_size + HOLE_DIGITS : 0}, size);
}

/* Subscriptions. */

static void announce(struct broker *broker, const struct subscription *subscription)
{
    tai_nats_connection_say(&broker->connection, "SUB %s %s %" PRIu64 "\r\n", subscription->subject,
                            subscription->queue ? subscription->queue : "", subscription->number);
}

bool tai_broker_subscribe(struct subscription *subscription)
{
    struct broker *broker = subscription->patron->broker;
    if (!tai_table_set(&broker->subscriptions, table_key(broker->last_number + 1),
                       (uintptr_t)subscription))
        return false;
    subscription->number = ++broker->last_number;
    announce(broker, subscription);
    return true;
}

void tai_broker_unsubscribe(struct subscription *subscription)
{
    if (!subscription->number)
        return;
    struct broker *broker = subscription->patron->broker;
    tai_table_remove(&broker->subscriptions, table_key(subscription->number));
    tai_nats_connection_say(&broker->connection, "UNSUB %" PRIu64 "\r\n", subscription->number);
    subscription->number = 0;
}

void tai_broker_confirm(struct patron *patron)
{
    struct broker *broker = patron->broker;
    if (!broker_is_open(broker))
        return;
    patron->pong = tai_nats_connection_ping(&broker->connection);
    list_remove(&patron->confirming);
    list_append(&broker->confirming, &patron->confirming);
}

/* What the server says. */

static void fail(struct patron *patron, const ta_error *why)
{
    list_remove(&patron->confirming);
    if (patron->ops->failed)
        patron->ops->failed(patron, why);
}

static void refuse(struct patron *patron, const ta_error *why)
{
    patron->is_refused = true;
    if (patron->broker->retry_ticks == 0)
        patron->broker->retry_ticks = RETRY_TICKS;
    fail(patron, why);
}

static void hear_refusal(struct broker *broker, struct span text)
{
    struct span subject = tai_nats_forbidden_subject(text);
    bool is_inbox = subject.size == broker->inbox_size + 1 &&
                    memcmp(subject.bytes, broker->inbox, broker->inbox_size) == 0;
    bool is_for_all = is_inbox || tai_span_begins(text, "Maximum Subscriptions");
    char shown[200];
    struct error error;
    tai_nats_scrub(shown, sizeof shown, text);
    tai_error_set(&error, TA_EDENIED, "the NATS server says \"%s\"%s", shown,
                  is_inbox ? "; ?inbox= chooses another prefix" : "");
    if (broker->quiet_ticks == 0)
        ta_log(broker->connection.cx, "%s", error.view.message);
    if (is_inbox) {
        broker->is_inbox_forbidden = true;
        broker->retry_ticks = RETRY_TICKS;
        tai_error_set(&broker->connection.trouble, TA_EDENIED, "%s", error.view.message);
    }
    list_each (node, &broker->patrons) {
        const char *own = patron_of(node)->subject;
        if (is_for_all || (own && text_is(subject.bytes, subject.size, own)))
            refuse(patron_of(node), &error.view);
    }
    table_each(entry, &broker->subscriptions)
    {
        const struct subscription *subscription = load_pointer(&entry->value);
        if (text_is(subject.bytes, subject.size, subscription->subject))
            refuse(subscription->patron, &error.view);
    }
}

static void hear_pong(struct broker *broker)
{
    while (!list_is_empty(&broker->confirming)) {
        struct patron *patron = container_of(broker->confirming.next, struct patron, confirming);
        if (patron->pong > broker->connection.pongs)
            return;
        list_remove(&patron->confirming);
        patron->ops->confirmed(patron);
    }
}

static void receive(struct nats_connection *connection, const struct operation *operation)
{
    struct broker *broker = container_of(connection, struct broker, connection);
    if (operation->kind == OPERATION_PONG) {
        hear_pong(broker);
    } else if (operation->kind == OPERATION_ERROR) {
        hear_refusal(broker, operation->body);
    } else if (operation->subscription == INBOX_NUMBER) {
        sort_into_hole(broker, operation);
    } else if (operation->subscription > 0) {
        struct subscription *subscription =
            table_get(&broker->subscriptions, table_key(operation->subscription));
        if (subscription)
            subscription->receive(subscription, operation);
    }
}

static void subscribe_to_inbox(struct broker *broker)
{
    broker->is_inbox_forbidden = false;
    if (!broker->is_for_topics)
        tai_nats_connection_say(&broker->connection, "SUB %.*s* %d\r\n", (int)broker->inbox_size,
                                broker->inbox, INBOX_NUMBER);
}

static void subscribe_anew(struct broker *broker)
{
    subscribe_to_inbox(broker);
    table_each(entry, &broker->subscriptions) announce(broker, load_pointer(&entry->value));
}

/* A server drops a subscription whose permission is withdrawn, and ignores one that it still has.
 */
static void retry_refused(struct broker *broker)
{
    broker->quiet_ticks = RETRY_TICKS;
    if (broker->is_inbox_forbidden)
        subscribe_to_inbox(broker);
    table_each(entry, &broker->subscriptions)
    {
        const struct subscription *subscription = load_pointer(&entry->value);
        if (subscription->patron->is_refused)
            announce(broker, subscription);
    }
    list_each (node, &broker->patrons) {
        struct patron *patron = patron_of(node);
        if (patron->is_refused && patron->ops->opened)
            patron->ops->opened(patron);
        patron->is_refused = false;
    }
}

static void notice(struct nats_connection *connection, enum connection_news news)
{
    struct broker *broker = container_of(connection, struct broker, connection);
    if (news == NEWS_OPENED)
        subscribe_anew(broker);
    if (news == NEWS_OPENED || news == NEWS_ROOM)
        tai_loop_wake_all(connection->cx, &broker->waiting);
    if (news == NEWS_ROOM)
        return;
    if (news == NEWS_LOST)
        ta_log(connection->cx, "lost %s", connection->trouble.view.message);
    list_each (node, &broker->patrons) {
        struct patron *patron = patron_of(node);
        void (*tell)(struct patron *) =
            news == NEWS_OPENED ? patron->ops->opened : patron->ops->lost;
        list_remove(&patron->confirming);
        if (news == NEWS_FAILED)
            fail(patron, &connection->trouble.view);
        else if (tell)
            tell(patron);
    }
}

/* Its life. */

static void tick(ta_ctx *cx, struct timer *timer)
{
    struct broker *broker = container_of(timer, struct broker, ticker);
    tai_timers_set(&cx->timers, timer, loop_now(cx) + loop_tick_length(cx), tick);
    tai_nats_connection_tick(&broker->connection);
    broker->quiet_ticks -= broker->quiet_ticks > 0;
    if (broker_is_open(broker) && broker->retry_ticks > 0 && --broker->retry_ticks == 0)
        retry_refused(broker);

    /* A patron may take others with it. */
    struct list unticked;
    list_move(&unticked, &broker->patrons);
    for (struct list *node; (node = list_take(&unticked));) {
        list_append(&broker->patrons, node);
        if (patron_of(node)->ops->tick)
            patron_of(node)->ops->tick(patron_of(node));
    }
}

static void review(ta_ctx *cx, struct task *task)
{
    (void)cx;
    struct broker *broker = container_of(task, struct broker, review);
    if (list_is_empty(&broker->patrons))
        tai_broker_close(broker);
}

void tai_broker_join(struct broker *broker, struct patron *patron, const struct patron_ops *ops)
{
    patron->ops = ops;
    patron->broker = broker;
    list_append(&broker->patrons, &patron->in_broker);
}

void tai_broker_leave(struct patron *patron)
{
    list_remove(&patron->in_broker);
    list_remove(&patron->confirming);
    task_queue(&patron_cx(patron)->tasks, &patron->broker->review);
}

bool tai_broker_open(struct broker *broker, char *source)
{
    struct nats_connection *connection = &broker->connection;
    ta_ctx *cx = connection->cx;
    uint64_t name;
    if (!cx->host->random(cx->host, &name, sizeof name) || !tai_timers_reserve(&cx->timers)) {
        ta_free(source);
        return false;
    }
    connection->notice = notice;
    connection->receive = receive;
    if (!tai_nats_connection_open(connection, source)) {
        tai_timers_unreserve(&cx->timers);
        return false;
    }
    const char *prefix = tai_url_setting(&connection->servers.url, "inbox", 0);
    broker->inbox_size = (size_t)snprintf(broker->inbox, sizeof broker->inbox, "%s.%016" PRIx64 ".",
                                          prefix ? prefix : "_INBOX", name);
    broker->budget = tai_budget_of(cx->options.limits.max_buffer_bytes);
    broker->last_number = INBOX_NUMBER;
    list_init(&broker->patrons);
    list_init(&broker->confirming);
    list_init(&broker->waiting);
    broker->ticker.is_weak = true;
    tai_timers_set(&cx->timers, &broker->ticker, loop_now(cx) + loop_tick_length(cx), tick);
    broker->review.run = review;
    task_queue(&cx->tasks, &broker->review);
    return true;
}

void tai_broker_close(struct broker *broker)
{
    ta_ctx *cx = broker->connection.cx;
    tai_nats_connection_close(&broker->connection);
    tai_timers_clear(&cx->timers, &broker->ticker);
    tai_timers_unreserve(&cx->timers);
    list_remove(&broker->review.link);
    list_remove(&broker->in_cluster);
    tai_table_free(&broker->subscriptions);
    tai_table_free(&broker->holes);
    ta_free(broker);
}
