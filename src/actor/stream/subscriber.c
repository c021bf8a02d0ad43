#include "actor/stream/subscriber.h"

#include "actor/stream/sink.h"

#include <tellask/heap.h>
#include <tellask/stream.h>

/* The backlog. */

static void set_behind(ta_ctx *cx, struct subscriber *subscriber, size_t behind)
{
    struct topic *topic = subscriber->topic;
    bool is_full = behind >= size_max(topic->backlog, 1);
    topic->full = topic->full + is_full - subscriber->is_full;
    if (subscriber->is_full && topic->full == 0 && !list_is_empty(&topic->waiting))
        task_queue(&cx->tasks, &topic->task);
    subscriber->is_full = is_full;
    subscriber->behind = behind;
}

static void advance(ta_ctx *cx, struct subscriber *subscriber)
{
    struct topic_entry *entry = subscriber->backlog_head;
    set_behind(cx, subscriber, subscriber->behind - 1);
    subscriber->backlog_head = subscriber->behind > 0 ? entry->next : NULL;
    tai_topic_release_entry(cx, subscriber->topic, entry);
}

/* Adds the entry to the backlog. Returns false if the subscriber is too slow and must fail. */
static bool fall_behind(ta_ctx *cx, struct subscriber *subscriber, struct topic_entry *entry)
{
    const struct topic *topic = subscriber->topic;
    if (topic->when_slow == TA_SLOW_LATEST && subscriber->backlog_head)
        advance(cx, subscriber);
    if (topic->when_slow == TA_SLOW_FAILS &&
        subscriber->behind >= size_add(topic->backlog, subscriber->burst))
        return false;
    entry->users++;
    subscriber->backlog_head = subscriber->backlog_head ? subscriber->backlog_head : entry;
    set_behind(cx, subscriber, subscriber->behind + 1);
    return true;
}

void tai_subscriber_end(ta_ctx *cx, struct subscriber *subscriber, const ta_error *error)
{
    struct promise *promise = promise_find(cx, subscriber->sink);
    if (promise && error)
        tai_promise_fail(cx, promise, error);
    else if (promise)
        tai_sink_end(cx, promise);
    while (subscriber->backlog_head)
        advance(cx, subscriber);
    subscriber->topic->subscriber_count--;
    list_remove(&subscriber->link);
    list_remove(&subscriber->task.link);
    ta_free(subscriber);
}

/* Offering. */

static bool has_unread_items(const struct subscriber *subscriber, const struct stream_sink *sink)
{
    return subscriber->topic->when_slow == TA_SLOW_LATEST && !sink->collects &&
           sink->credit.balance < (int64_t)sink->window;
}

/* Returns TA_LATER if the sink has no room. The subscriber's task then runs at the next change. */
static ALWAYS_INLINE int offer(ta_ctx *cx, struct subscriber *subscriber,
                               struct publication *publication)
{
    struct promise *promise = promise_find_again(cx, subscriber->sink);
    int status = TA_EFULL;
    if (likely(promise && !cx->memory.is_overfull && !has_unread_items(subscriber, promise->sink)))
        status = tai_sink_publish(cx, promise, publication);
    if (likely(status != TA_EFULL))
        return status;
    status = tai_sink_readiness(cx, subscriber->sink, &subscriber->task);
    return status == TA_OK ? TA_LATER : status;
}

/* Sends or backlogs at least one entry of the batch. Returns TA_LATER if the backlog is full. */
static int offer_some(ta_ctx *cx, struct subscriber *subscriber, struct topic_batch *batch)
{
    struct topic_entry *entry = batch->first;
    struct promise *promise = promise_find_again(cx, subscriber->sink);
    size_t count = batch->count;
    int status = TA_OK;
    if (promise && !subscriber->backlog_head && !cx->memory.is_overfull &&
        subscriber->topic->when_slow != TA_SLOW_LATEST)
        status = tai_sink_publish_batch(cx, promise, batch);
    if (status != TA_OK || batch->count < count)
        return status;
    *batch = (struct topic_batch){entry->next, count - 1};
    status = subscriber->backlog_head ? TA_LATER : offer(cx, subscriber, entry->publication);
    return status == TA_LATER && fall_behind(cx, subscriber, entry) ? TA_OK : status;
}

bool tai_subscriber_serve(ta_ctx *cx, struct subscriber *subscriber)
{
    static const ta_error slow = {TA_ELIMIT, "tellask.limit",
                                  "the subscriber was too slow, and the topic's backlog is full"};
    struct topic *topic = subscriber->topic;
    size_t due = (size_t)(topic->published - subscriber->offered);
    if (due == 0)
        return true;
    subscriber->offered = topic->published;
    subscriber->burst = subscriber->backlog_head ? subscriber->burst : due - 1;
    list_remove(&subscriber->link);
    list_append(&topic->subscribers, &subscriber->link);

    void **pending = buffer_items(&topic->pending, void *);
    struct topic_batch batch = {pending[buffer_count(&topic->pending, void *) - due], due};
    int status = TA_OK;
    while (status == TA_OK && batch.count > 0)
        status = offer_some(cx, subscriber, &batch);
    if (status != TA_OK)
        tai_subscriber_end(cx, subscriber, status == TA_LATER ? &slow : &cx->error.view);
    return status == TA_OK;
}

/* Like `offer`, for the whole backlog. */
static int offer_backlog(ta_ctx *cx, struct subscriber *subscriber)
{
    const struct promise *promise = promise_find(cx, subscriber->sink);
    int status = promise && promise->origin.token && !(promise->flags & PROMISE_CANCELED)
                     ? TA_OK
                     : TA_ECANCELED;
    while (status == TA_OK && subscriber->backlog_head &&
           (status = offer(cx, subscriber, subscriber->backlog_head->publication)) == TA_OK)
        advance(cx, subscriber);
    return status;
}

static void on_sink_change(ta_ctx *cx, struct task *task)
{
    struct subscriber *subscriber = container_of(task, struct subscriber, task);
    struct topic *topic = subscriber->topic;
    int status = offer_backlog(cx, subscriber);
    if (status == TA_LATER || (status == TA_OK && !topic->is_ended && !subscriber->end_error))
        return;
    ta_error gone = error_of(TA_ECANCELED, "the stream's reader has gone");
    if (status != TA_OK)
        tai_subscriber_end(cx, subscriber, &gone);
    else if (tai_subscriber_serve(cx, subscriber) && !subscriber->backlog_head)
        tai_subscriber_end(cx, subscriber,
                           subscriber->end_error ? subscriber->end_error : topic->outcome);
    tai_topic_free_if_done(cx, topic);
}

int tai_subscriber_open(ta_ctx *cx, struct topic *topic, ta_handle sink)
{
    struct subscriber *subscriber = ta_alloc(sizeof *subscriber);
    if (!subscriber)
        return tai_error_no_memory(&cx->error);
    *subscriber = (struct subscriber){
        .task.run = on_sink_change, .topic = topic, .sink = sink, .offered = topic->published};
    int status = tai_sink_hand_over(cx, sink, topic->type, &subscriber->task);
    if (status != TA_LATER) {
        ta_free(subscriber);
        return status;
    }
    tai_sink_find(cx, sink)->sink->is_subscribed = true;
    list_append(&topic->subscribers, &subscriber->link);
    topic->subscriber_count++;
    return TA_LATER;
}

struct subscriber *tai_subscriber_of(const ta_ctx *cx, ta_handle sink)
{
    const struct promise *promise = promise_find(cx, sink);
    return promise && (promise->flags & PROMISE_SINK) && promise->sink->is_subscribed
               ? container_of(promise->sink->pusher, struct subscriber, task)
               : NULL;
}

void tai_subscriber_catch_up(ta_ctx *cx, ta_handle sink)
{
    struct subscriber *subscriber = tai_subscriber_of(cx, sink);
    if (subscriber)
        tai_subscriber_serve(cx, subscriber);
}
