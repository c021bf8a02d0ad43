#include "cluster/instance.h"

#include "cluster/cluster.h"
#include "cluster/tunnel.h"
#include "plugin/listener.h"

#include <stdio.h>
#include <tellask/heap.h>
#include <tellask/nats.h>
#include <tellask/tellask.h>

/* Each tunnel counts as this much of max_buffer_bytes. */
#define TUNNEL_BYTES (16 * KIB)

enum { GRACE_TICKS = 4 };
enum { FOR_ANY, FOR_THIS, DISCOVERY_OF_ALL, DISCOVERY_OF_SERVICE, SUBSCRIPTIONS };

struct instance {
    struct broker_user user;
    struct tunnel_owner owner;
    const struct plugin_loop *loop;
    struct listener *listener;
    struct listener_info info;
    uint64_t id;
    int64_t started_ms;
    struct subscription subscriptions[SUBSCRIPTIONS];
    char subjects[SUBSCRIPTIONS][SUBJECT_ROOM];

    ta_handle watch; /* a future that ends when the published actor stops */
    bool is_leaving; /* the listener has stopped */
    bool was_served;
    bool has_logged_failure;
    unsigned grace_ticks; /* the ticks that are left, once it is leaving */
    struct task quit;
    struct error refusal;
};

static struct instance *instance_of(struct broker_user *user)
{
    return container_of(user, struct instance, user);
}

/* Requests. */

static void describe(struct instance *instance, struct span to)
{
    char id[2 * sizeof instance->id + 1];
    snprintf(id, sizeof id, "%016" PRIx64, instance->id);
    ta_instance self = {.service = instance->info.url->place,
                        .id = id,
                        .interface = instance->info.interface,
                        .host = instance->loop->host->name,
                        .started = {instance->started_ms / 1000,
                                    (uint32_t)(instance->started_ms % 1000 * (int64_t)MILLISECOND)},
                        .channels = instance->owner.count - instance->owner.half_open_count};
    struct broker *broker = instance->user.broker;
    ta_bytes json;
    if (to.size == 0 || ta_encode(broker->connection.json, ta_instance, &self, &json) != TA_OK ||
        json.size > broker->connection.max_payload)
        return;
    uint8_t *out = tai_broker_publish(broker, to, NULL, json.size);
    if (out)
        memcpy(out, json.data, json.size);
}

static void on_discovery(struct subscription *subscription, const struct operation *message)
{
    describe(instance_of(subscription->user), message->reply);
}

static void on_open(struct subscription *subscription, const struct operation *message)
{
    struct instance *instance = instance_of(subscription->user);
    struct tunnel_owner *owner = &instance->owner;
    struct tunnel_header header;
    if (!tai_tunnel_header_read(message, &header) || header.kind != KIND_OPEN ||
        message->reply.size == 0)
        return;
    if (header.flags & FLAG_SAMPLE)
        tai_tunnel_header_write(
            tai_broker_publish(instance->user.broker, message->reply, NULL, HEADER_BYTES),
            (struct tunnel_header){.kind = KIND_ACCEPT, .offset = instance->id});
    else if (owner->count - owner->half_open_count >=
             instance->loop->limits->max_buffer_bytes / TUNNEL_BYTES)
        ta_log(instance->loop->cx,
               "%s: a peer was turned away: too many channels (limit max_buffer_bytes)",
               instance->info.name);
    else
        tai_tunnel_accept(instance->user.broker, owner, message->reply, instance->id);
}

static void admit(struct tunnel_owner *owner, struct pipe *pipe)
{
    tai_plugin_listener_accept(container_of(owner, struct instance, owner)->listener, pipe);
}

/* Events from the broker. */

static void on_opened(struct broker_user *user)
{
    if (!instance_of(user)->is_leaving)
        tai_broker_confirm(user);
}

static void on_confirmed(struct broker_user *user)
{
    struct instance *instance = instance_of(user);
    if (instance->is_leaving)
        return;
    char subject[SUBJECT_ROOM];
    snprintf(subject, sizeof subject, ANNOUNCEMENT_SUBJECT, instance->info.url->place);
    describe(instance, span_of(subject));
    if (!instance->was_served)
        tai_plugin_listener_start(instance->listener);
    if (instance->was_served || instance->has_logged_failure)
        ta_log(instance->loop->cx, "%s is served through %s", instance->info.name,
               server_list_address(&user->broker->connection.servers));
    instance->was_served = true;
    instance->has_logged_failure = false;
    tai_plugin_listener_set_reachable(instance->listener, true);
}

static void on_lost(struct broker_user *user)
{
    tai_plugin_listener_set_reachable(instance_of(user)->listener, false);
}

static void quit(ta_ctx *cx, struct task *task)
{
    (void)cx;
    struct instance *instance = container_of(task, struct instance, quit);
    tai_plugin_listener_fail(instance->listener, &instance->refusal.view);
}

/* A refusal stops an instance that has never been served. Any other keeps trying. */
static void on_failed(struct broker_user *user, const ta_error *why)
{
    struct instance *instance = instance_of(user);
    if (instance->is_leaving)
        return;
    if (why->code == TA_EDENIED && !instance->was_served) {
        tai_error_set(&instance->refusal, why->code, "%s", why->message);
        task_queue(instance->loop->tasks, &instance->quit);
    } else if (!instance->has_logged_failure) {
        ta_log(instance->loop->cx, "%s is not served: %s; trying again", instance->info.name,
               why->message);
    }
    instance->has_logged_failure = true;
    tai_plugin_listener_set_reachable(instance->listener, false);
}

/* Leaving. */

static void finish(struct broker_user *user)
{
    struct instance *instance = instance_of(user);
    if (!instance->is_leaving)
        return;
    tai_tunnel_release_all(&instance->owner);
    tai_broker_leave(user);
    struct listener *listener = instance->listener;
    ta_free(instance);
    tai_plugin_listener_detach(listener);
}

/* An instance without its actor would fail its share of all calls, so it stops. */
static void watch_actor(struct instance *instance)
{
    if (!tai_plugin_listener_has_lost_actor(instance->listener, &instance->watch))
        return;
    tai_error_set(&instance->refusal, TA_ENOACTOR, "its actor has stopped");
    task_queue(instance->loop->tasks, &instance->quit);
}

static void tick(struct broker_user *user)
{
    struct instance *instance = instance_of(user);

    /* This repeats, because a caller that was still in its handshake has not been told. */
    if (instance->is_leaving)
        tai_plugin_listener_announce_leaving(instance->listener);
    else
        watch_actor(instance);
    if (instance->grace_ticks > 0 && (--instance->grace_ticks == 0 || instance->owner.count == 0))
        finish(user);
}

void tai_instance_unlisten(struct listener *listener)
{
    struct instance *instance = tai_plugin_listener_info(listener).state;
    instance->is_leaving = true;
    for (size_t i = 0; i < SUBSCRIPTIONS; i++)
        tai_broker_unsubscribe(&instance->subscriptions[i]);
    list_remove(&instance->quit.link);
    if (instance->watch)
        ta_raw_cancel(instance->loop->cx, instance->watch);
    tai_tunnel_announce_leaving(&instance->owner);
    tai_plugin_listener_announce_leaving(listener);
    instance->grace_ticks =
        (unsigned)u64_min(GRACE_TICKS, instance->loop->drain_ns / 4 / instance->loop->tick_ns);
    if (instance->grace_ticks == 0 || instance->owner.count == 0)
        finish(&instance->user);
}

/* Starting. */

static bool subscribe(struct instance *instance)
{
    const char *service = instance->info.url->place;
    snprintf(instance->subjects[FOR_ANY], SUBJECT_ROOM, SERVICE_SUBJECT, service);
    snprintf(instance->subjects[FOR_THIS], SUBJECT_ROOM, INSTANCE_SUBJECT, service, instance->id);
    snprintf(instance->subjects[DISCOVERY_OF_ALL], SUBJECT_ROOM, DISCOVERY_SUBJECT);
    snprintf(instance->subjects[DISCOVERY_OF_SERVICE], SUBJECT_ROOM, DISCOVERY_SUBJECT ".%s",
             service);
    for (size_t i = 0; i < SUBSCRIPTIONS; i++) {
        instance->subscriptions[i] =
            (struct subscription){.user = &instance->user,
                                  .subject = instance->subjects[i],
                                  .queue = i == FOR_ANY ? "tellask" : NULL,
                                  .receive = i < DISCOVERY_OF_ALL ? on_open : on_discovery};
        if (!tai_broker_subscribe(&instance->subscriptions[i]))
            return false;
    }
    tai_broker_confirm(&instance->user);
    return true;
}

int tai_instance_listen(struct listener *listener)
{
    static const struct broker_user_ops ops = {.opened = on_opened,
                                               .lost = on_lost,
                                               .confirmed = on_confirmed,
                                               .failed = on_failed,
                                               .tick = tick,
                                               .end = finish};
    struct listener_info info = tai_plugin_listener_info(listener);
    struct plugin_loop loop = tai_plugin_loop(info.cx);
    if (!tai_url_is_name(info.url->place, false))
        return tai_error_set(
            loop.error, TA_EINVAL,
            "it needs a service's name, without dots, as in nats://localhost/orders");
    struct broker *broker = tai_cluster_broker(loop.cx, info.url, false);
    if (broker && broker->is_inbox_forbidden)
        return tai_plugin_fail(loop.cx, &broker->connection.last_error.view);
    struct instance *instance = broker ? tai_alloc_zeroed(sizeof *instance) : NULL;
    if (!instance || !loop.host->random(loop.host, &instance->id, sizeof instance->id)) {
        ta_free(instance);
        return tai_error_no_memory(loop.error);
    }
    instance->id += instance->id == 0;
    instance->loop = broker->connection.loop;
    instance->listener = listener;
    instance->info = info;
    instance->started_ms = loop.host->date(loop.host);
    instance->quit.run = quit;
    instance->owner.begin = admit;
    tunnel_owner_init(&instance->owner);
    tai_plugin_listener_attach(listener, instance, instance->id);
    tai_broker_join(broker, &instance->user, &ops);
    return subscribe(instance) ? TA_OK : tai_error_no_memory(loop.error);
}
