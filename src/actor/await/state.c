#include "actor/await/state.h"

#include "actor/await/admission.h"
#include "actor/await/coroutine.h"
#include "actor/await/time_limit.h"
#include "fiber/fiber.h"

#include <tellask/heap.h>

enum { TRIM_MS = 1000 };

static void trim(ta_ctx *cx, struct timer *timer)
{
    struct fiber_pool *stacks = await_loop(cx)->stacks;
    if (!tai_fiber_pool_trim(stacks))
        return;
    uint64_t pause_ms = fiber_pool_trim_is_behind(stacks) ? 1 : TRIM_MS;
    tai_timers_set(&cx->timers, timer, tai_loop_later(cx, pause_ms), trim);
}

void tai_await_trim_later(ta_ctx *cx)
{
    tai_timers_set(&cx->timers, &await_loop(cx)->trimming, tai_loop_later(cx, TRIM_MS), trim);
}

static void close_loop(ta_ctx *cx)
{
    tai_fiber_pool_free(await_loop(cx)->stacks);
    ta_free(await_loop(cx));
}

static int await_room(ta_ctx *cx, ta_handle sink)
{
    return ta_raw_await(cx, ta_raw_ready(cx, sink), NULL, 0);
}

static const struct await_hooks hooks = {
    .unwind = tai_coroutine_unwind,
    .await_room = await_room,
    .review = tai_admission_review,
    .close = close_loop,
};

bool tai_await_open(ta_ctx *cx)
{
    struct await_loop *state = tai_alloc_zeroed(sizeof *state);
    if (!state || !tai_timers_reserve(&cx->timers, 1)) {
        ta_free(state);
        return !tai_error_no_memory(&cx->error);
    }
    state->stacks = tai_fiber_pool_new(cx->options.stack_bytes, tai_coroutine_main, &cx->error);
    if (!state->stacks) {
        tai_timers_unreserve(&cx->timers, 1);
        ta_free(state);
        return false;
    }
    state->stack_weight = tai_fiber_pool_weight(state->stacks);
    state->trimming.is_weak = true;
    tai_admission_init(cx, state);
    tai_time_limit_init(state);
    core_loop(cx)->await = state;
    core_loop(cx)->await_hooks = &hooks;
    return true;
}
