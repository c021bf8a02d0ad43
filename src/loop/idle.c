#include "loop/idle.h"

#include "loop/loop.h"

/* The process is idle if it frees less than QUIET_BYTES in QUIET_INTERVAL. */
#define QUIET_INTERVAL (4 * SECOND)
#define QUIET_BYTES (2 * MIB)

#define SLICE (MILLISECOND / 4)

/* The coarse clock is less than this behind. */
enum { CLOCK_LAG_MS = 11 };

static void enter(struct idle *idle, enum idle_stage stage, uint64_t now)
{
    idle->stage = stage;
    idle->due = stage == IDLE_MEASURING ? now + QUIET_INTERVAL : 0;
    idle->freed_before = tai_heap_freed_bytes();
}

/* Frees some of what the loop keeps for reuse. Returns false when nothing is left. */
static bool trim(ta_ctx *cx)
{
    bool has_more = false;
    tai_heap_count_frees(false);
    for (size_t i = 0; i < EXTENSION_SLOTS && !has_more; i++) {
        const struct extension_hooks *hooks = cx->extensions[i].hooks;
        has_more = hooks && hooks->trim && hooks->trim(cx);
    }
    if (!has_more)
        tai_records_free_spares(cx);
    tai_heap_count_frees(true);
    return has_more;
}

static void step(ta_ctx *cx, uint64_t now)
{
    struct idle *idle = &cx->idle;
    if (idle->stage == IDLE_MEASURING) {
        enter(idle, IDLE_TRIMMING, now);
    } else if (idle->stage == IDLE_TRIMMING && !trim(cx)) {
        tai_purge_begin(&idle->purge);
        enter(idle, IDLE_PURGING, now);
    } else if (idle->stage == IDLE_PURGING && !tai_purge_step(&idle->purge)) {
        idle->served = idle->purge.request;
        enter(idle, IDLE_UNARMED, now);
    }
}

static COLD void run_slice(ta_ctx *cx, uint64_t now)
{
    struct idle *idle = &cx->idle;
    if (tai_heap_freed_bytes() - idle->freed_before >= QUIET_BYTES) {
        enter(idle, IDLE_MEASURING, now);
        return;
    }
    uint64_t end = loop_now(cx) + SLICE;
    do
        step(cx, now);
    while (idle->stage != IDLE_UNARMED && loop_now(cx) < end);
}

static int limit_timeout(ta_ctx *cx, uint64_t now, int timeout_ms)
{
    struct idle *idle = &cx->idle;
    if (idle->stage == IDLE_UNARMED) {
        bool is_simulated = cx->host->descriptor(cx->host) < 0;
        if (is_simulated)
            return timeout_ms;
        enter(idle, IDLE_MEASURING, now);
    }
    int limit = idle->due > now ? (int)((idle->due - now) / MILLISECOND) + CLOCK_LAG_MS : 0;
    return timeout_ms >= 0 && timeout_ms < limit ? timeout_ms : limit;
}

int tai_idle_limit_timeout(ta_ctx *cx, int timeout_ms)
{
    return limit_timeout(cx, cx->host->tick(cx->host), timeout_ms);
}

/* A busy loop comes here before each wait, so this reads no clock unless a slice is due. */
int tai_idle_run(ta_ctx *cx, int timeout_ms)
{
    uint64_t now = cx->polling.polled_at;
    if (cx->idle.stage == IDLE_UNARMED)
        return tai_idle_limit_timeout(cx, timeout_ms);
    if (likely(now < cx->idle.due))
        return limit_timeout(cx, now, timeout_ms);
    run_slice(cx, now);
    return 0;
}
