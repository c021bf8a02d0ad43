/*
 * An instance: a listener on NATS. It accepts tunnels, and says who it is.
 *
 * To leave, it stops accepting and tells its callers, who move on. Only after a grace does it drain
 * the channels of those who have not. It tells them in their tunnels, whatever their dialect, and
 * in their channels, for those behind a gateway.
 */
#include "actor/core/proxy.h"
#include "cluster/cluster.h"
#include "cluster/tunnel.h"
#include "server/listener.h"

#include <stdio.h>
#include <tellask/heap.h>
#include <tellask/nats.h>
#include <tellask/tellask.h>

/* The part of max_buffer_bytes that one tunnel stands for. */
#define TUNNEL_BYTES (16 * KIB)

enum { GRACE_TICKS = 4 };
enum { FOR_ANY, FOR_THIS, CENSUS_OF_ALL, CENSUS_OF_SERVICE, SUBSCRIPTIONS };

struct instance {
    struct patron patron;
    struct keeper keeper;
    struct listener *listener;
    uint64_t id;
    int64_t started_ms;
    struct subscription subscriptions[SUBSCRIPTIONS];
    char subjects[SUBSCRIPTIONS][SUBJECT_ROOM];

    ta_handle watch; /* a future, on its actor */
    bool was_served;
    bool has_complained;
    unsigned grace; /* ticks, once it is leaving */
    struct task quit;
    struct error refusal;
};

static struct instance *instance_of(struct patron *patron)
{
    return container_of(patron, struct instance, patron);
}

/* What it is asked. */

static void introduce(struct instance *instance, struct span to)
{
    const struct listener *listener = instance->listener;
    const ta_interface *interface =
        listener->behavior ? listener->behavior->interface : listener->interface;
    char id[2 * sizeof instance->id + 1];
    snprintf(id, sizeof id, "%016" PRIx64, instance->id);
    ta_instance self = {.service = listener->url.place,
                        .id = id,
                        .interface =
                            interface && !listener->options.hide_interface ? interface->name : "",
                        .host = listener->cx->host->name,
                        .started = {instance->started_ms / 1000,
                                    (uint32_t)(instance->started_ms % 1000 * (int64_t)MILLISECOND)},
                        .channels = instance->keeper.count - instance->keeper.half_open};
    struct broker *broker = instance->patron.broker;
    ta_bytes json;
    if (to.size == 0 || ta_encode(broker->connection.json, ta_instance, &self, &json) != TA_OK ||
        json.size > broker->connection.max_payload)
        return;
    uint8_t *out = tai_broker_publish(broker, to, NULL, json.size);
    if (out)
        memcpy(out, json.data, json.size);
}

static void on_census(struct subscription *subscription, const struct operation *message)
{
    introduce(instance_of(subscription->patron), message->reply);
}

static void on_open(struct subscription *subscription, const struct operation *message)
{
    struct instance *instance = instance_of(subscription->patron);
    struct keeper *keeper = &instance->keeper;
    ta_ctx *cx = instance->listener->cx;
    struct header header;
    if (!tai_header_read(message, &header) || header.kind != KIND_OPEN || message->reply.size == 0)
        return;
    if (header.flags & FLAG_SAMPLE)
        tai_header_write(
            tai_broker_publish(instance->patron.broker, message->reply, NULL, HEADER_BYTES),
            (struct header){.kind = KIND_ACCEPT, .offset = instance->id});
    else if (keeper->count - keeper->half_open >=
             cx->options.limits.max_buffer_bytes / TUNNEL_BYTES)
        ta_log(cx, "%s: a peer was turned away: too many channels (limit max_buffer_bytes)",
               instance->listener->shown);
    else
        tai_tunnel_accept(instance->patron.broker, keeper, message->reply, instance->id);
}

static void admit(struct keeper *keeper, struct pipe *pipe)
{
    struct listener *listener = container_of(keeper, struct instance, keeper)->listener;
    struct admission admission = {0};
    pipe->ops->peer(pipe, &admission.peer);
    tai_listener_admit(listener->cx, listener, pipe, &admission);
}

/* Its server. */

static void on_opened(struct patron *patron)
{
    if (!instance_of(patron)->listener->has_stopped)
        tai_broker_confirm(patron);
}

static void on_confirmed(struct patron *patron)
{
    struct instance *instance = instance_of(patron);
    struct listener *listener = instance->listener;
    if (listener->has_stopped)
        return;
    char subject[SUBJECT_ROOM];
    snprintf(subject, sizeof subject, NEWS_SUBJECT, listener->url.place);
    introduce(instance, span_of(subject));
    if (!instance->was_served)
        task_queue(&listener->cx->tasks, &listener->start);
    if (instance->was_served || instance->has_complained)
        ta_log(listener->cx, "%s is served through %s", listener->shown,
               patron->broker->connection.servers.current.text + strlen("tcp://"));
    instance->was_served = true;
    instance->has_complained = false;
    tai_listener_set_reachable(listener, true);
}

static void on_lost(struct patron *patron)
{
    tai_listener_set_reachable(instance_of(patron)->listener, false);
}

static void quit(ta_ctx *cx, struct task *task)
{
    (void)cx;
    struct instance *instance = container_of(task, struct instance, quit);
    tai_listener_fail(instance->listener, &instance->refusal.view);
}

/* One that has never been let in gives up; any other goes on trying. */
static void on_failed(struct patron *patron, const ta_error *why)
{
    struct instance *instance = instance_of(patron);
    struct listener *listener = instance->listener;
    if (listener->has_stopped)
        return;
    if (why->code == TA_EDENIED && !instance->was_served) {
        tai_error_set(&instance->refusal, why->code, "%s", why->message);
        task_queue(&listener->cx->tasks, &instance->quit);
    } else if (!instance->has_complained) {
        ta_log(listener->cx, "%s is not served: %s; trying again", listener->shown, why->message);
    }
    instance->has_complained = true;
    tai_listener_set_reachable(listener, false);
}

/* Leaving. */

static void finish(struct patron *patron)
{
    struct instance *instance = instance_of(patron);
    struct listener *listener = instance->listener;
    if (!listener->has_stopped)
        return;
    tai_tunnel_release_all(&instance->keeper);
    tai_broker_leave(patron);
    listener->instance = NULL;
    ta_free(instance);
    tai_listener_drain(listener);
}

/* One without its actor would fail its share of all calls. A far actor may come back. */
static void watch_actor(struct instance *instance)
{
    ta_ctx *cx = instance->listener->cx;
    ta_handle actor = instance->listener->actor;
    if (!instance->watch && !proxy_find(cx, actor))
        instance->watch = ta_raw_watch(cx, actor);
    if (!instance->watch || ta_raw_status(cx, instance->watch) == TA_LATER)
        return;
    tai_error_set(&instance->refusal, TA_ENOACTOR, "its actor has stopped");
    task_queue(&cx->tasks, &instance->quit);
}

static void tick(struct patron *patron)
{
    struct instance *instance = instance_of(patron);

    /* A caller that was still being greeted has not been told. */
    if (instance->listener->has_stopped)
        tai_listener_announce_leaving(instance->listener);
    else
        watch_actor(instance);
    if (instance->grace > 0 && (--instance->grace == 0 || instance->keeper.count == 0))
        finish(patron);
}

void tai_instance_unlisten(struct listener *listener)
{
    struct instance *instance = listener->instance;
    ta_ctx *cx = listener->cx;
    for (size_t i = 0; i < SUBSCRIPTIONS; i++)
        tai_broker_unsubscribe(&instance->subscriptions[i]);
    list_remove(&instance->quit.link);
    if (instance->watch)
        ta_raw_cancel(cx, instance->watch);
    tai_tunnel_take_leave(&instance->keeper);
    tai_listener_announce_leaving(listener);
    instance->grace = (unsigned)size_min(GRACE_TICKS, cx->options.drain_ms * MILLISECOND / 4 /
                                                          loop_tick_length(cx));
    if (instance->grace == 0 || instance->keeper.count == 0)
        finish(&instance->patron);
}

/* Coming. */

static bool subscribe(struct instance *instance)
{
    const char *service = instance->listener->url.place;
    snprintf(instance->subjects[FOR_ANY], SUBJECT_ROOM, SERVICE_SUBJECT, service);
    snprintf(instance->subjects[FOR_THIS], SUBJECT_ROOM, INSTANCE_SUBJECT, service, instance->id);
    snprintf(instance->subjects[CENSUS_OF_ALL], SUBJECT_ROOM, CENSUS_SUBJECT);
    snprintf(instance->subjects[CENSUS_OF_SERVICE], SUBJECT_ROOM, CENSUS_SUBJECT ".%s", service);
    for (size_t i = 0; i < SUBSCRIPTIONS; i++) {
        instance->subscriptions[i] =
            (struct subscription){.patron = &instance->patron,
                                  .subject = instance->subjects[i],
                                  .queue = i == FOR_ANY ? "tellask" : NULL,
                                  .receive = i < CENSUS_OF_ALL ? on_open : on_census};
        if (!tai_broker_subscribe(&instance->subscriptions[i]))
            return false;
    }
    tai_broker_confirm(&instance->patron);
    return true;
}

int tai_instance_listen(struct listener *listener)
{
    static const struct patron_ops ops = {.opened = on_opened,
                                          .lost = on_lost,
                                          .confirmed = on_confirmed,
                                          .failed = on_failed,
                                          .tick = tick,
                                          .end = finish};
    ta_ctx *cx = listener->cx;
    if (!tai_url_is_name(listener->url.place, false))
        return loop_fail(cx, TA_EINVAL,
                         "it needs a service's name, without dots, as in nats://localhost/orders");
    struct broker *broker = tai_cluster_broker(cx, &listener->url, false);
    if (broker && broker->is_inbox_forbidden)
        return tai_loop_adopt_error(cx, &broker->connection.trouble.view);
    struct instance *instance = broker ? tai_alloc_zeroed(sizeof *instance) : NULL;
    if (!instance || !cx->host->random(cx->host, &instance->id, sizeof instance->id)) {
        ta_free(instance);
        return tai_error_no_memory(&cx->error);
    }
    instance->id += instance->id == 0;
    instance->listener = listener;
    instance->started_ms = cx->host->date(cx->host);
    instance->quit.run = quit;
    instance->keeper.begin = admit;
    keeper_init(&instance->keeper);
    listener->instance = instance;
    listener->owner.instance = instance->id;
    tai_listener_set_reachable(listener, false);
    tai_broker_join(broker, &instance->patron, &ops);
    return subscribe(instance) ? TA_OK : tai_error_no_memory(&cx->error);
}
