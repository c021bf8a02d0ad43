/*
 * ta_nats_instances: runs discovery once, and ends a future with the instances that answered.
 */
#include "cluster/discovery.h"
#include "plugin/future.h"

#include <stdlib.h>
#include <tellask/heap.h>
#include <tellask/value.h>

enum { MARGIN_MS = 250, SAMPLING_TICKS = 20, MOST_INSTANCES = 16384, MOST_TEXT = 256 };

struct listed_instance {
    uint64_t id;
    ta_instance *instance; /* from ta_keep */
};

/* It is freed when its future ends or is discarded. */
struct instance_list {
    struct discovery discovery;
    struct plugin_future *future;
    struct buffer found;
    struct table ids;
    bool is_of_service; /* the URL names a service, so slow instances are waited for */
    struct task give_up;
    struct error failure;
};

static struct instance_list *list_of(struct discovery *discovery)
{
    return container_of(discovery, struct instance_list, discovery);
}

static void release(void *owner)
{
    struct instance_list *self = owner;
    ta_ctx *cx = broker_user_loop(&self->discovery.user)->cx;
    for (size_t i = 0; i < buffer_count(&self->found, struct listed_instance); i++)
        ta_drop(cx, buffer_items(&self->found, struct listed_instance)[i].instance);
    tai_buffer_free(&self->found);
    tai_table_free(&self->ids);
    tai_discovery_close(&self->discovery);
    list_remove(&self->give_up.link);

    ta_free(self);
}

static void give_up(ta_ctx *cx, struct task *task)
{
    (void)cx;
    struct instance_list *self = container_of(task, struct instance_list, give_up);
    tai_plugin_future_end(self->future, &self->failure.view, NULL);
}

static void fail(struct instance_list *self, int code, const char *why)
{
    tai_error_set(&self->failure, code, "cannot list the instances: %s", why);
    task_queue(broker_user_loop(&self->discovery.user)->tasks, &self->give_up);
}

static void on_failed(struct discovery *discovery, const ta_error *why)
{
    fail(list_of(discovery), TA_ENOTSENT, why->message);
}

static void on_found(struct discovery *discovery, const ta_instance *instance, uint64_t id)
{
    struct instance_list *self = list_of(discovery);
    ta_ctx *cx = broker_user_loop(&discovery->user)->cx;
    uint64_t key = table_secret_key(id, broker_user_loop(&self->discovery.user)->hash_secret);
    if (!key || table_find(&self->ids, key) || strlen(instance->host) > MOST_TEXT ||
        strlen(instance->interface) > MOST_TEXT)
        return;
    if (self->ids.count == MOST_INSTANCES) {
        fail(self, TA_ELIMIT, "there are over 16,384; name a service");
        return;
    }
    struct listed_instance found = {id, ta_raw_keep(cx, ta_typeof(ta_instance), instance)};
    if (found.instance && tai_table_set(&self->ids, key, 0) &&
        tai_buffer_append(&self->found, &found, sizeof found))
        return;
    ta_drop(cx, found.instance);
    fail(self, TA_ENOMEM, tai_out_of_memory.message);
}

static int compare(const void *left, const void *right)
{
    const struct listed_instance *one = left;
    const struct listed_instance *other = right;
    int order = strcmp(one->instance->service, other->instance->service);
    if (order != 0 || one->id == other->id)
        return order;
    return instance_is_older(one->instance->started, one->id, other->instance->started, other->id)
               ? -1
               : 1;
}

static void on_progress(struct discovery *discovery)
{
    struct instance_list *self = list_of(discovery);
    ta_ctx *cx = broker_user_loop(&discovery->user)->cx;
    if (!discovery->has_prompt_instances || (self->is_of_service && !discovery->has_all_instances))
        return;
    struct listed_instance *found = buffer_items(&self->found, struct listed_instance);
    size_t count = buffer_count(&self->found, struct listed_instance);
    ta_instance *items = ta_scratch(cx, count * sizeof *items + 1);
    if (!items)
        fail(self, TA_ENOMEM, tai_out_of_memory.message);
    if (!items || list_is_linked(&self->give_up.link))
        return;
    if (count > 0)
        qsort(found, count, sizeof *found, compare);
    for (size_t i = 0; i < count; i++)
        items[i] = *found[i].instance;
    tai_plugin_future_end(self->future, NULL, &(ta_list(ta_instance)){items, count});
}

static void end(struct discovery *discovery)
{
    tai_plugin_future_end(
        list_of(discovery)->future,
        &(ta_error){TA_ECANCELED, ta_error_name(TA_ECANCELED), "the runtime is closing"}, NULL);
}

static int open_list(ta_ctx *cx, struct plugin_future *future, const struct url *url)
{
    static const struct discovery_ops ops = {
        .found = on_found, .progressed = on_progress, .failed = on_failed, .end = end};
    if (*url->place && !tai_url_is_name(url->place, false))
        return tai_error_set(tai_plugin_loop(cx).error, TA_EINVAL,
                             "bad URL: a service's name has no dots");
    struct instance_list *self = tai_alloc_zeroed(sizeof *self);
    if (!self || !tai_discovery_open(&self->discovery, cx, url, &ops, MARGIN_MS)) {
        ta_free(self);
        return tai_error_no_memory(tai_plugin_loop(cx).error);
    }
    self->is_of_service = *url->place;
    if (self->is_of_service)
        tai_discovery_find_all(&self->discovery, url->place, SAMPLING_TICKS);

    self->give_up.run = give_up;
    self->future = future;
    *future = (struct plugin_future){.release = release, .owner = self};

    return TA_OK;
}

static int start(ta_ctx *cx, struct plugin_future *future, const void *text)
{
    struct url url;
    int status = tai_plugin_parse_url(cx, &url, text);
    if (status != TA_OK)
        return status;
    status = open_list(cx, future, &url);
    tai_url_free(&url);
    return status;
}

ta_handle ta_raw_nats_instances(ta_ctx *given, const char *url)
{
    return tai_plugin_future_open(given, ta_typeof(ta_list(ta_instance)), start, url);
}
