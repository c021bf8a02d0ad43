#include "actor/await/time_limit.h"

#include "actor/future/future.h"

enum { USUAL_LIMIT_MS = 60000, MAX_BUSY_PASSES = 16 };

/* UINT32_MAX means none. */
static uint32_t limit_of(const struct coroutine *coroutine)
{
    if (coroutine->call.async->time_limit_ms)
        return coroutine->call.async->time_limit_ms;
    return coroutine->flags & COROUTINE_ENDLESS ? UINT32_MAX : USUAL_LIMIT_MS;
}

int tai_time_limit_error(const struct coroutine *coroutine, struct error *error)
{
    if (!(coroutine->flags & COROUTINE_IN_GRACE))
        return tai_error_set(error, TA_ENOMEM, "%s: out of memory for its time limit",
                             coroutine->call.async->name);
    return tai_error_set(error, TA_EDEADLINE, "%s has run for over %u ms (option TA_TIME_LIMIT)",
                         coroutine->call.async->name, limit_of(coroutine));
}

/* Fails the await under way. Returns false if there is none, or it has already ended. */
static bool interrupt(ta_ctx *cx, struct coroutine *coroutine)
{
    struct future *future = coroutine->wait.future;
    if (!future || future->state != FUTURE_PENDING)
        return false;
    struct error error;
    tai_time_limit_error(coroutine, &error);
    tai_future_abort(cx, future, &error.view);
    return true;
}

static void on_limit(ta_ctx *cx, struct timer *timer)
{
    struct coroutine *coroutine = container_of(timer, struct coroutine, time_limit);
    if (coroutine->flags & COROUTINE_IN_GRACE) {
        coroutine->flags |= COROUTINE_OVERDUE;
        tai_timers_unreserve(&cx->timers, 1);
    } else {
        coroutine->flags |= COROUTINE_IN_GRACE;
        tai_timers_set(&cx->timers, timer, tai_loop_later(cx, limit_of(coroutine)), on_limit);
    }
    if (!interrupt(cx, coroutine))
        coroutine->flags |= COROUTINE_LATE;
}

/* A coroutine that cannot have a timer must not wait at all. */
static void set_timers(ta_ctx *cx, struct list *untimed)
{
    uint64_t now = loop_now(cx);
    for (struct list *link; (link = list_take(untimed));) {
        struct coroutine *coroutine = container_of(link, struct coroutine, untimed);
        uint32_t limit_ms = limit_of(coroutine);
        if (limit_ms == UINT32_MAX)
            continue;
        if (tai_timers_reserve(&cx->timers, 1)) {
            tai_timers_set(&cx->timers, &coroutine->time_limit, now + limit_ms * MILLISECOND,
                           on_limit);
        } else {
            coroutine->flags |= COROUTINE_OVERDUE;
            interrupt(cx, coroutine);
        }
    }
}

static void on_flush(ta_ctx *cx, struct task *task);

static void wait_for_flush(ta_ctx *cx, struct task *task)
{
    task->run = on_flush;
    task_queue(&cx->flushes, task);
}

static void on_flush(ta_ctx *cx, struct task *task)
{
    struct await_loop *state = container_of(task, struct await_loop, timing);
    if (list_is_empty(&state->untimed))
        return;
    if (!list_is_empty(&cx->tasks) && ++state->busy_passes < MAX_BUSY_PASSES) {
        task->run = wait_for_flush;
        task_queue(&cx->tasks, task);
        return;
    }
    state->busy_passes = 0;
    set_timers(cx, &state->untimed);
}

void tai_time_limit_init(struct await_loop *state)
{
    list_init(&state->untimed);
    state->timing.run = on_flush;
}
