#include "actor/subscriber.h"

#include "actor/sink.h"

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
    struct topic_entry *entry = subscriber->place;
    set_behind(cx, subscriber, subscriber->behind - 1);
    subscriber->place = subscriber->behind > 0 ? entry->next : NULL;
    tai_topic_release_entry(cx, subscriber->topic, entry);
}

/* False if the subscriber is too slow. */
static bool fall_behind(ta_ctx *cx, struct subscriber *subscriber, struct topic_entry *entry)
{
    const struct topic *topic = subscriber->topic;
    if (topic->when_slow == TA_SLOW_LATEST && subscriber->place)
        advance(cx, subscriber);
    if (topic->when_slow == TA_SLOW_FAILS &&
        subscriber->behind >= size_add(topic->backlog, subscriber->excused))
        return false;
    entry->users++;
    subscriber->place = subscriber->place ? subscriber->place : entry;
    set_behind(cx, subscriber, subscriber->behind + 1);
    return true;
}

void tai_subscriber_end(ta_ctx *cx, struct subscriber *subscriber, const ta_error *error)
{
    struct promise *promise = slots_find(&cx->promises, subscriber->sink);
    if (promise && error)
        tai_promise_fail(cx, promise, error);
    else if (promise)
        tai_sink_end(cx, promise);
    while (subscriber->place)
        advance(cx, subscriber);
    subscriber->topic->subscriber_count--;
    list_remove(&subscriber->link);
    list_remove(&subscriber->task.link);
    ta_free(subscriber);
}

/* Offering. */

static bool has_unread_items(const struct subscriber *subscriber, const struct flow *flow)
{
    return subscriber->topic->when_slow == TA_SLOW_LATEST && !flow->gathers &&
           flow->credit.balance < (int64_t)flow->window;
}

/* TA_LATER if it has no room; its task then runs when that may have changed. */
static ALWAYS_INLINE int offer(ta_ctx *cx, struct subscriber *subscriber,
                               struct publication *publication)
{
    struct promise *promise = slots_find_again(&cx->promises, subscriber->sink);
    int status = TA_EFULL;
    if (likely(promise && !cx->is_overfull && !has_unread_items(subscriber, promise->flow)))
        status = tai_sink_publish(cx, promise, publication);
    if (likely(status != TA_EFULL))
        return status;
    status = tai_sink_readiness(cx, subscriber->sink, &subscriber->task);
    return status == TA_OK ? TA_LATER : status;
}

/* Takes at least one from the run, to be sent or to wait. TA_LATER if the backlog is full. */
static int offer_some(ta_ctx *cx, struct subscriber *subscriber, struct topic_run *run)
{
    struct topic_entry *entry = run->first;
    struct promise *promise = slots_find_again(&cx->promises, subscriber->sink);
    size_t count = run->count;
    int status = TA_OK;
    if (promise && !subscriber->place && !cx->is_overfull &&
        subscriber->topic->when_slow != TA_SLOW_LATEST)
        status = tai_sink_publish_run(cx, promise, run);
    if (status != TA_OK || run->count < count)
        return status;
    *run = (struct topic_run){entry->next, count - 1};
    status = subscriber->place ? TA_LATER : offer(cx, subscriber, entry->publication);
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
    subscriber->excused = subscriber->place ? subscriber->excused : due - 1;
    list_remove(&subscriber->link);
    list_append(&topic->subscribers, &subscriber->link);

    void **pending = buffer_items(&topic->pending, void *);
    struct topic_run run = {pending[buffer_count(&topic->pending, void *) - due], due};
    int status = TA_OK;
    while (status == TA_OK && run.count > 0)
        status = offer_some(cx, subscriber, &run);
    if (status != TA_OK)
        tai_subscriber_end(cx, subscriber, status == TA_LATER ? &slow : &cx->error.view);
    return status == TA_OK;
}

/* As `offer`, for all of its backlog. */
static int offer_backlog(ta_ctx *cx, struct subscriber *subscriber)
{
    const struct promise *promise = slots_find(&cx->promises, subscriber->sink);
    int status = promise && promise->origin.token && !(promise->flags & PROMISE_CANCELED)
                     ? TA_OK
                     : TA_ECANCELED;
    while (status == TA_OK && subscriber->place &&
           (status = offer(cx, subscriber, subscriber->place->publication)) == TA_OK)
        advance(cx, subscriber);
    return status;
}

static void catch_up(ta_ctx *cx, struct task *task)
{
    struct subscriber *subscriber = container_of(task, struct subscriber, task);
    struct topic *topic = subscriber->topic;
    int status = offer_backlog(cx, subscriber);
    if (status == TA_LATER || (status == TA_OK && !topic->is_ended && !subscriber->dismissal))
        return;
    ta_error gone = error_of(TA_ECANCELED, "the stream's reader has gone");
    if (status != TA_OK)
        tai_subscriber_end(cx, subscriber, &gone);
    else if (tai_subscriber_serve(cx, subscriber) && !subscriber->place)
        tai_subscriber_end(cx, subscriber,
                           subscriber->dismissal ? subscriber->dismissal : topic->outcome);
    tai_topic_free_if_done(cx, topic);
}

int tai_subscriber_open(ta_ctx *cx, struct topic *topic, ta_handle sink)
{
    struct subscriber *subscriber = ta_alloc(sizeof *subscriber);
    if (!subscriber)
        return tai_error_no_memory(&cx->error);
    *subscriber = (struct subscriber){
        .task.run = catch_up, .topic = topic, .sink = sink, .offered = topic->published};
    int status = tai_sink_hand_over(cx, sink, topic->type, &subscriber->task);
    if (status != TA_LATER) {
        ta_free(subscriber);
        return status;
    }
    tai_sink_find(cx, sink)->flow->is_subscribed = true;
    list_append(&topic->subscribers, &subscriber->link);
    topic->subscriber_count++;
    return TA_LATER;
}

struct subscriber *tai_subscriber_of(const ta_ctx *cx, ta_handle sink)
{
    const struct promise *promise = slots_find(&cx->promises, sink);
    return promise && (promise->flags & PROMISE_FLOW) && promise->flow->is_subscribed
               ? container_of(promise->flow->pusher, struct subscriber, task)
               : NULL;
}

void tai_subscriber_update(ta_ctx *cx, ta_handle sink)
{
    struct subscriber *subscriber = tai_subscriber_of(cx, sink);
    if (subscriber)
        tai_subscriber_serve(cx, subscriber);
}
