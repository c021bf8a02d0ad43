#include "lifecycle/shutdown.h"

#include "actor/supervision.h"
#include "base/features.h"
#include "client/client.h"
#include "client/state.h"
#include "observe/metrics_server.h"
#include "rpc/loss.h"
#include "server/http/connections.h"
#include "server/listener.h"
#include "server/state.h"
#include "session/ending.h"
#include "session/store.h"
#include "transport/closing_pipe.h"
#include "transport/state.h"

bool tai_run_until(ta_ctx *cx, bool (*done)(ta_ctx *cx), uint64_t deadline)
{
    while (!done(cx)) {
        if (!tai_loop_is_alive(cx) || loop_now(cx) >= deadline)
            return false;
        tai_loop_pass(cx, deadline);
    }
    return true;
}

/* The stages. */

static bool is_storing_sessions(ta_ctx *cx)
{
    return session_store(cx) && session_store(cx)->hooks->is_busy(cx);
}

static bool calls_have_run(ta_ctx *cx)
{
    return cx->memory.queued_calls == 0 && cx->memory.waiting_handlers == 0 &&
           !cx->memory.has_unstored && !loop_has_work(cx) && list_is_empty(&cx->flushes) &&
           !is_storing_sessions(cx);
}

static void let_endpoints_close(ta_ctx *cx)
{
    if (cx->number < cx->options.threads)
        cx->runtime->shutdown.runs_queued_calls = false;
    list_each (node, &rpc_loop(cx)->endpoints) {
        struct endpoint *endpoint = container_of(node, struct endpoint, in_loop);
        if (endpoint->state == ENDPOINT_DRAINING)
            endpoint_review(endpoint);
    }
}

static bool work_is_done(ta_ctx *cx)
{
    return server_loop(cx)->accepted_endpoints == 0 && calls_have_run(cx);
}

static void report_dropped_calls(ta_ctx *cx, size_t count)
{
    tai_loss_report(cx, TA_ENOTSENT, "%zu calls were still in mailboxes at closing", count);
}

/*
 * Actors stop before connections, so the errors for their pending replies and their last calls are
 * still sent.
 */
static void stop_actors(ta_ctx *cx)
{
    if (cx->number >= cx->options.threads && cx->memory.queued_calls > 0)
        report_dropped_calls(cx, cx->memory.queued_calls);
    else
        cx->runtime->shutdown.dropped_calls += cx->memory.queued_calls;
    cx->draining.has_stopped_actors = true;
    tai_actor_stop_all(cx);
    tai_offload_cancel_all(cx);
    tai_loop_flush(cx);
}

static void stop_inproc_too(ta_ctx *cx)
{
    let_endpoints_close(cx);
    tai_listener_stop_all(cx, true);
}

static bool all_is_closed(ta_ctx *cx)
{
    const struct transport_plugin *plugin = transport_loop(cx)->plugin;
    if (plugin && !plugin->is_flushed(cx))
        return false;
    bool is_wound_down = !plugin || plugin->wind_down(cx);
    tai_client_disconnect_all(cx);
    if (!list_is_empty(&rpc_loop(cx)->endpoints) || !list_is_empty(&client_loop(cx)->clients) ||
        !is_wound_down)
        return false;
    if (HAS_HTTP)
        tai_http_close_all(cx);
    return tai_closing_pipe_all_flushed(cx) && list_is_empty(&cx->offloads.awaited) &&
           !is_storing_sessions(cx);
}

/* It loops because a callback may listen or connect again meanwhile. */
void tai_shutdown_force(ta_ctx *cx)
{
    struct list *endpoints = &rpc_loop(cx)->endpoints;
    do {
        while (!list_is_empty(endpoints))
            tai_endpoint_destroy(container_of(endpoints->next, struct endpoint, in_loop),
                                 &tai_drain_overdue);
        tai_actor_stop_all(cx);
        tai_listener_stop_all(cx, true);
    } while (!list_is_empty(endpoints));
    tai_client_free_all(cx);
    if (transport_loop(cx)->plugin)
        transport_loop(cx)->plugin->close(cx);
    if (HAS_HTTP) {
        tai_metrics_server_close(cx);
        tai_http_close_all(cx);
    }
    tai_closing_pipe_free_all(cx);
    if (cx->number == 0)
        tai_session_end_all(cx);
    tai_loop_flush(cx);
    tai_offload_give_up_all(cx);
    tai_log_report_withheld(cx);
    rpc_loop(cx)->is_closing = false;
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

/* An attached loop runs the stages alone. All other loops enter each stage, even if it is late. */
static bool run_stage(ta_ctx *cx, const struct shutdown_stage *stage, uint64_t deadline)
{
    if (cx->number == 0)
        tai_runtime_set_stage(cx, stage);
    stage->enter(cx);
    while (cx->number == 0 && !tai_runtime_others_entered(cx))
        tai_loop_pass(cx, UINT64_MAX);
    return tai_run_until(cx, cx->number == 0 ? all_are_done : stage->is_done, deadline);
}

bool tai_shutdown_run(ta_ctx *cx)
{
    static const struct shutdown_stage running = {tai_loop_begin_drain, calls_have_run};
    static const struct shutdown_stage finishing = {let_endpoints_close, work_is_done};
    static const struct shutdown_stage stopping = {stop_actors, is_always_done};
    static const struct shutdown_stage refusing = {tai_loop_flush, calls_have_run};
    static const struct shutdown_stage closing = {stop_inproc_too, all_is_closed};
    static const struct shutdown_stage forcing = {tai_shutdown_force, is_always_done};

    /* Each stage leaves some time to those after it. */
    uint64_t start = loop_now(cx);
    uint64_t tenth = cx->options.drain_ms * MILLISECOND / 10;
    tai_run_until(cx, tai_client_flush_all, start + 5 * tenth);

    /* A peer that has already connected and sent is served: one pass accepts, the next reads. */
    for (int i = 0; i < 2 && cx->sources > 0; i++)
        tai_loop_pass(cx, 0);
    if (cx->number == 0)
        cx->runtime->shutdown.runs_queued_calls = true;
    if (run_stage(cx, &running, start + 9 * tenth) || loop_now(cx) < start + 9 * tenth)
        run_stage(cx, &finishing, start + 9 * tenth);
    run_stage(cx, &stopping, 0);
    size_t dropped = cx->number == 0 ? atomic_exchange(&cx->runtime->shutdown.dropped_calls, 0) : 0;
    if (dropped > 0) {
        report_dropped_calls(cx, dropped);

        /* This refuses the calls that were waiting for room in a mailbox. */
        run_stage(cx, &refusing, loop_now(cx) + tenth / 2);
    }

    /* Goodbyes are sent even after the deadline. Without them, peers would wait to resume. */
    tai_loop_pass(cx, 0);
    uint64_t now = loop_now(cx);
    run_stage(cx, &closing, now > start + 9 * tenth ? now + tenth : start + 10 * tenth);
    run_stage(cx, &forcing, 0);
    if (cx->number == 0)
        tai_runtime_set_stage(cx, NULL);
    bool has_lost_ends =
        cx->number == 0 && session_store(cx) && session_store(cx)->hooks->report_unstored(cx);
    return dropped == 0 && !has_lost_ends;
}
