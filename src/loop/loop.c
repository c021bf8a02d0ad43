#include "loop/loop.h"

#include "heap/heap.h"
#include "loop/bridge.h"

#include <limits.h>
#include <tellask/heap.h>

/* Opening and closing. */

static bool run_pass(struct runner *runner, bool may_wait)
{
    ta_ctx *cx = container_of(runner, ta_ctx, runner);
    if (!tai_runtime_follow_stage(cx))
        return false;
    tai_loop_pass(cx, may_wait ? UINT64_MAX : 0);
    return true;
}

static uint64_t next_pass_due(struct runner *runner)
{
    return tai_runtime_rest(container_of(runner, ta_ctx, runner));
}

ta_ctx *tai_loop_open(struct runtime *runtime, unsigned number, struct host *host,
                      const struct loop_hooks *hooks)
{
    ta_ctx *cx = tai_alloc_zeroed(hooks->loop_size);
    if (!cx)
        return NULL;
    cx->number = number;
    cx->runtime = runtime;
    cx->host = host;
    host->loop = cx;
    cx->runner = (struct runner){run_pass, next_pass_due};
    cx->options = runtime->options;
    cx->hooks = hooks;
    cx->arena = arena_new(tai_alloc_is_checked());
    cx->error.view = error_of(TA_OK, "");
    list_init(&cx->tasks);
    list_init(&cx->flushes);
    list_init(&cx->draining.waiting);
    list_init(&cx->offloads.awaited);
    idle_init(&cx->idle);
    return cx;
}

void tai_loop_begin_drain(ta_ctx *cx)
{
    for (size_t i = 0; i < EXTENSION_SLOTS; i++) {
        const struct extension_hooks *hooks = cx->extensions[i].hooks;
        if (hooks && hooks->drain)
            hooks->drain(cx);
    }
    cx->hooks->drain(cx);
    cx->draining.has_begun = true;
    tai_loop_wake_all(cx, &cx->draining.waiting);
}

void tai_loop_close(ta_ctx *cx)
{
    for (size_t i = EXTENSION_SLOTS; i-- > 0;) {
        const struct extension_hooks *hooks = cx->extensions[i].hooks;
        if (hooks && hooks->close)
            hooks->close(cx);
    }
    cx->hooks->close(cx);
    tai_bridge_free_all(cx);
    tai_records_free_spares(cx);
    tai_plans_free(&cx->copying.plans);
    tai_arena_free(&cx->arena);
    tai_counters_free(&cx->counters);
    tai_buffer_free(&cx->timers.heap);
    tai_buffer_free(&cx->error_text);
    ta_free(cx);
}

/* Passes. */

static int milliseconds_until(const ta_ctx *cx, uint64_t due)
{
    if (due == UINT64_MAX)
        return -1;
    uint64_t now = due > 0 ? loop_now(cx) : 0;
    uint64_t left = due > now ? (due - now - 1) / MILLISECOND + 1 : 0;
    return left < INT_MAX ? (int)left : INT_MAX;
}

/* Loop 0 spins before it checks whether the others are idle, so it must not sleep in that pass. */
static bool will_spin(const ta_ctx *cx)
{
    return cx->number == 0 && cx->polling.expects_messages && cx->host->may_spin;
}

/* Waits for events. Messages from other loops may be served without asking the host. */
static void wait(ta_ctx *cx, uint64_t deadline)
{
    bool has_work = !list_is_empty(&cx->tasks);
    bool meant_to_spin = will_spin(cx);
    bool has_messages = !has_work && deadline > 0 &&
                        tai_runtime_spin(cx, u64_min(deadline, tai_timers_next(&cx->timers)));
    if (has_messages && cx->polling.quick_passes++ < MAX_QUICK_PASSES)
        return;
    uint64_t due =
        has_work || has_messages || meant_to_spin || deadline == 0 ? 0 : tai_runtime_rest(cx);
    int timeout_ms = milliseconds_until(cx, u64_min(due, deadline));
    if (!has_work && !has_messages && idle_is_requested(&cx->idle))
        timeout_ms = tai_idle_run(cx, timeout_ms);
    cx->host->wait(cx->host, timeout_ms);
    tai_inbox_mark_awake(cx);
    tai_stopwatch_end_slice(cx);
    cx->polling.quick_passes = 0;
    cx->polling.polled_at = cx->host->tick(cx->host);
}

void tai_loop_pass(ta_ctx *cx, uint64_t deadline)
{
    tai_loop_flush(cx);
    tai_stopwatch_end_slice(cx); /* do not charge the wait to a turn outside a pass */
    wait(cx, deadline);
    if (cx->timers.heap.size > 0)
        tai_timers_fire(&cx->timers, cx, loop_now(cx));
    tai_loop_run_tasks(cx);
}

bool tai_loop_is_alive(ta_ctx *cx)
{
    if (unlikely(cx->host->is_stuck) && !loop_has_work(cx))
        return false;
    return loop_expects_work(cx) || !list_is_empty(&cx->flushes) || cx->number > 0 ||
           will_spin(cx) || !tai_runtime_others_are_idle(cx);
}

/* Driving the loop from the program. */

void tai_loop_poll(ta_ctx *cx, int timeout_ms)
{
    if (timeout_ms <= 0)
        tai_loop_pass(cx, timeout_ms < 0 ? UINT64_MAX : 0);
    else
        tai_loop_pass(cx, tai_loop_later(cx, (uint64_t)timeout_ms));

    /* An embedding loop watches only the descriptor, so work that is left must make it readable. */
    if (cx->polling.is_embedded && tai_runtime_rest(cx) == 0)
        cx->host->wake(cx->host);
}

int tai_loop_embed(ta_ctx *cx, bool is_in_pass)
{
    cx->polling.is_embedded = true;
    if (!is_in_pass && tai_runtime_rest(cx) == 0)
        cx->host->wake(cx->host);
    return cx->host->descriptor(cx->host);
}

int tai_loop_timeout(ta_ctx *cx)
{
    int timeout_ms = milliseconds_until(cx, tai_runtime_rest(cx));
    return idle_is_requested(&cx->idle) ? tai_idle_limit_timeout(cx, timeout_ms) : timeout_ms;
}

/* Time. */

uint64_t tai_loop_later(const ta_ctx *cx, uint64_t milliseconds)
{
    uint64_t now = loop_now(cx);
    uint64_t most = (UINT64_MAX - 1 - now) / MILLISECOND;
    return now + (milliseconds < most ? milliseconds : most) * MILLISECOND;
}

ta_time ta_date(ta_ctx *cx)
{
    cx = loop_of(cx);
    int64_t milliseconds = cx->host->date(cx->host);
    int64_t rest = (milliseconds % 1000 + 1000) % 1000;
    return (ta_time){(milliseconds - rest) / 1000, (uint32_t)rest * 1000000};
}

uint64_t ta_now(ta_ctx *cx)
{
    return loop_now(loop_of(cx));
}
