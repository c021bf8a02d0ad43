#include "cluster/fleet.h"

#include "actor/readiness.h"
#include "client/call_queue.h"
#include "rpc/loss.h"

#include <tellask/heap.h>

/* A silent instance has as long as one whose channel falls silent. */
enum { SETTLING_MS = 100, CENSUS_TICKS = 20, HEADCOUNT_TICKS = 80 };

static struct fleet *fleet_of(struct proxy *proxy)
{
    return container_of(proxy, struct fleet, proxy);
}

static struct fleet *roster_fleet(struct roster *roster)
{
    return container_of(roster, struct fleet, roster);
}

static void stir(struct fleet *fleet)
{
    task_queue(&fleet->cx->tasks, &fleet->pump);
}

/* Members. */

/* A member that is turned away, or has tried for long enough, says so only now. */
static void wake(ta_ctx *cx, struct task *task)
{
    struct member *member = container_of(task, struct member, wake);
    struct fleet *fleet = member->fleet;
    if (proxy_find(cx, member->handle) && tai_readiness(cx, member->handle, NULL) == TA_ENOTSENT) {
        tai_error_set(&fleet->trouble, TA_ENOTSENT, "%s", cx->error.view.message);
        fleet->was_refused = true;
    }
    stir(fleet);
}

static void on_member_event(void *user, ta_ctx *cx, const ta_event *event)
{
    struct member *member = user;
    const ta_connect_options *options = &member->fleet->reach->options;
    if (event->kind != TA_EVENT_SESSION)
        member->is_connected = event->kind == TA_EVENT_CONNECTED || event->kind == TA_EVENT_RESUMED;
    stir(member->fleet);
    if (options->on_event && member->fleet->handle)
        options->on_event(options->user, cx, event);
}

static void free_member(struct member *member)
{
    if (proxy_find(member->fleet->cx, member->handle))
        ta_raw_disconnect(member->fleet->cx, member->handle);
    list_remove(&member->wake.link);
    ta_free(member);
}

static void forget_the_gone(struct fleet *fleet)
{
    void **members = buffer_items(&fleet->members, void *);
    size_t kept = 0;
    for (size_t i = 0; i < fleet_size(fleet); i++) {
        struct member *member = members[i];
        if (proxy_find(fleet->cx, member->handle))
            members[kept++] = member;
        else
            free_member(member);
    }
    fleet->members.size = kept * sizeof *members;
}

/* An instance that is still there answers each census, and so renews this. */
static void leave_out(struct fleet *fleet)
{
    if (fleet->incomplete_ticks == 0)
        ta_log(fleet->cx, "%.*s: " TOO_MANY_INSTANCES, url_size_to_report(&fleet->url),
               fleet->url.text);
    fleet->incomplete_ticks = 2 * CENSUS_TICKS;
    stir(fleet);
}

static void on_heard(struct roster *roster, const ta_instance *instance, uint64_t id)
{
    struct fleet *fleet = roster_fleet(roster);
    size_t place = 0;
    forget_the_gone(fleet);
    for (size_t i = 0; i < fleet_size(fleet); i++) {
        const struct member *other = fleet_member(fleet, i);
        if (other->id == id)
            return;
        place += is_senior(other->started, other->id, instance->started, id);
    }
    bool has_room =
        fleet_size(fleet) < MOST_MEMBERS && tai_buffer_reserve(&fleet->members, sizeof(void *));
    struct member *member = has_room ? ta_alloc(sizeof *member) : NULL;
    if (!member) {
        leave_out(fleet);
        return;
    }
    ta_connect_options options = fleet->reach->options;
    options.on_event = on_member_event;
    options.user = member;
    ta_handle heir = fleet->route < ROUTE_FIRST ? fleet->handle : 0;
    *member =
        (struct member){.fleet = fleet, .id = id, .started = instance->started, .wake.run = wake};
    member->handle =
        tai_client_pin(fleet->cx, fleet->proxy.interface, fleet->reach->text, &options, id, heir);
    void **members = buffer_items(&fleet->members, void *);
    memmove((void *)(members + place + 1), (const void *)(members + place),
            fleet->members.size - place * sizeof *members);
    members[place] = member;
    fleet->members.size += sizeof *members;
    stir(fleet);
}

static bool is_connected(const struct fleet *fleet)
{
    for (size_t i = 0; i < fleet_size(fleet); i++)
        if (fleet_member(fleet, i)->is_connected &&
            proxy_find(fleet->cx, fleet_member(fleet, i)->handle))
            return true;
    return false;
}

/* Calls that wait. */

static bool is_counting(const struct fleet *fleet)
{
    return fleet->route != ROUTE_SPREAD && !fleet->roster.is_complete;
}

static const char *what_is_missing(const struct fleet *fleet)
{
    if (fleet->trouble.view.code)
        return fleet->trouble.view.message;
    if (is_counting(fleet) && fleet_size(fleet) > 0)
        return "one of its instances does not answer";
    return fleet_size(fleet) > 0 ? "no answer in time" : "the service has no instance";
}

static int not_sent(const struct fleet *fleet, struct error *error)
{
    const ta_error *trouble = &fleet->trouble.view;
    if (trouble->code == TA_ENOTSENT)
        return tai_error_set(error, TA_ENOTSENT, "%s", trouble->message);
    return tai_error_set(error, TA_ENOTSENT, "cannot reach %.*s: %s",
                         url_size_to_report(&fleet->url), fleet->url.text, what_is_missing(fleet));
}

static void give_up(struct fleet *fleet)
{
    struct error error;
    not_sent(fleet, &error);
    tai_waiting_fail_all(fleet->cx, &fleet->waiting, &error.view);
    fleet->has_given_up = !list_is_empty(&fleet->awaiting);
    fleet->fruitless_ticks = 0;
    tai_loop_wake_all(fleet->cx, &fleet->awaiting);
    loop_schedule(fleet->cx, &fleet->pump);
}

static void retire(struct fleet *fleet)
{
    if (fleet->handle)
        tai_reference_close(fleet->cx, fleet->handle);
    fleet->handle = 0;
    fleet->fruitless_ticks = 0;
    tai_loop_wake_all(fleet->cx, &fleet->awaiting);
}

static void destroy(struct roster *roster)
{
    struct fleet *fleet = roster_fleet(roster);
    retire(fleet);
    give_up(fleet);
    for (size_t i = 0; i < fleet_size(fleet); i++)
        free_member(fleet_member(fleet, i));
    list_remove(&fleet->pump.link);
    tai_roster_close(roster);
    tai_buffer_free(&fleet->members);
    tai_url_free(&fleet->url);
    fleet->cx->sources--;
    ta_free(fleet->reach);
    ta_free(fleet);
}

static bool send_first(struct fleet *fleet)
{
    ta_ctx *cx = fleet->cx;
    struct outgoing_call request = tai_waiting_begin_sending(cx, records_first(&fleet->waiting));
    int status = turn_end_sending(cx, tai_route_send(fleet, &request));
    if (status == TA_LATER)
        return false;
    if (status != TA_OK && !request.future)
        tai_loss_report(cx, TA_ENOTSENT, "a tell was not sent: %s", cx->error.view.message);
    tai_waiting_remove(cx, &fleet->waiting, status == TA_OK ? NULL : &cx->error.view);
    return true;
}

/* Whether what waits cannot go on without a member that cannot be reached. */
static bool is_stuck(const struct fleet *fleet)
{
    const struct queued_call *call = records_first(&fleet->waiting);
    return !is_connected(fleet) || fleet->route == ROUTE_ALL || fleet->route == ROUTE_STANDBY ||
           (fleet->route == ROUTE_FIRST && call && !call->future);
}

static void pump(ta_ctx *cx, struct task *task)
{
    struct fleet *fleet = container_of(task, struct fleet, pump);
    if (fleet->lets_news_in) {
        fleet->lets_news_in = false;
        stir(fleet);
        return;
    }
    fleet->has_given_up = false;
    forget_the_gone(fleet);
    do
        tai_waiting_skip_ended(cx, &fleet->waiting);
    while (fleet->waiting.first && send_first(fleet));
    if (!fleet->waiting.first && !fleet->handle) {
        destroy(&fleet->roster);
        return;
    }
    if (!fleet->waiting.first && !list_is_empty(&fleet->awaiting) && tai_route_has_room(fleet) &&
        tai_loop_wake_some(cx, &fleet->awaiting))
        stir(fleet);
    if (fleet->was_refused && is_stuck(fleet))
        give_up(fleet);
    fleet->was_refused = false;
}

/* Its roster. */

/* Callers that make only one call must not all begin with the same instance. */
static void on_settled(struct roster *roster)
{
    struct fleet *fleet = roster_fleet(roster);
    fleet->cx->host->random(fleet->cx->host, &fleet->turn, sizeof fleet->turn);
    fleet->turn %= size_max(fleet_size(fleet), 1);
    stir(fleet);
}

static void on_failed(struct roster *roster, const ta_error *why)
{
    struct fleet *fleet = roster_fleet(roster);
    tai_error_set(&fleet->trouble, TA_ELOST, "%s", why->message);
    if (why->code == TA_EDENIED && !is_connected(fleet))
        give_up(fleet);
}

static void tick(struct roster *roster)
{
    struct fleet *fleet = roster_fleet(roster);
    ta_ctx *cx = fleet->cx;
    bool is_awaited = fleet->waiting.first || !list_is_empty(&fleet->awaiting);
    bool has_member = is_connected(fleet);
    if (has_member)
        fleet->trouble.view.code = TA_OK;
    fleet->incomplete_ticks -= fleet->incomplete_ticks > 0;
    if (++fleet->ticks % CENSUS_TICKS == 0 || (is_awaited && fleet_size(fleet) == 0))
        tai_roster_ask(roster);
    fleet->fruitless_ticks = is_awaited && (!has_member || !fleet->handle || is_counting(fleet))
                                 ? fleet->fruitless_ticks + 1
                                 : 0;
    uint32_t patience_ms = fleet->handle ? fleet->reach->options.timeout_ms : cx->options.drain_ms;
    if (fleet->fruitless_ticks * loop_tick_length(cx) > patience_ms * MILLISECOND)
        give_up(fleet);
    stir(fleet);
}

static bool is_flushed(struct roster *roster)
{
    struct fleet *fleet = roster_fleet(roster);
    tai_waiting_skip_ended(fleet->cx, &fleet->waiting);
    return !fleet->waiting.first;
}

/* As a proxy. A call that a member hands back is forced: it must not be refused. */

static int send(struct proxy *proxy, const struct outgoing_call *request)
{
    struct fleet *fleet = fleet_of(proxy);
    ta_ctx *cx = fleet->cx;
    bool was_away = loop_was_away(cx);
    int status = tai_route_check(fleet, request);
    if (status != TA_OK)
        return status;
    if (likely(!fleet->waiting.first && !was_away) &&
        (status = tai_route_send(fleet, request)) != TA_LATER)
        return status;
    if (fleet->waiting.bytes >= cx->options.limits.target_credit_bytes && !request->is_forced)
        return loop_full(
            cx,
            "too many calls wait for an instance (limit target_credit_bytes); wait for ta_ready");
    if (!tai_waiting_put(cx, &fleet->waiting, request))
        return cx->error.view.code;
    fleet->lets_news_in |= was_away;
    stir(fleet);
    return TA_OK;
}

static int readiness(struct proxy *proxy, struct task *task)
{
    struct fleet *fleet = fleet_of(proxy);
    if (fleet->has_given_up)
        return not_sent(fleet, &fleet->cx->error);
    return !fleet->waiting.first && tai_route_has_room(fleet) ? TA_OK
                                                              : wait_in(&fleet->awaiting, task);
}

/* A call that has left has a member for its callee. */
static void signal(struct proxy *proxy, const struct future *future, size_t credit)
{
    (void)future;
    (void)credit;
    stir(fleet_of(proxy));
}

static void disconnect(struct proxy *proxy)
{
    retire(fleet_of(proxy));
    stir(fleet_of(proxy));
}

static const struct proxy_ops proxy_ops = {
    .send = send, .readiness = readiness, .signal = signal, .close = disconnect};

struct fleet *tai_fleet_find(ta_ctx *cx, ta_handle handle)
{
    struct proxy *proxy = proxy_find(cx, handle);
    return proxy && proxy->ops == &proxy_ops ? fleet_of(proxy) : NULL;
}

static enum route route_named(const char *name)
{
    static const char *const names[] = {"spread", "key", "standby", "first", "all"};
    enum route route = ROUTE_SPREAD;
    while (route < ROUTE_ALL && strcmp(names[route], name) != 0)
        route++;
    return route;
}

ta_handle tai_fleet_connect(ta_ctx *cx, const ta_interface *interface, const char *text,
                            const ta_connect_options *options)
{
    static const struct roster_ops ops = {.heard = on_heard,
                                          .settled = on_settled,
                                          .failed = on_failed,
                                          .tick = tick,
                                          .is_flushed = is_flushed,
                                          .end = destroy};
    struct fleet *fleet = tai_alloc_zeroed(sizeof *fleet);
    if (!fleet || tai_url_parse(&fleet->url, span_of(text), URL_TO_DIAL, &cx->error) != TA_OK ||
        !tai_roster_open(&fleet->roster, cx, &fleet->url, &ops, SETTLING_MS)) {
        if (fleet)
            tai_url_free(&fleet->url);
        ta_free(fleet);
        tai_error_no_memory(&cx->error);
        return 0;
    }
    cx->sources++;
    fleet->cx = cx;
    fleet->proxy = (struct proxy){.ops = &proxy_ops, .interface = interface};
    fleet->route = route_named(tai_url_setting(&fleet->url, "route", 0));
    fleet->by = tai_url_setting(&fleet->url, "by", 0);
    fleet->pump.run = pump;
    if (is_counting(fleet))
        tai_roster_count(&fleet->roster, fleet->url.place, HEADCOUNT_TICKS);
    list_init(&fleet->awaiting);
    if ((fleet->proxy.connect_spec = fleet->reach = tai_connect_spec_copy(text, options)) &&
        (fleet->handle = tai_reference_open(cx, 0, NULL, &fleet->proxy)))
        return fleet->handle;
    destroy(&fleet->roster);
    tai_error_no_memory(&cx->error);
    return 0;
}
