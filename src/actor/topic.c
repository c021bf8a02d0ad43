#include "actor/topic.h"

#include "actor/bridge.h"
#include "actor/memory.h"
#include "actor/send.h"
#include "actor/sink.h"
#include "actor/stream.h"

#include <tellask/heap.h>
#include <tellask/stream.h>
#include <tellask/value.h>

/* Whoever is still to get one is still to get all after it. */
struct entry {
    struct entry *next;
    size_t readers;
    void *value; /* kept */
};

struct subscriber {
    struct list link;
    struct task task;
    struct topic *topic;
    ta_handle sink;
    struct entry *place; /* NULL if it is not behind */
    size_t behind;
    const ta_error *dismissal; /* what ends it once it has caught up; or NULL */
};

static bool is_full(const struct subscriber *subscriber)
{
    return subscriber->behind == size_max(subscriber->topic->backlog, 1);
}

static void advance(ta_ctx *cx, struct subscriber *subscriber)
{
    struct topic *topic = subscriber->topic;
    struct entry *entry = subscriber->place;
    if (is_full(subscriber) && --topic->full == 0)
        tai_loop_wake_all(cx, &topic->waiting);
    subscriber->place = --subscriber->behind > 0 ? entry->next : NULL;
    if (--entry->readers > 0)
        return;
    topic->newest = topic->newest == entry ? NULL : topic->newest;
    ta_drop(cx, entry->value);
    ta_free(entry);
}

static void free_if_done(ta_ctx *cx, struct topic *topic)
{
    if (!topic->is_ended || !list_is_empty(&topic->subscribers))
        return;
    list_remove(&topic->owned.link);
    tai_loop_wake_all(cx, &topic->waiting);
    tai_error_free(topic->outcome);
    slots_release(&cx->topics, &topic->slot);
}

/* `error` is NULL to end its sink well. */
static void dismiss(ta_ctx *cx, struct subscriber *subscriber, const ta_error *error)
{
    struct promise *promise = slots_find(&cx->promises, subscriber->sink);
    if (promise && error)
        tai_promise_fail(cx, promise, error);
    else if (promise)
        tai_sink_end(cx, promise);
    while (subscriber->place)
        advance(cx, subscriber);
    list_remove(&subscriber->link);
    list_remove(&subscriber->task.link);
    ta_free(subscriber);
}

/* TA_LATER if it has no room; its task then runs when that may have changed. */
static int offer(ta_ctx *cx, struct subscriber *subscriber, const void *value)
{
    int status = tai_sink_readiness(cx, subscriber->sink, &subscriber->task);
    if (status != TA_OK)
        return status;
    struct promise *promise = slots_find(&cx->promises, subscriber->sink);
    const struct flow *flow = promise->flow;
    if (subscriber->topic->when_slow == TA_SLOW_LATEST && !flow->gathers &&
        flow->credit < flow->window)
        return TA_LATER;
    return tai_sink_push(cx, promise, value);
}

static void catch_up(ta_ctx *cx, struct task *task)
{
    struct subscriber *subscriber = container_of(task, struct subscriber, task);
    struct topic *topic = subscriber->topic;
    const struct promise *promise = slots_find(&cx->promises, subscriber->sink);
    int status = promise && promise->origin.token && !(promise->flags & PROMISE_CANCELED)
                     ? TA_OK
                     : TA_ECANCELED;
    while (status == TA_OK && subscriber->place &&
           (status = offer(cx, subscriber, subscriber->place->value)) == TA_OK)
        advance(cx, subscriber);
    if (status == TA_OK && subscriber->dismissal) {
        dismiss(cx, subscriber, subscriber->dismissal);
        free_if_done(cx, topic);
        return;
    }
    if (status == TA_LATER || (status == TA_OK && !topic->is_ended))
        return;
    ta_error gone = error_of(TA_ECANCELED, "the stream's reader has gone");
    dismiss(cx, subscriber, status == TA_OK ? topic->outcome : &gone);
    free_if_done(cx, topic);
}

/* `*entry` is this value's, once one has been made. Gives why it cannot, or NULL. */
static const ta_error *fall_behind(ta_ctx *cx, struct subscriber *subscriber, const void *value,
                                   struct entry **entry)
{
    static const ta_error slow = {TA_ELIMIT, "tellask.limit",
                                  "the subscriber was too slow, and the topic's backlog is full"};
    struct topic *topic = subscriber->topic;
    if (topic->when_slow == TA_SLOW_LATEST && subscriber->place)
        advance(cx, subscriber);
    if (topic->when_slow == TA_SLOW_FAILS && subscriber->behind == topic->backlog)
        return &slow;
    if (!*entry) {
        void *copy = tai_keep(cx, topic->type, value, SIZE_MAX, &cx->error);
        if (!copy || !(*entry = tai_alloc_zeroed(sizeof **entry))) {
            ta_drop(cx, copy);
            return copy ? &tai_out_of_memory : &cx->error.view;
        }
        (*entry)->value = copy;
        if (topic->newest)
            topic->newest->next = *entry;
        topic->newest = *entry;
    }
    (*entry)->readers++;
    subscriber->place = subscriber->behind++ > 0 ? subscriber->place : *entry;
    topic->full += is_full(subscriber);
    return NULL;
}

static struct topic *find(ta_ctx *cx, ta_handle handle)
{
    struct topic *topic = slots_find(&cx->topics, handle);
    if (topic && !topic->is_ended)
        return topic;
    loop_fail(cx, TA_ESTALE, "the topic has ended, was never opened, or is another loop's");
    return NULL;
}

static bool blocks(const struct topic *topic)
{
    return topic->when_slow == TA_SLOW_BLOCKS && topic->full > 0;
}

int tai_topic_publish(ta_ctx *cx, ta_handle handle, const ta_type *type, const void *value)
{
    struct topic *topic = find(cx, handle);
    if (!topic)
        return TA_ESTALE;
    if (cx->turn.starved)
        return tai_loop_starved(cx);
    if (type->kind != topic->type->kind || type->size != topic->type->size)
        return loop_fail(cx, TA_ETYPE, "the topic takes the type %s, not %s", topic->type->name,
                         type->name);
    if (blocks(topic))
        return loop_full(cx, "a subscriber's backlog is full; wait for ta_ready");

    struct entry *entry = NULL;
    for (struct list *node = topic->subscribers.next; node != &topic->subscribers;) {
        struct subscriber *subscriber = container_of(node, struct subscriber, link);
        node = node->next;
        int status = subscriber->place ? TA_LATER : offer(cx, subscriber, value);
        const ta_error *error =
            status == TA_LATER ? fall_behind(cx, subscriber, value, &entry) : NULL;
        if (error || status < 0)
            dismiss(cx, subscriber, error ? error : &cx->error.view);
    }
    return TA_OK;
}

int tai_topic_readiness(ta_ctx *cx, ta_handle handle, struct task *task)
{
    struct topic *topic = find(cx, handle);
    return !topic ? TA_ESTALE : blocks(topic) ? wait_in(&topic->waiting, task) : TA_OK;
}

int tai_topic_end(ta_ctx *cx, ta_handle handle, const ta_error *error)
{
    struct topic *topic = find(cx, handle);
    if (!topic)
        return TA_ESTALE;
    topic->is_ended = true;
    topic->outcome = error ? tai_error_copy(error) : NULL;
    owned_give(cx, NULL, &topic->owned);
    tai_loop_wake_all(cx, &topic->waiting);
    list_each (node, &topic->subscribers)
        loop_schedule(cx, &container_of(node, struct subscriber, link)->task);
    free_if_done(cx, topic);
    return TA_OK;
}

static void end_owned(ta_ctx *cx, struct owned *owned, const ta_error *why)
{
    struct topic *topic = container_of(owned, struct topic, owned);
    for (struct list *node; (node = list_take(&topic->subscribers));)
        dismiss(cx, container_of(node, struct subscriber, link), why);
    topic->is_ended = true;
    free_if_done(cx, topic);
}

/* Its target is a subscriber's sink. */
static void on_read_by_peer(ta_ctx *cx, const struct parcel *parcel)
{
    static const ta_error closing = {TA_ELOST, "tellask.lost", "the server is closing"};
    const struct promise *promise = slots_find(&cx->promises, parcel->target);
    if (!promise)
        return;
    struct subscriber *subscriber = container_of(promise->flow->pusher, struct subscriber, task);
    subscriber->dismissal = subscriber->topic->is_ended ? NULL : &closing;
    loop_schedule(cx, &subscriber->task);
}

static void on_trace(ta_ctx *cx, const struct parcel *parcel);

/* Follows a subscription downstream from `sink`, through each forward and on any loop, to see if a
 * peer reads it. */
static void trace(ta_ctx *cx, ta_handle sink, ta_handle subscribed)
{
    const struct promise *promise = slots_find(&cx->promises, sink);
    if (promise && promise->origin.caller)
        tai_bridge_errand(cx, (struct parcel){.open = on_read_by_peer, .target = subscribed});
    else if (promise && promise->origin.token)
        tai_bridge_errand(cx, (struct parcel){.open = on_trace,
                                              .target = promise->origin.token,
                                              .number = subscribed});
}

/* Its target is a stream's future, and its number the subscriber's sink. */
static void on_trace(ta_ctx *cx, const struct parcel *parcel)
{
    const struct stream *stream = future_stream(future_pending(cx, parcel->target));
    if (stream)
        trace(cx, stream->sink, parcel->number);
}

void tai_topic_dismiss_peers(ta_ctx *cx)
{
    for (size_t i = 0; i < cx->topics.capacity; i++) {
        const struct topic *topic = (struct topic *)slots_at(&cx->topics, i);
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
    struct topic *topic = slots_take(&cx->topics);
    if (!topic) {
        tai_error_no_memory(&cx->error);
        return 0;
    }
    *topic = (struct topic){.slot = topic->slot,
                            .type = type,
                            .when_slow = when_slow,
                            .backlog = backlog,
                            .owned.end = end_owned};
    list_init(&topic->subscribers);
    list_init(&topic->waiting);
    owned_give(cx, cx->turn.actor, &topic->owned);
    return topic->slot.handle;
}

int ta_raw_subscribe(ta_ctx *cx, ta_handle handle, ta_handle sink)
{
    cx = loop_of(cx);
    struct proxy *far = far_topic_find(cx, handle);
    if (far)
        return far->ops->subscribe(far, sink);
    struct topic *topic = find(cx, handle);
    if (!topic)
        return TA_ESTALE;
    struct subscriber *subscriber = ta_alloc(sizeof *subscriber);
    if (!subscriber)
        return tai_error_no_memory(&cx->error);
    *subscriber = (struct subscriber){.task.run = catch_up, .topic = topic, .sink = sink};
    int status = tai_sink_hand_over(cx, sink, topic->type, &subscriber->task);
    if (status != TA_LATER) {
        ta_free(subscriber);
        return status;
    }
    list_append(&topic->subscribers, &subscriber->link);
    if (cx->is_draining)
        trace(cx, sink, sink);
    return TA_LATER;
}
