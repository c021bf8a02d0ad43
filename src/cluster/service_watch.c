#include "cluster/service_watch.h"

#include "cluster/discovery.h"

#include <tellask/heap.h>

/* A silent instance gets as much time as a silent connection does. */
enum { MARGIN_MS = 100, SAMPLING_TICKS = 80 };

struct nats_watch {
    struct service_watch *watch;
    enum watch_scope scope;
    union {
        struct broker_user user;    /* for WATCH_CONNECTION */
        struct discovery discovery; /* for the other scopes */
    };
};

/* Watching the connection. */

static struct service_watch *update_connected(struct broker_user *user)
{
    struct service_watch *watch = container_of(user, struct nats_watch, user)->watch;
    watch->is_connected = broker_is_open(user->broker);
    return watch;
}

static void on_opened(struct broker_user *user)
{
    struct service_watch *watch = update_connected(user);
    if (watch->ops->connected)
        watch->ops->connected(watch);
}

static void on_user_tick(struct broker_user *user)
{
    struct service_watch *watch = update_connected(user);
    watch->ops->tick(watch);
}

static void on_user_end(struct broker_user *user)
{
    struct service_watch *watch = update_connected(user);
    watch->ops->end(watch);
}

static bool watch_connection(struct nats_watch *self, const struct url *url)
{
    static const struct broker_user_ops ops = {
        .opened = on_opened, .tick = on_user_tick, .end = on_user_end};
    struct broker *broker = tai_cluster_broker(self->watch->cx, url, false);
    if (!broker)
        return false;
    tai_broker_join(broker, &self->user, &ops);
    update_connected(&self->user);
    return true;
}

/* Watching the instances. */

static struct service_watch *watch_of(struct discovery *discovery)
{
    return container_of(discovery, struct nats_watch, discovery)->watch;
}

static void on_found(struct discovery *discovery, const ta_instance *instance, uint64_t id)
{
    watch_of(discovery)->ops->found(watch_of(discovery), id, instance->started);
}

static void on_progress(struct discovery *discovery)
{
    struct service_watch *watch = watch_of(discovery);
    watch->has_prompt_instances = discovery->has_prompt_instances;
    watch->has_all_instances = discovery->has_all_instances;
    watch->ops->progressed(watch);
}

static void on_failed(struct discovery *discovery, const ta_error *why)
{
    watch_of(discovery)->ops->failed(watch_of(discovery), why);
}

static void on_tick(struct discovery *discovery)
{
    watch_of(discovery)->ops->tick(watch_of(discovery));
}

static bool is_flushed(struct discovery *discovery)
{
    return watch_of(discovery)->ops->is_flushed(watch_of(discovery));
}

static void on_end(struct discovery *discovery)
{
    watch_of(discovery)->ops->end(watch_of(discovery));
}

static bool watch_instances(struct nats_watch *self, const struct url *url)
{
    static const struct discovery_ops ops = {.found = on_found,
                                             .progressed = on_progress,
                                             .failed = on_failed,
                                             .tick = on_tick,
                                             .is_flushed = is_flushed,
                                             .end = on_end};
    if (!tai_discovery_open(&self->discovery, self->watch->cx, url, &ops, MARGIN_MS))
        return false;
    if (self->scope == WATCH_ALL_INSTANCES)
        tai_discovery_find_all(&self->discovery, url->place, SAMPLING_TICKS);
    return true;
}

/* The plugin's functions. */

bool tai_service_watch_start(struct service_watch *watch, const struct url *url,
                             enum watch_scope scope)
{
    struct nats_watch *self = tai_alloc_zeroed(sizeof *self);
    if (!self)
        return false;
    self->watch = watch;
    self->scope = scope;
    if (!(scope == WATCH_CONNECTION ? watch_connection(self, url) : watch_instances(self, url))) {
        ta_free(self);
        return false;
    }
    watch->state = self;
    return true;
}

void tai_service_watch_refresh(struct service_watch *watch)
{
    struct nats_watch *self = watch->state;
    tai_discovery_ask(&self->discovery);
}

void tai_service_watch_stop(struct service_watch *watch)
{
    struct nats_watch *self = watch->state;
    if (self->scope == WATCH_CONNECTION)
        tai_broker_leave(&self->user);
    else
        tai_discovery_close(&self->discovery);
    ta_free(self);
    watch->state = NULL;
}
