#include "actor/loop.h"

#include "actor/bridge.h"
#include "actor/future.h"
#include "actor/group.h"
#include "actor/promise.h"
#include "actor/stream.h"
#include "actor/supervision.h"
#include "actor/topic.h"

#include <limits.h>
#include <tellask/heap.h>

enum { TASKS_A_PASS = 256, WOKEN_AT_ONCE = 4 };

static uint64_t due_of(struct runner *runner)
{
    return tai_runtime_rest(container_of(runner, ta_ctx, runner));
}

ta_ctx *tai_loop_open(struct runtime *runtime, unsigned number, struct host *host)
{
    uint32_t salt;
    ta_ctx *cx = host->random(host, &salt, sizeof salt) ? tai_alloc_zeroed(sizeof *cx) : NULL;
    if (!cx)
        return NULL;

    cx->number = number;
    cx->runtime = runtime;
    cx->host = host;
    host->loop = cx;
    cx->runner = (struct runner){tai_runtime_pass, due_of};
    cx->options = runtime->options;
    cx->error.view = error_of(TA_OK, "");
    list_init(&cx->turn.unused);
    list_init(&cx->unowned);
    list_init(&cx->restart_set);
    list_init(&cx->tasks);
    list_init(&cx->flushes);
    list_init(&cx->drain_watchers);
    list_init(&cx->offloads);
    list_init(&cx->abandoned.members);
    list_init(&cx->background.members);
    list_init(&cx->post.pending.promises);
    for (size_t i = 0; i < DEADLINE_QUEUES; i++)
        list_init(&cx->deadlines[i].futures);
    const struct {
        struct slots *slots;
        size_t size;
        enum handle_kind kind;
    } tables[] = {
        {&cx->references, sizeof(struct reference), HANDLE_REFERENCE},
        {&cx->futures, sizeof(struct future), HANDLE_FUTURE},
        {&cx->promises, sizeof(struct promise), HANDLE_PROMISE},
        {&cx->callers, sizeof(struct caller), HANDLE_CALLER},
        {&cx->streams, sizeof(struct stream), HANDLE_STREAM},
        {&cx->topics, sizeof(struct topic), HANDLE_TOPIC},
        {&cx->children, sizeof(struct child), HANDLE_CHILD},
    };
    for (size_t i = 0; i < count_of(tables); i++)
        tai_slots_init(tables[i].slots, tables[i].size, handle_prefix(number, tables[i].kind),
                       salt);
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
    if (unlikely(cx->waited_holds))
        tai_names_release_all(cx, cx->waited_holds);
    cx->waited_holds = NULL;
    if (cx->waited.count > 0)
        tai_hold_release(&cx->waited);
    for (; unlikely(cx->borrowed.size > 0); cx->borrowed.size -= sizeof(struct hold))
        tai_hold_release(&buffer_items(&cx->borrowed,
                                       struct hold)[buffer_count(&cx->borrowed, struct hold) - 1]);
}

void tai_loop_forget_unowned(ta_ctx *cx)
{
    ta_error closed = error_of(TA_ENOACTOR, "its loop has closed");
    tai_bridge_close_inlets(cx, &closed);
    tai_owned_end_all(cx, &cx->unowned, &closed);
    tai_promise_fail_all(cx, &closed);
    tai_future_discard_all(cx);
    return_borrowed(cx);
}

void tai_loop_close(ta_ctx *cx)
{
    tai_bridge_free_all(cx);
    tai_mailbox_free_spares(cx);
    tai_plans_free(&cx->copy_plans);
    ta_free(cx->spare_flow);
    tai_options_free(&cx->call_options);
    context_release(cx->sent_context);
    context_release(cx->received_context);
    tai_buffer_free(&cx->borrowed);
    tai_arena_free(&cx->arena);
    struct slots *tables[] = {&cx->references, &cx->futures, &cx->promises, &cx->callers,
                              &cx->streams,    &cx->topics,  &cx->children};
    for (size_t i = 0; i < count_of(tables); i++)
        tai_slots_free(tables[i]);
    tai_table_free(&cx->names);
    tai_group_free_all(cx);
    tai_ledger_free(&cx->ledger);
    tai_buffer_free(&cx->timers.heap);
    tai_buffer_free(&cx->error_text);
    ta_free(cx);
}

void tai_turn_tidy(ta_ctx *cx)
{
    struct turn *turn = &cx->turn;
    while (!list_is_empty(&turn->unused))
        tai_future_leave_unused(cx,
                                container_of(turn->unused.next, struct future, then.owned.link));
    context_release(turn->after_login);
    turn->after_login = NULL;
}

static void end_slice(ta_ctx *cx)
{
    if (cx->stopwatch.key)
        tai_stopwatch_read(cx, NULL, NULL);
    if (likely(!cx->stopwatch.is_late))
        return;
    cx->quick_passes = MAX_QUICK_PASSES;
    cx->stopwatch.is_late = false;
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
    if (unlikely(cx->post.is_resting))
        tai_runtime_rouse(cx);
    if (door_has_mail(&cx->door) ||
        unlikely(atomic_load_explicit(&cx->door.lost_mail, memory_order_relaxed)))
        tai_bridge_receive(cx);

    /* However long the mail took, some task runs. */
    for (unsigned i = 0; i < TASKS_A_PASS && !list_is_empty(&cx->tasks); i++) {
        run_first(cx, &cx->tasks);
        if (unlikely(cx->stopwatch.is_late))
            break;
    }
    if (loop_has_metrics(cx))
        tai_ledger_publish(cx);
    tai_loop_flush(cx);
    end_slice(cx);
}

static int milliseconds_until(const ta_ctx *cx, uint64_t due)
{
    if (due == UINT64_MAX)
        return -1;
    uint64_t now = due > 0 ? loop_now(cx) : 0;
    uint64_t left = due > now ? (due - now - 1) / MILLISECOND + 1 : 0;
    return left < INT_MAX ? (int)left : INT_MAX;
}

/* It will spin before it asks whether the others are idle, and so must not sleep in that pass. */
static bool is_hopeful(const ta_ctx *cx)
{
    return cx->number == 0 && cx->post.expects_mail && cx->host->may_spin;
}

/* Mail from another loop may be served without asking the host. */
static void wait(ta_ctx *cx, uint64_t deadline)
{
    bool has_work = !list_is_empty(&cx->tasks);
    bool was_hopeful = is_hopeful(cx);
    bool has_mail = !has_work && deadline > 0 &&
                    tai_runtime_spin(cx, size_min(deadline, tai_timers_next(&cx->timers)));
    if (has_mail && cx->quick_passes++ < MAX_QUICK_PASSES)
        return;
    uint64_t due = has_work || has_mail || was_hopeful || deadline == 0 ? 0 : tai_runtime_rest(cx);
    cx->host->wait(cx->host, milliseconds_until(cx, due < deadline ? due : deadline));
    tai_runtime_rouse(cx);
    end_slice(cx);
    cx->quick_passes = 0;
    cx->polled_at = cx->host->tick(cx->host);
}

void tai_loop_pass(ta_ctx *cx, uint64_t deadline)
{
    tai_loop_flush(cx);
    end_slice(cx); /* a turn may have run outside a pass, and must not be blamed for the wait */
    wait(cx, deadline);
    if (cx->timers.heap.size > 0)
        tai_timers_fire(&cx->timers, cx, loop_now(cx));
    tai_loop_run_tasks(cx);
}

bool tai_loop_is_alive(ta_ctx *cx)
{
    if (unlikely(cx->host->is_stuck) && !loop_has_work(cx))
        return false;
    return loop_has_prospects(cx) || !list_is_empty(&cx->flushes) || cx->number > 0 ||
           is_hopeful(cx) || !tai_runtime_others_are_idle(cx);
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

bool tai_loop_wake_some(ta_ctx *cx, struct list *waiting)
{
    for (unsigned i = 0; i < WOKEN_AT_ONCE && !list_is_empty(waiting); i++)
        list_append(&cx->tasks, list_take(waiting));
    return !list_is_empty(waiting);
}

int tai_loop_yield(ta_ctx *cx, const char *function)
{
    if (unlikely(cx->turn.kind != TURN_OUTSIDE))
        return loop_fail(cx, TA_EDEADLOCK,
                         "%s would block a handler, step or callback; continue with ta_then",
                         function);
    return_borrowed(cx);
    turn_end(cx);
    cx->host->is_stuck = false;
    return TA_OK;
}

int ta_poll(ta_ctx *cx, int timeout_ms)
{
    cx = loop_of(cx);
    int status = tai_loop_yield(cx, "ta_poll");
    if (status != TA_OK)
        return status;
    if (timeout_ms <= 0)
        tai_loop_pass(cx, timeout_ms < 0 ? UINT64_MAX : 0);
    else
        tai_loop_pass(cx, tai_loop_later(cx, (uint64_t)timeout_ms));

    /* So that the descriptor alone tells of all but timers. */
    if (cx->post.is_embedded && tai_runtime_rest(cx) == 0)
        cx->host->wake(cx->host);
    return TA_OK;
}

int ta_fd(ta_ctx *cx)
{
    cx = loop_of(cx);
    cx->post.is_embedded = true;
    if (cx->turn.kind == TURN_OUTSIDE && tai_runtime_rest(cx) == 0)
        cx->host->wake(cx->host);
    return cx->host->descriptor(cx->host);
}

int ta_timeout(ta_ctx *cx)
{
    cx = loop_of(cx);
    return cx->turn.kind == TURN_OUTSIDE ? milliseconds_until(cx, tai_runtime_rest(cx)) : 0;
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
