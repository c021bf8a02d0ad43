/*
 * Running a loop that has a network: serving, flushing and shutting down.
 */
#include "net/net.h"

#include "actor/core/driver.h"
#include "actor/stream/topic.h"
#include "actor/supervision.h"
#include "loop/offload.h"
#include "net/carrier.h"
#include "net/monitor.h"
#include "net/relief.h"
#include "net/visitor.h"

#include <tellask/heap.h>

static void stop_listening(ta_ctx *cx)
{
    tai_listener_stop_all(cx, false);
}

static void close_net(ta_ctx *cx)
{
    struct net *net = net_of(cx);
    if (net->scratch)
        tai_deflater_close(net->scratch->deflater);
    ta_free(net->scratch);
    ta_free(net);
    loop_extend(cx, EXTENSION_NET, NULL, NULL);
}

bool tai_net_open(ta_ctx *cx)
{
    static const struct extension_hooks hooks = {
        .drain = stop_listening, .shed_load = tai_relief_run, .close = close_net};
    struct net *net = tai_hub_open(cx) ? tai_alloc_zeroed(sizeof *net) : NULL;
    if (!net)
        return false;
    list_init(&net->listeners);
    list_init(&net->clients);
    list_init(&net->visitors);
    list_init(&net->leavers);
    loop_extend(cx, EXTENSION_NET, net, &hooks);
    return true;
}

void tai_net_announce(ta_ctx *cx, ta_event_fn *on_event, void *user, ta_event event)
{
    if (!on_event)
        return;
    turn_begin(cx, NULL, TURN_OTHER, "", "on_event");
    on_event(user, cx, &event);
    turn_end(cx);
}

int tai_net_stdio(ta_ctx *cx, struct pipe **pipe, struct error *error)
{
    if (net_of(cx)->has_stdio)
        return tai_error_set(error, TA_EINVAL, "stdio: is already in use");
    int status = cx->host->stdio(cx->host, pipe, error);
    net_of(cx)->has_stdio = status == TA_OK;
    return status;
}

static bool run_until(ta_ctx *cx, bool (*done)(ta_ctx *cx), uint64_t deadline)
{
    while (!done(cx)) {
        if (!tai_loop_is_alive(cx) || loop_now(cx) >= deadline)
            return false;
        tai_loop_pass(cx, deadline);
    }
    return true;
}

static bool all_has_left(ta_ctx *cx)
{
    return tai_client_flush_all(cx) && stream_loop(cx)->busy_topics == 0;
}

int ta_flush(ta_ctx *cx)
{
    cx = loop_of(cx);
    tai_loop_flush(cx);
    if (turn_of(cx)->kind != TURN_OUTSIDE)
        return TA_OK;

    /* Other turns run in here, and the caller's goes on after them. */
    if (!tai_driver_keep_borrowed(cx))
        return tai_error_no_memory(&cx->error);
    bool starved = turn_of(cx)->format_failed;
    turn_of(cx)->format_failed = false;
    bool flushed = run_until(cx, all_has_left, tai_loop_later(cx, cx->options.drain_ms));
    turn_of(cx)->format_failed = starved;

    int status = tai_hub_take_loss(cx);
    if (status != TA_OK || flushed)
        return status;
    return loop_fail(cx, TA_EDEADLINE, "calls are still on their way (option drain_ms)");
}

/* Closing, stage by stage. */

static bool mail_has_run(ta_ctx *cx)
{
    return cx->memory.queued_calls == 0 && !loop_has_work(cx) && list_is_empty(&cx->flushes);
}

static void let_channels_part(ta_ctx *cx)
{
    if (cx->number < cx->options.threads)
        cx->runtime->shutdown.runs_queued_calls = false;
    list_each (node, &hub_of(cx)->channels) {
        struct channel *channel = container_of(node, struct channel, in_hub);
        if (channel->native.is_leaving)
            channel_review(channel);
    }
}

static bool work_is_done(ta_ctx *cx)
{
    return net_of(cx)->guests == 0 && mail_has_run(cx);
}

static void report_dropped_mail(ta_ctx *cx, size_t count)
{
    tai_hub_report_loss(cx, TA_ENOTSENT, "%zu calls were still in mailboxes at closing", count);
}

/* Actors go before their channels, so that what they owe fails and their last words leave. */
static void stop_actors(ta_ctx *cx)
{
    if (cx->number >= cx->options.threads && cx->memory.queued_calls > 0)
        report_dropped_mail(cx, cx->memory.queued_calls);
    else
        cx->runtime->shutdown.dropped_calls += cx->memory.queued_calls;
    tai_actor_stop_all(cx);
    tai_offload_cancel_all(cx);
    tai_loop_flush(cx);
}

static void stop_inproc_too(ta_ctx *cx)
{
    let_channels_part(cx);
    tai_listener_stop_all(cx, true);
}

static bool all_is_closed(ta_ctx *cx)
{
    const struct carrier *carrier = net_of(cx)->carrier;
    if (carrier && !carrier->is_flushed(cx))
        return false;
    bool is_wound_down = !carrier || carrier->wind_down(cx);
    tai_client_disconnect_all(cx);
    if (!list_is_empty(&hub_of(cx)->channels) || !list_is_empty(&net_of(cx)->clients) ||
        !is_wound_down)
        return false;
    tai_visitor_close_all(cx);
    return tai_layer_all_have_left(cx) && list_is_empty(&cx->offloads.awaited);
}

/* A callback may listen or connect anew while this goes on. */
void tai_net_close_by_force(ta_ctx *cx)
{
    ta_error late = {TA_EDEADLINE, "", "it did not finish in time for closing (option drain_ms)"};
    struct list *channels = &hub_of(cx)->channels;
    do {
        while (!list_is_empty(channels))
            tai_channel_destroy(container_of(channels->next, struct channel, in_hub), &late);
        tai_actor_stop_all(cx);
        tai_listener_stop_all(cx, true);
    } while (!list_is_empty(channels));
    tai_client_free_all(cx);
    if (net_of(cx)->carrier)
        net_of(cx)->carrier->close(cx);
    tai_monitor_close(cx);
    tai_visitor_close_all(cx);
    tai_layer_close_leavers(cx);
    if (cx->number == 0)
        tai_session_end_all(cx);
    tai_loop_flush(cx);
    tai_offload_give_up_all(cx);
    tai_log_report_withheld(cx);
    hub_of(cx)->is_closing = false;
    loop_end_drain(cx);
}

static bool is_always_done(ta_ctx *cx)
{
    (void)cx;
    return true;
}

static bool all_are_done(ta_ctx *cx)
{
    return atomic_load(&cx->runtime->shutdown.stage)->is_done(cx) &&
           tai_runtime_others_are_done(cx);
}

/* An attached loop goes through the stages alone. The others all enter one, however late it is. */
static bool go_through(ta_ctx *cx, const struct shutdown_stage *stage, uint64_t deadline)
{
    if (cx->number == 0)
        tai_runtime_set_stage(cx, stage);
    stage->enter(cx);
    while (cx->number == 0 && !tai_runtime_others_entered(cx))
        tai_loop_pass(cx, UINT64_MAX);
    return run_until(cx, cx->number == 0 ? all_are_done : stage->is_done, deadline);
}

bool tai_net_shut_down(ta_ctx *cx)
{
    static const struct shutdown_stage running = {tai_loop_begin_drain, mail_has_run};
    static const struct shutdown_stage finishing = {let_channels_part, work_is_done};
    static const struct shutdown_stage stopping = {stop_actors, is_always_done};
    static const struct shutdown_stage refusing = {tai_loop_flush,
                                                   mail_has_run}; /* what waited for room */
    static const struct shutdown_stage closing = {stop_inproc_too, all_is_closed};
    static const struct shutdown_stage forcing = {tai_net_close_by_force, is_always_done};

    /* Each stage leaves some time to those after it. */
    uint64_t start = loop_now(cx);
    uint64_t tenth = cx->options.drain_ms * MILLISECOND / 10;
    run_until(cx, tai_client_flush_all, start + 5 * tenth);

    /* A peer that has already connected and sent is served: one pass accepts, the next reads. */
    for (int i = 0; i < 2 && cx->sources > 0; i++)
        tai_loop_pass(cx, 0);
    if (cx->number == 0)
        cx->runtime->shutdown.runs_queued_calls = true;
    if (go_through(cx, &running, start + 9 * tenth) || loop_now(cx) < start + 9 * tenth)
        go_through(cx, &finishing, start + 9 * tenth);
    go_through(cx, &stopping, 0);
    size_t dropped = cx->number == 0 ? atomic_exchange(&cx->runtime->shutdown.dropped_calls, 0) : 0;
    if (dropped > 0) {
        report_dropped_mail(cx, dropped);
        go_through(cx, &refusing, loop_now(cx) + tenth / 2);
    }

    /* However late it is, goodbyes leave; without them peers would wait to resume. */
    tai_loop_pass(cx, 0);
    go_through(cx, &closing, size_max(start + 10 * tenth, loop_now(cx) + tenth));
    go_through(cx, &forcing, 0);
    if (cx->number == 0)
        tai_runtime_set_stage(cx, NULL);
    return dropped == 0;
}

static void on_signal(void *owner)
{
    ta_ctx *cx = owner;
    if (!atomic_load(&cx->runtime->shutdown.is_quitting))
        ta_quit(cx, 0);
}

int ta_run(ta_ctx *cx)
{
    cx = loop_of(cx);
    if (!cx || tai_driver_yield(cx, "ta_run") != TA_OK)
        return 1;
    if (cx->number > 0)
        return loop_fail(cx, TA_EINVAL, "ta_run is for the loop of ta_open; call ta_poll here") !=
               TA_OK;
    struct runtime *runtime = cx->runtime;
    if (net_of(cx)->listen_failed && list_is_empty(&net_of(cx)->listeners) &&
        !atomic_load(&runtime->shutdown.is_quitting))
        ta_quit(cx, 1);

    cx->host->take_signals(cx->host, on_signal, cx);
    tai_monitor_open_if_asked(cx);
    cx->polling.is_running = true;
    while (!atomic_load(&runtime->shutdown.is_quitting) && tai_loop_is_alive(cx))
        tai_loop_pass(cx, UINT64_MAX);
    cx->polling.is_running = false;
    atomic_store(&runtime->shutdown.is_quitting, true);
    bool has_run_all = tai_net_shut_down(cx);
    cx->host->take_signals(cx->host, NULL, NULL);

    atomic_store(&runtime->shutdown.is_quitting, false);
    net_of(cx)->listen_failed = false;
    int status = atomic_exchange(&runtime->shutdown.exit_status, 0);
    return status != 0 ? status : !has_run_all;
}
