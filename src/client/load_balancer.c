#include "client/load_balancer.h"

#include "actor/readiness.h"
#include "client/connect.h"
#include "client/routes.h"
#include "client/saved_calls.h"
#include "rpc/owner.h"

#include <tellask/heap.h>

/* How often every instance is asked to answer again. */
enum { REFRESH_TICKS = 20 };

static struct load_balancer *balancer_of(struct proxy *proxy)
{
    return container_of(proxy, struct load_balancer, proxy);
}

static struct load_balancer *balancer_of_watch(struct service_watch *watch)
{
    return container_of(watch, struct load_balancer, watch);
}

static struct load_balancer *balancer_of_queue(const struct call_queue *queue)
{
    return container_of(queue, struct load_balancer, queue);
}

/* Members. */

/* The member has room, or has given up on connecting. Its readiness tells which. */
static void on_member_ready(ta_ctx *cx, struct task *task)
{
    struct balancer_member *member = container_of(task, struct balancer_member, wake);
    struct load_balancer *balancer = member->balancer;
    if (proxy_find(cx, member->handle) && tai_readiness(cx, member->handle, NULL) == TA_ENOTSENT) {
        tai_error_set(&balancer->last_error, TA_ENOTSENT, "%s", cx->error.view.message);
        balancer->member_has_failed = true;
    }
    call_queue_wake(&balancer->queue);
}

static void on_member_event(void *user, ta_ctx *cx, const ta_event *event)
{
    struct balancer_member *member = user;
    const ta_connect_options *options = &member->balancer->spec->options;
    if (event->kind != TA_EVENT_SESSION)
        member->is_connected = event->kind == TA_EVENT_CONNECTED || event->kind == TA_EVENT_RESUMED;
    call_queue_wake(&member->balancer->queue);
    if (options->on_event && member->balancer->handle)
        tai_owner_call(cx, options->on_event, options->user, event);
}

static void free_member(struct balancer_member *member)
{
    if (proxy_find(member->balancer->cx, member->handle))
        ta_raw_disconnect(member->balancer->cx, member->handle);
    list_remove(&member->wake.link);
    ta_free(member);
}

static void remove_stale_members(struct load_balancer *balancer)
{
    void **members = buffer_items(&balancer->members, void *);
    size_t kept = 0;
    for (size_t i = 0; i < balancer_size(balancer); i++) {
        struct balancer_member *member = members[i];
        if (proxy_find(balancer->cx, member->handle))
            members[kept++] = member;
        else
            free_member(member);
    }
    balancer->members.size = kept * sizeof *members;
}

/* An instance that is left out answers each refresh, which renews `overflow_ticks`. */
static void leave_out(struct load_balancer *balancer)
{
    if (balancer->overflow_ticks == 0)
        ta_log(balancer->cx, "%.*s: " TOO_MANY_INSTANCES, url_size_to_report(&balancer->url),
               balancer->url.text);
    balancer->overflow_ticks = 2 * REFRESH_TICKS;
    call_queue_wake(&balancer->queue);
}

static void on_found(struct service_watch *watch, uint64_t id, ta_time started)
{
    struct load_balancer *balancer = balancer_of_watch(watch);
    size_t index = 0;
    remove_stale_members(balancer);
    for (size_t i = 0; i < balancer_size(balancer); i++) {
        const struct balancer_member *other = balancer_member_at(balancer, i);
        if (other->id == id)
            return;
        index += instance_is_older(other->started, other->id, started, id);
    }
    bool has_room = balancer_size(balancer) < MOST_MEMBERS &&
                    tai_buffer_reserve(&balancer->members, sizeof(void *));
    struct balancer_member *member = has_room ? ta_alloc(sizeof *member) : NULL;
    if (!member) {
        leave_out(balancer);
        return;
    }
    ta_connect_options options = balancer->spec->options;
    options.on_event = on_member_event;
    options.user = member;
    ta_handle failover_target = balancer->route < ROUTE_FIRST ? balancer->handle : 0;
    *member = (struct balancer_member){
        .balancer = balancer, .id = id, .started = started, .wake.run = on_member_ready};
    member->handle = tai_connect_pinned(balancer->cx, balancer->proxy.interface,
                                        balancer->spec->text, &options, id, failover_target);
    void **members = buffer_items(&balancer->members, void *);
    memmove((void *)(members + index + 1), (const void *)(members + index),
            balancer->members.size - index * sizeof *members);
    members[index] = member;
    balancer->members.size += sizeof *members;
    call_queue_wake(&balancer->queue);
}

static bool is_connected(const struct load_balancer *balancer)
{
    for (size_t i = 0; i < balancer_size(balancer); i++)
        if (balancer_member_at(balancer, i)->is_connected &&
            proxy_find(balancer->cx, balancer_member_at(balancer, i)->handle))
            return true;
    return false;
}

/* The call queue. */

static bool awaits_all_instances(const struct load_balancer *balancer)
{
    return balancer->route != ROUTE_SPREAD && !balancer->watch.has_all_instances;
}

static const char *what_is_missing(const struct load_balancer *balancer)
{
    if (balancer->last_error.view.code)
        return balancer->last_error.view.message;
    if (awaits_all_instances(balancer) && balancer_size(balancer) > 0)
        return "one of its instances does not answer";
    return balancer_size(balancer) > 0 ? "no answer in time" : "the service has no instance";
}

static int explain(const struct call_queue *queue, struct error *error)
{
    const struct load_balancer *balancer = balancer_of_queue(queue);
    const ta_error *last_error = &balancer->last_error.view;
    if (last_error->code == TA_ENOTSENT)
        return tai_error_set(error, TA_ENOTSENT, "%s", last_error->message);
    return tai_error_set(error, TA_ENOTSENT, "cannot reach %.*s: %s",
                         url_size_to_report(&balancer->url), balancer->url.text,
                         what_is_missing(balancer));
}

static void give_up(struct load_balancer *balancer)
{
    tai_call_queue_give_up(&balancer->queue);
    balancer->stalled_ticks = 0;
}

static void close_reference(struct load_balancer *balancer)
{
    if (balancer->handle)
        tai_reference_close(balancer->cx, balancer->handle);
    balancer->handle = 0;
    balancer->stalled_ticks = 0;
    tai_call_queue_release_waiters(&balancer->queue);
}

static void destroy(struct service_watch *watch)
{
    struct load_balancer *balancer = balancer_of_watch(watch);
    close_reference(balancer);
    for (size_t i = 0; i < balancer_size(balancer); i++)
        free_member(balancer_member_at(balancer, i));
    tai_call_queue_close(&balancer->queue);
    balancer->plugin->unwatch(watch);
    tai_buffer_free(&balancer->members);
    tai_url_free(&balancer->url);
    balancer->cx->sources--;
    ta_free(balancer->spec);
    ta_free(balancer);
}

/* Whether the first queued call needs a member that cannot be reached. */
static bool is_stuck(const struct load_balancer *balancer)
{
    const struct saved_call *call = records_first(&balancer->queue.calls);
    return !is_connected(balancer) || balancer->route == ROUTE_ALL ||
           balancer->route == ROUTE_STANDBY ||
           (balancer->route == ROUTE_FIRST && call && !call->future);
}

static bool begin_pump(struct call_queue *queue)
{
    remove_stale_members(balancer_of_queue(queue));
    return true;
}

static int send_queued(struct call_queue *queue, const struct outgoing_call *outgoing)
{
    return tai_route_send(balancer_of_queue(queue), outgoing);
}

static void end_pump(struct call_queue *queue)
{
    struct load_balancer *balancer = balancer_of_queue(queue);
    if (call_queue_is_empty(queue) && !balancer->handle) {
        destroy(&balancer->watch);
        return;
    }
    if (balancer->member_has_failed && is_stuck(balancer))
        give_up(balancer);
    balancer->member_has_failed = false;
}

static bool has_room(struct call_queue *queue)
{
    return tai_route_has_room(balancer_of_queue(queue));
}

static const struct call_queue_ops queue_ops = {
    .begin_pump = begin_pump,
    .send = send_queued,
    .end_pump = end_pump,
    .has_room = has_room,
    .explain = explain,
    .full_message =
        "too many calls wait for an instance (limit target_credit_bytes); wait for ta_ready"};

/* The watch on the service. */

/* Round-robin starts at random, so that callers that make only one call are spread too. */
static void on_progress(struct service_watch *watch)
{
    struct load_balancer *balancer = balancer_of_watch(watch);
    balancer->cx->host->random(balancer->cx->host, &balancer->next_member,
                               sizeof balancer->next_member);
    balancer->next_member %= size_max(balancer_size(balancer), 1);
    call_queue_wake(&balancer->queue);
}

static void on_failed(struct service_watch *watch, const ta_error *why)
{
    struct load_balancer *balancer = balancer_of_watch(watch);
    tai_error_set(&balancer->last_error, TA_ELOST, "%s", why->message);
    if (why->code == TA_EDENIED && !is_connected(balancer))
        give_up(balancer);
}

static void tick(struct service_watch *watch)
{
    struct load_balancer *balancer = balancer_of_watch(watch);
    ta_ctx *cx = balancer->cx;
    bool is_awaited = call_queue_is_awaited(&balancer->queue);
    bool has_member = is_connected(balancer);
    if (has_member)
        balancer->last_error.view.code = TA_OK;
    balancer->overflow_ticks -= balancer->overflow_ticks > 0;
    if (++balancer->ticks % REFRESH_TICKS == 0 || (is_awaited && balancer_size(balancer) == 0))
        balancer->plugin->refresh(watch);
    balancer->stalled_ticks =
        is_awaited && (!has_member || !balancer->handle || awaits_all_instances(balancer))
            ? balancer->stalled_ticks + 1
            : 0;
    uint32_t timeout_ms =
        balancer->handle ? balancer->spec->options.timeout_ms : cx->options.drain_ms;
    if (balancer->stalled_ticks * loop_tick_length(cx) > timeout_ms * MILLISECOND)
        give_up(balancer);
    call_queue_wake(&balancer->queue);
}

static bool is_flushed(struct service_watch *watch)
{
    return tai_call_queue_is_flushed(&balancer_of_watch(watch)->queue);
}

/* The proxy's functions. */

static int send(struct proxy *proxy, const struct outgoing_call *outgoing)
{
    struct load_balancer *balancer = balancer_of(proxy);
    ta_ctx *cx = balancer->cx;
    bool was_away = loop_was_away(cx);
    int status = tai_route_check(balancer, outgoing);
    if (status != TA_OK)
        return status;
    if (likely(call_queue_is_empty(&balancer->queue) && !was_away) &&
        (status = tai_route_send(balancer, outgoing)) != TA_LATER)
        return status;

    /* A call that a member hands back is forced, and must not be refused. */
    if (!outgoing->is_forced && tai_call_queue_check_limit(&balancer->queue) != TA_OK)
        return TA_EFULL;
    if ((status = tai_call_queue_push(&balancer->queue, outgoing)) != TA_OK)
        return status;
    balancer->queue.yields_first |= was_away;
    call_queue_wake(&balancer->queue);
    return TA_OK;
}

static int readiness(struct proxy *proxy, struct task *task)
{
    return tai_call_queue_readiness(&balancer_of(proxy)->queue, task);
}

/* Only a queued call has the load balancer as its callee. The pump drops it if it was canceled. */
static void signal(struct proxy *proxy, const struct future *future, size_t credit)
{
    (void)future;
    (void)credit;
    call_queue_wake(&balancer_of(proxy)->queue);
}

static void disconnect(struct proxy *proxy)
{
    close_reference(balancer_of(proxy));
    call_queue_wake(&balancer_of(proxy)->queue);
}

static const struct proxy_ops proxy_ops = {
    .send = send, .readiness = readiness, .signal = signal, .close = disconnect};

struct load_balancer *tai_balancer_find(ta_ctx *cx, ta_handle handle)
{
    struct proxy *proxy = proxy_find(cx, handle);
    return proxy && proxy->ops == &proxy_ops ? balancer_of(proxy) : NULL;
}

static enum route route_named(const char *name)
{
    static const char *const names[] = {"spread", "key", "standby", "first", "all"};
    enum route route = ROUTE_SPREAD;
    while (route < ROUTE_ALL && strcmp(names[route], name) != 0)
        route++;
    return route;
}

static bool start_watch(struct load_balancer *balancer, ta_ctx *cx,
                        const struct transport_plugin *plugin)
{
    static const struct service_watch_ops ops = {.found = on_found,
                                                 .progressed = on_progress,
                                                 .failed = on_failed,
                                                 .tick = tick,
                                                 .is_flushed = is_flushed,
                                                 .end = destroy};
    balancer->route = route_named(tai_url_setting(&balancer->url, "route", 0));
    balancer->plugin = plugin;
    balancer->watch = (struct service_watch){.cx = cx, .ops = &ops};
    return plugin->watch(&balancer->watch, &balancer->url,
                         balancer->route == ROUTE_SPREAD ? WATCH_INSTANCES : WATCH_ALL_INSTANCES);
}

ta_handle tai_balancer_connect(ta_ctx *cx, const struct transport_plugin *plugin,
                               const ta_interface *interface, const char *text,
                               const ta_connect_options *options)
{
    struct load_balancer *balancer = tai_alloc_zeroed(sizeof *balancer);
    if (!balancer ||
        tai_url_parse(&balancer->url, span_of(text), URL_TO_DIAL, &cx->error) != TA_OK ||
        !start_watch(balancer, cx, plugin)) {
        if (balancer)
            tai_url_free(&balancer->url);
        ta_free(balancer);
        tai_error_no_memory(&cx->error);
        return 0;
    }
    cx->sources++;
    balancer->cx = cx;
    balancer->proxy = (struct proxy){.ops = &proxy_ops, .interface = interface};
    balancer->key_path = tai_url_setting(&balancer->url, "by", 0);
    tai_call_queue_init(&balancer->queue, cx, &queue_ops);
    if ((balancer->proxy.connect_spec = balancer->spec = tai_connect_spec_copy(text, options)) &&
        (balancer->handle = tai_reference_open(cx, 0, NULL, &balancer->proxy)))
        return balancer->handle;
    destroy(&balancer->watch);
    tai_error_no_memory(&cx->error);
    return 0;
}
