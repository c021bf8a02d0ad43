/*
 * ta_run and ta_flush: run a loop until it quits, or until its outgoing calls have been sent.
 */
#include "actor/core/driver.h"
#include "actor/stream/state.h"
#include "client/client.h"
#include "lifecycle/shutdown.h"
#include "observe/metrics_server.h"
#include "observe/notifier.h"
#include "rpc/loss.h"
#include "server/state.h"

static bool all_is_sent(ta_ctx *cx)
{
    return tai_client_flush_all(cx) && stream_loop(cx)->busy_topics == 0;
}

int ta_flush(ta_ctx *cx)
{
    cx = loop_of(cx);
    if (driver_recover(cx, true) != TA_OK)
        return cx->error.view.code;
    tai_loop_flush(cx);
    if (turn_of(cx)->kind != TURN_OUTSIDE)
        return TA_OK;

    /* Other turns run during the wait, and the caller's turn continues after them. */
    if (!tai_driver_keep_borrowed(cx))
        return tai_error_no_memory(&cx->error);
    bool format_failed = turn_of(cx)->format_failed;
    turn_of(cx)->format_failed = false;
    bool flushed = tai_run_until(cx, all_is_sent, tai_loop_later(cx, cx->options.drain_ms));
    turn_of(cx)->format_failed = format_failed;

    int status = tai_loss_take(cx);
    if (status != TA_OK || flushed)
        return status;
    return loop_fail(cx, TA_EDEADLINE, "calls are still on their way (option drain_ms)");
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
    if (server_loop(cx)->listen_failed && list_is_empty(&server_loop(cx)->listeners) &&
        !atomic_load(&runtime->shutdown.is_quitting))
        ta_quit(cx, 1);

    cx->host->take_signals(cx->host, on_signal, cx);
    tai_metrics_server_open_if_asked(cx);
    tai_notifier_start_if_allowed(cx);
    cx->polling.is_running = true;
    while (!atomic_load(&runtime->shutdown.is_quitting) && tai_loop_is_alive(cx))
        tai_loop_pass(cx, UINT64_MAX);
    cx->polling.is_running = false;
    if (driver_recover(cx, true) != TA_OK)
        return 1; /* a handler has forked, and this is the child */
    tai_notifier_stop(cx, false);
    atomic_store(&runtime->shutdown.is_quitting, true);
    bool has_run_all = tai_shutdown_run(cx);
    cx->host->take_signals(cx->host, NULL, NULL);

    atomic_store(&runtime->shutdown.is_quitting, false);
    server_loop(cx)->listen_failed = false;
    int status = atomic_exchange(&runtime->shutdown.exit_status, 0);
    return status != 0 ? status : !has_run_all;
}
