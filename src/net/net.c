/*
 * Running a loop that has a network: serving, flushing and shutting down.
 */
#include "net/net.h"

#include "actor/offload.h"
#include "actor/supervision.h"
#include "actor/topic.h"
#include "net/carrier.h"
#include "net/monitor.h"
#include "net/relief.h"
#include "net/visitor.h"

#include <tellask/heap.h>

bool tai_net_open(ta_ctx *cx)
{
    cx->net = tai_hub_open(cx) ? tai_alloc_zeroed(sizeof *cx->net) : NULL;
    if (!cx->net)
        return false;
    list_init(&cx->net->listeners);
    list_init(&cx->net->clients);
    list_init(&cx->net->visitors);
    list_init(&cx->net->leavers);
    cx->hub->pool.overflow.run = tai_relief_run;
    return true;
}

void tai_net_close(ta_ctx *cx)
{
    if (cx->net && cx->net->scratch) {
        tai_deflater_close(cx->net->scratch->deflater);
        ta_free(cx->net->scratch);
    }
    ta_free(cx->net);
    tai_hub_close(cx);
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
    if (cx->net->has_stdio)
        return tai_error_set(error, TA_EINVAL, "stdio: is already in use");
    int status = cx->host->stdio(cx->host, pipe, error);
    cx->net->has_stdio = status == TA_OK;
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
    return tai_client_flush_all(cx) && cx->busy_topics == 0;
}

int ta_flush(ta_ctx *cx)
{
    cx = loop_of(cx);
    tai_loop_flush(cx);
    if (cx->turn.kind != TURN_OUTSIDE)
        return TA_OK;

    /* Other turns run in here, and the caller's goes on after them. */
    if (!tai_loop_keep_borrowed(cx))
        return tai_error_no_memory(&cx->error);
    bool starved = cx->turn.starved;
    cx->turn.starved = false;
    bool flushed = run_until(cx, all_has_left, tai_loop_later(cx, cx->options.drain_ms));
    cx->turn.starved = starved;

    int status = tai_hub_take_loss(cx);
    if (status != TA_OK || flushed)
        return status;
    return loop_fail(cx, TA_EDEADLINE, "calls are still on their way (option drain_ms)");
}

/* Closing, stage by stage. */

static void stop_listening(ta_ctx *cx)
{
    cx->hub->is_closing = true;
    tai_listener_stop_all(cx, false);
    tai_topic_dismiss_peers(cx);
    cx->is_draining = true;
    tai_loop_wake_all(cx, &cx->drain_watchers);
}

static bool mail_has_run(ta_ctx *cx)
{
    return cx->mail == 0 && !loop_has_work(cx) && list_is_empty(&cx->flushes);
}

static void let_channels_part(ta_ctx *cx)
{
    if (cx->number < cx->options.threads)
        cx->runtime->runs_mail = false;
    list_each (node, &cx->hub->channels) {
        struct channel *channel = container_of(node, struct channel, in_hub);
        if (channel->native.is_leaving)
            channel_review(channel);
    }
}

static bool work_is_done(ta_ctx *cx)
{
    return cx->net->guests == 0 && mail_has_run(cx);
}

static void report_dropped_mail(ta_ctx *cx, size_t count)
{
    tai_hub_report_loss(cx, TA_ENOTSENT, "%zu calls were still in mailboxes at closing", count);
}

/* Actors go before their channels, so that what they owe fails and their last words leave. */
static void stop_actors(ta_ctx *cx)
{
    if (cx->number >= cx->options.threads && cx->mail > 0)
        report_dropped_mail(cx, cx->mail);
    else
        cx->runtime->dropped_mail += cx->mail;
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
    const struct carrier *carrier = cx->net->carrier;
    if (carrier && !carrier->is_flushed(cx))
        return false;
    bool is_wound_down = !carrier || carrier->wind_down(cx);
    tai_client_disconnect_all(cx);
    if (!list_is_empty(&cx->hub->channels) || !list_is_empty(&cx->net->clients) || !is_wound_down)
        return false;
    tai_visitor_close_all(cx);
    return tai_layer_all_have_left(cx) && list_is_empty(&cx->offloads);
}

/* A callback may listen or connect anew while this goes on. */
void tai_net_close_by_force(ta_ctx *cx)
{
    ta_error late = {TA_EDEADLINE, "", "it did not finish in time for closing (option drain_ms)"};
    struct list *channels = &cx->hub->channels;
    do {
        while (!list_is_empty(channels))
            tai_channel_destroy(container_of(channels->next, struct channel, in_hub), &late);
        tai_actor_stop_all(cx);
        tai_listener_stop_all(cx, true);
    } while (!list_is_empty(channels));
    tai_client_free_all(cx);
    if (cx->net->carrier)
        cx->net->carrier->close(cx);
    tai_monitor_close(cx);
    tai_visitor_close_all(cx);
    tai_layer_close_leavers(cx);
    if (cx->number == 0)
        tai_session_end_all(cx);
    tai_loop_flush(cx);
    tai_offload_give_up_all(cx);
    tai_log_report_withheld(cx);
    cx->hub->is_closing = cx->is_draining = false;
}

static bool is_always_done(ta_ctx *cx)
{
    (void)cx;
    return true;
}

static bool all_are_done(ta_ctx *cx)
{
    return atomic_load(&cx->runtime->stage)->is_done(cx) && tai_runtime_others_are_done(cx);
}

/* An attached loop goes through the stages alone. The others all enter one, however late it is. */
static bool go_through(ta_ctx *cx, const struct stage *stage, uint64_t deadline)
{
    if (cx->number == 0)
        tai_runtime_order(cx, stage);
    stage->enter(cx);
    while (cx->number == 0 && !tai_runtime_others_obeyed(cx))
        tai_loop_pass(cx, UINT64_MAX);
    return run_until(cx, cx->number == 0 ? all_are_done : stage->is_done, deadline);
}

bool tai_net_shut_down(ta_ctx *cx)
{
    static const struct stage running = {stop_listening, mail_has_run};
    static const struct stage finishing = {let_channels_part, work_is_done};
    static const struct stage stopping = {stop_actors, is_always_done};
    static const struct stage refusing = {tai_loop_flush, mail_has_run}; /* what waited for room */
    static const struct stage closing = {stop_inproc_too, all_is_closed};
    static const struct stage forcing = {tai_net_close_by_force, is_always_done};

    /* Each stage leaves some time to those after it. */
    uint64_t start = loop_now(cx);
    uint64_t tenth = cx->options.drain_ms * MILLISECOND / 10;
    run_until(cx, tai_client_flush_all, start + 5 * tenth);

    /* A peer that has already connected and sent is served: one pass accepts, the next reads. */
    for (int i = 0; i < 2 && cx->sources > 0; i++)
        tai_loop_pass(cx, 0);
    if (cx->number == 0)
        cx->runtime->runs_mail = true;
    if (go_through(cx, &running, start + 9 * tenth) || loop_now(cx) < start + 9 * tenth)
        go_through(cx, &finishing, start + 9 * tenth);
    go_through(cx, &stopping, 0);
    size_t dropped = cx->number == 0 ? atomic_exchange(&cx->runtime->dropped_mail, 0) : 0;
    if (dropped > 0) {
        report_dropped_mail(cx, dropped);
        go_through(cx, &refusing, loop_now(cx) + tenth / 2);
    }

    /* However late it is, goodbyes leave; without them peers would wait to resume. */
    tai_loop_pass(cx, 0);
    go_through(cx, &closing, size_max(start + 10 * tenth, loop_now(cx) + tenth));
    go_through(cx, &forcing, 0);
    if (cx->number == 0)
        tai_runtime_order(cx, NULL);
    return dropped == 0;
}

static void on_signal(void *owner)
{
    ta_ctx *cx = owner;
    if (!atomic_load(&cx->runtime->quitting))
        ta_quit(cx, 0);
}

int ta_run(ta_ctx *cx)
{
    cx = loop_of(cx);
    if (!cx || tai_loop_yield(cx, "ta_run") != TA_OK)
        return 1;
    if (cx->number > 0)
        return loop_fail(cx, TA_EINVAL, "ta_run is for the loop of ta_open; call ta_poll here") !=
               TA_OK;
    struct runtime *runtime = cx->runtime;
    if (cx->net->listen_failed && list_is_empty(&cx->net->listeners) &&
        !atomic_load(&runtime->quitting))
        ta_quit(cx, 1);

    cx->host->take_signals(cx->host, on_signal, cx);
    tai_monitor_open_if_asked(cx);
    cx->is_running = true;
    while (!atomic_load(&runtime->quitting) && tai_loop_is_alive(cx))
        tai_loop_pass(cx, UINT64_MAX);
    cx->is_running = false;
    atomic_store(&runtime->quitting, true);
    bool has_run_all = tai_net_shut_down(cx);
    cx->host->take_signals(cx->host, NULL, NULL);

    atomic_store(&runtime->quitting, false);
    cx->net->listen_failed = false;
    int status = atomic_exchange(&runtime->exit_status, 0);
    return status != 0 ? status : !has_run_all;
}
