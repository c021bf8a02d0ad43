/*
 * ta_nats_instances: a roster that is asked once, for a future.
 */
#include "actor/future/bind.h"
#include "actor/future/future.h"
#include "cluster/roster.h"

#include <stdlib.h>
#include <tellask/heap.h>
#include <tellask/value.h>

enum { SETTLING_MS = 250, HEADCOUNT_TICKS = 20, MOST_INSTANCES = 16384, MOST_TEXT = 256 };

struct counted {
    uint64_t id;
    ta_instance *instance; /* kept */
};

/* It goes when its future ends or is discarded. */
struct census {
    struct producer producer;
    struct roster roster;
    struct future *future;
    struct buffer counted;
    struct table ids;
    bool is_of_service; /* so slow instances can be waited for */
    struct task give_up;
    struct error trouble;
};

static struct census *census_of(struct roster *roster)
{
    return container_of(roster, struct census, roster);
}

static void dismiss(ta_ctx *cx, struct producer *producer)
{
    struct census *census = container_of(producer, struct census, producer);
    for (size_t i = 0; i < buffer_count(&census->counted, struct counted); i++)
        ta_drop(cx, buffer_items(&census->counted, struct counted)[i].instance);
    tai_buffer_free(&census->counted);
    tai_table_free(&census->ids);
    tai_roster_close(&census->roster);
    list_remove(&census->give_up.link);
    cx->sources--;
    ta_free(census);
}

static void give_up(ta_ctx *cx, struct task *task)
{
    struct census *census = container_of(task, struct census, give_up);
    tai_future_fail(cx, census->future, &census->trouble.view);
}

static void fail(struct census *census, int code, const char *why)
{
    tai_error_set(&census->trouble, code, "cannot list the instances: %s", why);
    task_queue(&patron_cx(&census->roster.patron)->tasks, &census->give_up);
}

static void on_failed(struct roster *roster, const ta_error *why)
{
    fail(census_of(roster), TA_ENOTSENT, why->message);
}

static void on_heard(struct roster *roster, const ta_instance *instance, uint64_t id)
{
    struct census *census = census_of(roster);
    ta_ctx *cx = patron_cx(&roster->patron);
    const void *key = table_secret_key(id, rpc_loop(cx)->secret);
    if (!key || table_find(&census->ids, key) || strlen(instance->host) > MOST_TEXT ||
        strlen(instance->interface) > MOST_TEXT)
        return;
    if (census->ids.count == MOST_INSTANCES) {
        fail(census, TA_ELIMIT, "there are over 16,384; name a service");
        return;
    }
    struct counted counted = {id, ta_raw_keep(cx, ta_typeof(ta_instance), instance)};
    if (counted.instance && tai_table_set(&census->ids, key, 0) &&
        tai_buffer_append(&census->counted, &counted, sizeof counted))
        return;
    ta_drop(cx, counted.instance);
    fail(census, TA_ENOMEM, tai_out_of_memory.message);
}

static int compare(const void *left, const void *right)
{
    const struct counted *one = left;
    const struct counted *other = right;
    int order = strcmp(one->instance->service, other->instance->service);
    if (order != 0 || one->id == other->id)
        return order;
    return is_senior(one->instance->started, one->id, other->instance->started, other->id) ? -1 : 1;
}

static void on_settled(struct roster *roster)
{
    struct census *census = census_of(roster);
    ta_ctx *cx = patron_cx(&roster->patron);
    if (!roster->is_settled || (census->is_of_service && !roster->is_complete))
        return;
    struct counted *counted = buffer_items(&census->counted, struct counted);
    size_t count = buffer_count(&census->counted, struct counted);
    ta_instance *items = arena_alloc(&cx->arena, count * sizeof *items + 1);
    if (!items)
        fail(census, TA_ENOMEM, tai_out_of_memory.message);
    if (!items || list_is_linked(&census->give_up.link))
        return;
    if (count > 0)
        qsort(counted, count, sizeof *counted, compare);
    for (size_t i = 0; i < count; i++)
        items[i] = *counted[i].instance;
    tai_future_resolve(cx, census->future, census->future->type,
                       &(ta_list(ta_instance)){items, count});
}

static void end(struct roster *roster)
{
    tai_future_fail(
        patron_cx(&roster->patron), census_of(roster)->future,
        &(ta_error){TA_ECANCELED, ta_error_name(TA_ECANCELED), "the runtime is closing"});
}

static int begin(ta_ctx *cx, struct future *future, const struct url *url)
{
    static const struct roster_ops ops = {
        .heard = on_heard, .settled = on_settled, .failed = on_failed, .end = end};
    if (*url->place && !tai_url_is_name(url->place, false))
        return loop_fail(cx, TA_EINVAL, "bad URL: a service's name has no dots");
    struct census *census = tai_alloc_zeroed(sizeof *census);
    if (!census || !tai_roster_open(&census->roster, cx, url, &ops, SETTLING_MS)) {
        ta_free(census);
        return tai_error_no_memory(&cx->error);
    }
    census->is_of_service = *url->place;
    if (census->is_of_service)
        tai_roster_count(&census->roster, url->place, HEADCOUNT_TICKS);
    census->producer.release = dismiss;
    census->give_up.run = give_up;
    census->future = future;
    future_set_producer(future, &census->producer);
    cx->sources++;
    return TA_OK;
}

ta_handle ta_raw_nats_instances(ta_ctx *given, const char *text)
{
    ta_ctx *cx = loop_of(given);
    struct future *future = tai_future_open(given, ta_typeof(ta_list(ta_instance)), true);
    if (!future || future->state != FUTURE_PENDING)
        return future_handle(future);
    struct url url;
    int status = tai_cluster_parse(cx, &url, text);
    if (status == TA_OK) {
        status = begin(cx, future, &url);
        tai_url_free(&url);
    }
    if (status != TA_OK)
        tai_future_fail(cx, future, &cx->error.view);
    return future->slot.handle;
}
