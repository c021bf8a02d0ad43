#include "actor/stream/topic.h"

#include "actor/core/durable.h"
#include "actor/core/proxy.h"
#include "actor/future/promise.h"
#include "actor/stream/stream.h"
#include "actor/stream/subscriber.h"
#include "loop/bridge.h"

#include <tellask/heap.h>
#include <tellask/stream.h>

enum {
    FEW_SUBSCRIBERS = 64,

    /* Work is measured in bytes to write. Each subscriber and each item adds a fixed amount. */
    SUBSCRIBER_WORK = 8 * 1024,
    ITEM_WORK = 64,
    SLICE_WORK = 1024 * SUBSCRIBER_WORK,
    FLUSH_WORK = SLICE_WORK / 16, /* output is flushed while it is still in the cache */
};

/* Entries. */

void tai_topic_release_entry(ta_ctx *cx, struct topic *topic, struct topic_entry *entry)
{
    if (--entry->users > 0)
        return;
    topic->newest = topic->newest == entry ? NULL : topic->newest;
    publication_release(cx, entry->publication);
    ta_free(entry);
}

static size_t weight_of(const struct topic_entry *entry)
{
    return ITEM_WORK + entry->publication->shared.size;
}

/* Returns NULL, with ta_last_error set, on failure. */
static struct topic_entry *add_pending(ta_ctx *cx, struct topic *topic, const void *value)
{
    struct publication *publication = tai_publication_new(cx, topic->type, value);
    if (!publication)
        return NULL;
    struct topic_entry *entry = ta_alloc(sizeof *entry);
    if (!entry || !tai_buffer_append(&topic->pending, (const void *)&entry, sizeof(void *))) {
        ta_free(entry);
        publication_release(cx, publication);
        tai_error_no_memory(&cx->error);
        return NULL;
    }
    *entry = (struct topic_entry){.users = 1, .publication = publication};
    if (topic->newest)
        topic->newest->next = entry;
    topic->newest = entry;
    topic->published++;
    topic->pending_weight += weight_of(entry);
    return entry;
}

/* Returns the first subscriber that has not been offered every value, or NULL. */
static struct subscriber *next_to_serve(const struct topic *topic)
{
    if (list_is_empty(&topic->subscribers))
        return NULL;
    struct subscriber *first = container_of(topic->subscribers.next, struct subscriber, link);
    return first->offered < topic->published ? first : NULL;
}

/* Releases the pending entries that every subscriber has been offered. */
static void trim_pending(ta_ctx *cx, struct topic *topic)
{
    const struct subscriber *first = next_to_serve(topic);
    size_t kept = first ? (size_t)(topic->published - first->offered) : 0;
    size_t done = buffer_count(&topic->pending, void *) - kept;
    void **entries = buffer_items(&topic->pending, void *);
    for (size_t i = 0; i < done; i++) {
        topic->pending_weight -= weight_of(entries[i]);
        tai_topic_release_entry(cx, topic, entries[i]);
    }
    if (done > 0)
        memmove((void *)entries, (const void *)(entries + done), kept * sizeof(void *));
    topic->pending.size = kept * sizeof(void *);
    stream_loop(cx)->busy_topics = stream_loop(cx)->busy_topics + (kept > 0) - topic->is_busy;
    topic->is_busy = kept > 0;
}

/* Offering what is pending. */

static void serve_some(ta_ctx *cx, struct topic *topic, size_t count)
{
    for (struct subscriber *next; count > 0 && (next = next_to_serve(topic)); count--)
        tai_subscriber_serve(cx, next);
}

static size_t most_pending(const ta_ctx *cx)
{
    return cx->options.limits.max_unacked_bytes;
}

static bool blocks(const ta_ctx *cx, const struct topic *topic)
{
    return topic->when_slow == TA_SLOW_BLOCKS &&
           (topic->full > 0 || topic->pending_weight > most_pending(cx));
}

static void serve_slice(ta_ctx *cx, struct task *task)
{
    struct topic *topic = container_of(task, struct topic, task);
    size_t work = SUBSCRIBER_WORK + topic->pending_weight;
    for (size_t done = 0; done < SLICE_WORK && next_to_serve(topic);) {
        size_t count = FLUSH_WORK / work + 1;
        serve_some(cx, topic, count);
        tai_loop_flush(cx);
        done += count * work;
    }
    trim_pending(cx, topic);
    if (!blocks(cx, topic) && tai_loop_wake_some(cx, &topic->waiting))
        task_queue(&cx->tasks, task);
    if (topic->is_busy)
        loop_continue_later(cx, task);
    tai_topic_free_if_done(cx, topic);
}

/*
 * How many subscribers ta_publish serves itself. If the publisher is too far ahead of the topic's
 * task and cannot be blocked, it does work in proportion to the size of its value.
 */
static size_t share_of_publisher(const ta_ctx *cx, const struct topic *topic, size_t weight)
{
    if (topic->subscriber_count <= FEW_SUBSCRIBERS)
        return FEW_SUBSCRIBERS;
    if (topic->when_slow == TA_SLOW_BLOCKS || topic->pending_weight - weight <= most_pending(cx))
        return 0;
    return size_multiply(topic->subscriber_count, weight) / most_pending(cx) + 1;
}

static struct topic *find(ta_ctx *cx, ta_handle handle)
{
    struct topic *topic = topic_find(cx, handle);
    if (topic && !topic->is_ended)
        return topic;
    loop_fail(cx, TA_ESTALE, "the topic has ended, was never opened, or is another loop's");
    return NULL;
}

int tai_topic_publish(ta_ctx *cx, ta_handle handle, const ta_type *type, const void *value)
{
    struct topic *topic = find(cx, handle);
    if (!topic)
        return TA_ESTALE;
    if (turn_of(cx)->format_failed)
        return tai_turn_format_failure(cx);
    if (type->kind != topic->type->kind || type->size != topic->type->size)
        return loop_fail(cx, TA_ETYPE, "the topic takes the type %s, not %s", topic->type->name,
                         type->name);
    if (blocks(cx, topic))
        return loop_full(cx, "a subscriber's backlog is full; wait for ta_ready");
    if (topic->subscriber_count == 0)
        return TA_OK;

    const struct topic_entry *entry = add_pending(cx, topic, value);
    if (!entry)
        return cx->error.view.code;
    serve_some(cx, topic, share_of_publisher(cx, topic, weight_of(entry)));
    trim_pending(cx, topic);
    if (topic->is_busy)
        task_queue(&cx->tasks, &topic->task);
    return TA_OK;
}

int tai_topic_readiness(ta_ctx *cx, ta_handle handle, struct task *task)
{
    struct topic *topic = find(cx, handle);
    return !topic ? TA_ESTALE : blocks(cx, topic) ? wait_in(&topic->waiting, task) : TA_OK;
}

/* Ending. */

void tai_topic_free_if_done(ta_ctx *cx, struct topic *topic)
{
    if (!topic->is_ended || topic->subscriber_count > 0)
        return;
    trim_pending(cx, topic);
    tai_buffer_free(&topic->pending);
    list_remove(&topic->task.link);
    list_remove(&topic->passive.owned.link);
    tai_loop_wake_all(cx, &topic->waiting);
    tai_error_free(topic->outcome);
    slots_release(&stream_loop(cx)->topics, &topic->slot);
}

int tai_topic_end(ta_ctx *cx, ta_handle handle, const ta_error *error)
{
    struct topic *topic = find(cx, handle);
    if (!topic)
        return TA_ESTALE;
    topic->is_ended = true;
    topic->outcome = error ? tai_error_copy(error) : NULL;
    owned_give(cx, NULL, &topic->passive.owned);
    tai_loop_wake_all(cx, &topic->waiting);
    list_each (node, &topic->subscribers)
        loop_schedule(cx, &container_of(node, struct subscriber, link)->task);
    tai_topic_free_if_done(cx, topic);
    return TA_OK;
}

static bool has_subscribers(const struct passive_owned *passive)
{
    return container_of(passive, struct topic, passive)->subscriber_count > 0;
}

static void end_owned(ta_ctx *cx, struct passive_owned *passive, const ta_error *why)
{
    struct topic *topic = container_of(passive, struct topic, passive);
    serve_some(cx, topic, SIZE_MAX);
    for (struct list *node; (node = list_take(&topic->subscribers));)
        tai_subscriber_end(cx, container_of(node, struct subscriber, link), why);
    topic->is_ended = true;
    tai_topic_free_if_done(cx, topic);
}

/* The message's target is a subscriber's sink. */
static void on_read_by_peer(ta_ctx *cx, const struct loop_message *message)
{
    static const ta_error closing = {TA_ELOST, "tellask.lost", "the server is closing"};
    struct subscriber *subscriber = tai_subscriber_of(cx, message->target);
    if (!subscriber)
        return;
    subscriber->end_error = subscriber->topic->is_ended ? NULL : &closing;
    loop_schedule(cx, &subscriber->task);
}

static void on_trace(ta_ctx *cx, const struct loop_message *message);

/*
 * Follows a subscription downstream from `sink`, through forwards and across loops, to find out
 * whether a peer reads it.
 */
static void trace(ta_ctx *cx, ta_handle sink, ta_handle subscribed)
{
    const struct promise *promise = promise_find(cx, sink);
    if (promise && promise->origin.caller)
        tai_bridge_send(cx, (struct loop_message){.handle = on_read_by_peer, .target = subscribed});
    else if (promise && promise->origin.token)
        tai_bridge_send(cx, (struct loop_message){.handle = on_trace,
                                                  .target = promise->origin.token,
                                                  .number = subscribed});
}

/* The message's target is a stream's future, and its number is the subscriber's sink. */
static void on_trace(ta_ctx *cx, const struct loop_message *message)
{
    const struct stream *stream = future_stream(future_pending(cx, message->target));
    if (stream)
        trace(cx, stream->sink, message->number);
}

void tai_topic_end_peer_subscriptions(ta_ctx *cx)
{
    for (size_t i = 0; i < stream_loop(cx)->topics.capacity; i++) {
        const struct topic *topic = (struct topic *)slots_at(&stream_loop(cx)->topics, i);
        if (!slot_is_used(&topic->slot) || topic->is_ended)
            continue;
        list_each (node, &topic->subscribers) {
            ta_handle sink = container_of(node, struct subscriber, link)->sink;
            trace(cx, sink, sink);
        }
    }
}

ta_handle ta_raw_topic_open(ta_ctx *cx, const ta_type *type, int when_slow, size_t backlog)
{
    cx = loop_of(cx);
    struct topic *topic = slots_take(&stream_loop(cx)->topics);
    if (!topic) {
        tai_error_no_memory(&cx->error);
        return 0;
    }
    *topic = (struct topic){.slot = topic->slot,
                            .type = type,
                            .when_slow = when_slow,
                            .backlog = backlog,
                            .task.run = serve_slice};
    list_init(&topic->subscribers);
    list_init(&topic->waiting);
    static const struct passive_ops ops = {end_owned, has_subscribers};
    tai_passive_give(cx, &topic->passive, &ops);
    return topic->slot.handle;
}

int ta_raw_subscribe(ta_ctx *cx, ta_handle handle, ta_handle sink)
{
    cx = loop_of(cx);
    if (turn_is_gated(cx))
        return turn_hold(cx, (struct output){.kind = OUTPUT_SUBSCRIBE, .to = sink, .from = handle});
    struct proxy *proxy = topic_proxy_find(cx, handle);
    if (proxy)
        return proxy->ops->subscribe(proxy, sink);
    struct topic *topic = find(cx, handle);
    if (!topic)
        return TA_ESTALE;
    int status = tai_subscriber_open(cx, topic, sink);
    if (status == TA_LATER && cx->draining.has_begun)
        trace(cx, sink, sink);
    return status;
}
