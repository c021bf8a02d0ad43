#include "actor/loop.h"

#include "actor/actor.h"
#include "actor/future.h"
#include "actor/promise.h"

#include <limits.h>
#include <tellask/heap.h>

enum { TASKS_A_PASS = 256 };

ta_ctx *tai_loop_open(struct host *host, const ta_options *options)
{
    uint32_t salt;
    ta_ctx *cx = host->random(host, &salt, sizeof salt) ? tai_alloc_zeroed(sizeof *cx) : NULL;
    if (!cx)
        return NULL;

    cx->host = host;
    cx->options = *options;
    cx->error.view = (ta_error){TA_OK, ta_error_name(TA_OK), ""};
    list_init(&cx->turn.unused);
    list_init(&cx->tasks);
    list_init(&cx->flushes);
    tai_slots_init(&cx->references, sizeof(struct reference), 0, salt);
    tai_slots_init(&cx->futures, sizeof(struct future), 0, salt);
    tai_slots_init(&cx->promises, sizeof(struct promise), 0, salt);
    tai_slots_init(&cx->callers, sizeof(struct caller), 0, salt);
    return cx;
}

bool tai_loop_keep_borrowed(ta_ctx *cx)
{
    size_t count = buffer_count(&cx->borrowed, struct hold);
    if (count > 0 &&
        buffer_items(&cx->borrowed, struct hold)[count - 1].newest == cx->arena.current)
        return true;
    struct hold *hold = buffer_extend(&cx->borrowed, sizeof *hold);
    if (hold)
        *hold = tai_arena_hold(&cx->arena, 0);
    return hold != NULL;
}

static void return_borrowed(ta_ctx *cx)
{
    if (cx->waited.count > 0)
        tai_hold_release(&cx->waited);
    for (; unlikely(cx->borrowed.size > 0); cx->borrowed.size -= sizeof(struct hold))
        tai_hold_release(&buffer_items(&cx->borrowed,
                                       struct hold)[buffer_count(&cx->borrowed, struct hold) - 1]);
}

void tai_loop_close(ta_ctx *cx)
{
    tai_future_discard_all(cx);
    tai_mailbox_free_spares(cx);
    return_borrowed(cx);
    tai_buffer_free(&cx->borrowed);
    tai_arena_free(&cx->arena);
    tai_slots_free(&cx->references);
    tai_slots_free(&cx->futures);
    tai_slots_free(&cx->promises);
    tai_slots_free(&cx->callers);
    tai_buffer_free(&cx->timers.heap);
    tai_buffer_free(&cx->error_text);
    ta_free(cx);
}

static void run_first(ta_ctx *cx, struct list *queue)
{
    struct task *task = container_of(list_take(queue), struct task, link);
    task->run(cx, task);
}

void tai_loop_flush(ta_ctx *cx)
{
    while (!list_is_empty(&cx->flushes))
        run_first(cx, &cx->flushes);
}

void tai_loop_run_tasks(ta_ctx *cx)
{
    for (unsigned i = 0; i < TASKS_A_PASS && !list_is_empty(&cx->tasks); i++)
        run_first(cx, &cx->tasks);
    tai_loop_flush(cx);
}

static int milliseconds_until(const ta_ctx *cx, uint64_t due)
{
    if (due == UINT64_MAX)
        return -1;
    uint64_t now = due > 0 ? loop_now(cx) : 0;
    uint64_t left = due > now ? (due - now - 1) / MILLISECOND + 1 : 0;
    return left < INT_MAX ? (int)left : INT_MAX;
}

void tai_loop_pass(ta_ctx *cx, uint64_t deadline)
{
    tai_loop_flush(cx);
    uint64_t next = list_is_empty(&cx->tasks) ? tai_timers_next(&cx->timers) : 0;
    cx->host->wait(cx->host, milliseconds_until(cx, next < deadline ? next : deadline));
    cx->quick_passes = 0;
    if (cx->timers.heap.size > 0)
        tai_timers_fire(&cx->timers, cx, loop_now(cx));
    tai_loop_run_tasks(cx);
}

uint64_t tai_loop_later(const ta_ctx *cx, uint64_t milliseconds)
{
    uint64_t now = loop_now(cx);
    uint64_t most = (UINT64_MAX - 1 - now) / MILLISECOND;
    return now + (milliseconds < most ? milliseconds : most) * MILLISECOND;
}

void tai_loop_wake_all(ta_ctx *cx, struct list *waiting)
{
    for (struct list *link; (link = list_take(waiting));)
        list_append(&cx->tasks, link);
}

int tai_loop_yield(ta_ctx *cx, const char *function)
{
    if (unlikely(cx->turn.kind != TURN_OUTSIDE))
        return loop_fail(cx, TA_EDEADLOCK,
                         "%s would block a handler, step or callback; continue with ta_then",
                         function);
    return_borrowed(cx);
    turn_end(cx);
    return TA_OK;
}

int ta_poll(ta_ctx *cx, int timeout_ms)
{
    int status = tai_loop_yield(cx, "ta_poll");
    if (status != TA_OK)
        return status;
    if (timeout_ms <= 0)
        tai_loop_pass(cx, timeout_ms < 0 ? UINT64_MAX : 0);
    else
        tai_loop_pass(cx, tai_loop_later(cx, (uint64_t)timeout_ms));
    return TA_OK;
}

void ta_quit(ta_ctx *cx, int status)
{
    cx->quitting = true;
    cx->exit_status = status;
}

uint64_t ta_now(ta_ctx *cx)
{
    return loop_now(cx);
}
