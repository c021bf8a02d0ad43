#include "plugin/topic.h"

#include "actor/send.h"
#include "actor/stream/topic.h"
#include "actor/undelivered.h"
#include "rpc/loss.h"

#include <stdio.h>
#include <tellask/heap.h>
#include <tellask/stream.h>

struct plugin_topic {
    struct proxy proxy;
    struct passive_owned passive;
    ta_ctx *cx;
    struct plugin_topic_options options;
    ta_handle handle; /* 0 once it is closed */
    ta_handle local;  /* the ordinary topic that serves the subscribers; 0 before the first */
};

static struct plugin_topic *topic_of(struct proxy *proxy)
{
    return container_of(proxy, struct plugin_topic, proxy);
}

/* Subscribers. */

/* The local topic belongs to the loop, and not to the actor that happens to subscribe first. */
static bool open_local(struct plugin_topic *topic)
{
    const struct plugin_topic_options *options = &topic->options;
    topic->local =
        ta_raw_topic_open(topic->cx, options->type, options->when_slow, options->backlog);
    struct topic *local = topic_find(topic->cx, topic->local);
    if (local)
        owned_give(topic->cx, NULL, &local->passive.owned);
    return local != NULL;
}

bool tai_plugin_topic_has_subscribers(const struct plugin_topic *topic)
{
    const struct topic *local = topic_find(topic->cx, topic->local);
    return local && !list_is_empty(&local->subscribers);
}

void tai_plugin_topic_deliver(struct plugin_topic *topic, const ta_error *error, const void *value)
{
    ta_ctx *cx = topic->cx;
    if (!error && tai_topic_publish(cx, topic->local, topic->options.type, value) == TA_ENOMEM)
        error = &tai_out_of_memory;
    if (!error)
        return;
    ta_log(cx, "%s: a message was dropped: %s", topic->options.name, error->message);
    tai_undelivered_count(cx, topic->options.name, error);
}

void tai_plugin_topic_end_subscriptions(struct plugin_topic *topic, const ta_error *why)
{
    if (topic_find(topic->cx, topic->local))
        tai_topic_end(topic->cx, topic->local, why);
    topic->local = 0;
}

void tai_plugin_topic_report_loss(struct plugin_topic *topic, int code, const char *format, ...)
{
    char text[2 * KIB];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    tai_loss_report(topic->cx, code, "%s", text);
}

/* The user's handle. */

static int publish(struct proxy *proxy, const ta_type *type, const void *value)
{
    const struct plugin_topic *topic = topic_of(proxy);
    const ta_type *own = topic->options.type;
    if (type->kind != own->kind || type->size != own->size)
        return loop_fail(topic->cx, TA_ETYPE, "the topic takes the type %s, not %s", own->name,
                         type->name);
    return topic->options.ops->publish(topic->options.owner, type, value);
}

static int readiness(struct proxy *proxy, struct task *task)
{
    const struct plugin_topic *topic = topic_of(proxy);
    return topic->options.ops->readiness(topic->options.owner, task);
}

static int subscribe(struct proxy *proxy, ta_handle sink)
{
    struct plugin_topic *topic = topic_of(proxy);
    int status = topic->options.ops->subscribe(topic->options.owner);
    if (status != TA_OK)
        return status;
    if (!topic->local && !open_local(topic))
        return TA_ENOMEM;
    return ta_raw_subscribe(topic->cx, topic->local, sink);
}

static int refuse_call(struct proxy *proxy, const struct outgoing_call *outgoing)
{
    (void)outgoing;
    return loop_fail(topic_of(proxy)->cx, TA_EINVAL, "a topic takes no calls");
}

static void close_handle(struct plugin_topic *topic, const ta_error *why)
{
    if (!topic->handle)
        return;
    tai_reference_close(topic->cx, topic->handle);
    topic->handle = 0;
    list_remove(&topic->passive.owned.link);
    tai_plugin_topic_end_subscriptions(topic, why);
    topic->options.ops->closed(topic->options.owner);
}

static void on_end(struct proxy *proxy)
{
    close_handle(topic_of(proxy), NULL);
}

static bool is_in_use(const struct passive_owned *passive)
{
    return tai_plugin_topic_has_subscribers(container_of(passive, struct plugin_topic, passive));
}

static void on_actor_stopped(ta_ctx *cx, struct passive_owned *passive, const ta_error *why)
{
    (void)cx;
    close_handle(container_of(passive, struct plugin_topic, passive), why);
}

struct plugin_topic *tai_plugin_topic_open(ta_ctx *cx, struct plugin_topic_options options,
                                           ta_handle *handle)
{
    static const struct proxy_ops ops = {.send = refuse_call,
                                         .readiness = readiness,
                                         .close = on_end,
                                         .publish = publish,
                                         .subscribe = subscribe};
    struct plugin_topic *topic = ta_alloc(sizeof *topic);
    if (!topic)
        return NULL;
    *topic = (struct plugin_topic){.proxy.ops = &ops, .cx = cx, .options = options};
    *handle = topic->handle = tai_reference_open(cx, 0, NULL, &topic->proxy);
    if (!topic->handle) {
        ta_free(topic);
        return NULL;
    }
    static const struct passive_ops passive_ops = {on_actor_stopped, is_in_use};
    tai_passive_give(cx, &topic->passive, &passive_ops);
    cx->sources++;
    return topic;
}

void tai_plugin_topic_free(struct plugin_topic *topic)
{
    close_handle(topic, NULL);
    topic->cx->sources--;
    ta_free(topic);
}
