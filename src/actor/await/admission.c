#include "actor/await/admission.h"

#include "actor/await/depth.h"
#include "actor/blocked.h"
#include "actor/core/keyed.h"
#include "actor/cross_loop.h"
#include "actor/future/bind.h"
#include "actor/future/promise.h"
#include "actor/mailbox.h"
#include "fiber/fiber.h"
#include "loop/bridge.h"

static void admit(ta_ctx *cx, struct task *task)
{
    struct tier *tier = container_of(task, struct tier, admit);
    if (!tier_has_room(await_loop(cx), tier) || list_is_empty(&tier->waiting))
        return;
    list_append(&cx->tasks, list_take(&tier->waiting));
    task_queue(&cx->tasks, task);
}

/* The reserve is as large as tier 0, and all loops share what the system allows. */
void tai_admission_init(ta_ctx *cx, struct await_loop *state)
{
    const ta_limits *limits = &cx->options.limits;
    const char *system_limit = NULL;
    size_t capacity = tai_fiber_pool_capacity(state->stacks, &system_limit);
    size_t share = size_max(capacity / 2 / cx->options.threads, 1);
    bool is_own = limits->max_waiting_handlers <= share;
    state->limit_name = is_own ? "max_waiting_handlers" : system_limit;
    state->quota = (struct tier_quota){is_own ? limits->max_waiting_handlers : share,
                                       limits->max_buffer_bytes / 2};
    state->reserve_quota = (struct tier_quota){size_max(state->quota.count / RESERVE_TIERS, 1),
                                               state->quota.bytes / RESERVE_TIERS};
    for (unsigned i = 0; i <= RESERVE_TIERS; i++) {
        state->tiers[i].number = i;
        state->tiers[i].admit.run = admit;
        list_init(&state->tiers[i].waiting);
    }
}

/* Refusing. A call that is refused has not run, so each of these is TA_EFULL. */

static const char *limit_reached(const struct await_loop *state)
{
    return state->tiers[0].bytes >= state->quota.bytes ? "max_buffer_bytes" : state->limit_name;
}

static int too_many(ta_ctx *cx, const char *problem)
{
    return loop_fail(cx, TA_EFULL, "too many handlers are waiting (limit %s)%s",
                     limit_reached(await_loop(cx)), problem);
}

static int too_deep(ta_ctx *cx)
{
    return too_many(cx, ", and the calls between them have used up the reserve");
}

/* These may never end, so they must leave room for the calls that wait. */
static int check_endless(ta_ctx *cx)
{
    const struct await_loop *state = await_loop(cx);
    size_t most = size_min(state->quota.count, state->quota.bytes / state->stack_weight);
    if (state->endless < size_max(most / 2, 1))
        return TA_OK;
    return loop_fail(cx, TA_EFULL,
                     "too many streams' handlers and activities are waiting (half of the limit %s)",
                     most == state->quota.count ? state->limit_name : "max_buffer_bytes");
}

/* A flood of calls fills tier 0, and must not cost an actor its background work. */
int tai_admission_check_activity(ta_ctx *cx)
{
    const struct await_loop *state = await_loop(cx);
    if (check_endless(cx) != TA_OK)
        return TA_EFULL;
    return state->tiers[0].bytes / 3 * 2 < state->quota.bytes ? TA_OK : too_many(cx, "");
}

static int refuse(struct promise *promise)
{
    if (promise)
        promise->flags |= PROMISE_RELAYS;
    return TA_EFULL;
}

/* Choosing. */

static void on_room(ta_ctx *cx, struct task *task)
{
    tai_future_resolve(cx, container_of(task, struct future, task), ta_typeof(void), NULL);
}

/* The future is a child of the call, so the call leaves if its caller gives up. */
static int stall(ta_ctx *cx, struct actor *actor, struct tier *tier)
{
    struct future *future = tai_future_open(cx, ta_typeof(void), true);
    if (future && future->state == FUTURE_PENDING) {
        future->task.run = on_room;
        wait_in(&tier->waiting, &future->task);
    }
    actor->extras->stall.future = future_handle(future);
    actor->extras->stall.tier = tier->number;
    tai_blocked_note(cx, actor);
    return ta_raw_defer(cx, future_handle(future));
}

/* The depth of the asks that are queued behind the running call, as the last review found it. */
static unsigned depth_behind(ta_ctx *cx, const struct actor *actor)
{
    const struct promise *last = promise_find(cx, actor->extras->stall.last_ask);
    return last && (last->flags & PROMISE_NOT_STARTED) ? actor->extras->stall.depth : 0;
}

int tai_admission_choose(ta_ctx *cx, const ta_method *method, ta_handle reply, struct tier **tier)
{
    struct await_loop *state = await_loop(cx);
    struct actor *actor = turn_of(cx)->actor;
    struct promise *promise = promise_find(cx, reply);
    if (method->kind == TA_METHOD_STREAM && check_endless(cx) != TA_OK)
        return refuse(promise);
    if (tier_has_room(state, *tier = &state->tiers[0]))
        return TA_OK;
    if (!tai_actor_extras(actor))
        return tai_error_no_memory(&cx->error);
    size_t depth = size_max(tai_depth_of(cx, actor, promise), depth_behind(cx, actor));
    if (depth > RESERVE_TIERS) {
        too_deep(cx);
        return refuse(promise);
    }
    return tier_has_room(state, *tier = &state->tiers[depth]) ? TA_OK : stall(cx, actor, *tier);
}

/* Reviewing a stalled actor's calls. */

/* The stop that follows a logout must stay behind that peer's calls. */
static bool is_from_peer(const struct message *message)
{
    return context_first_identity(message->context) || message->method == &tai_builtin_stop;
}

/* What a mailbox holds, up to the last ask that coroutines wait for. */
struct findings {
    size_t calls;
    bool has_peers_calls;
    unsigned depth; /* the greatest */
    ta_handle last_ask;
    bool has_refused;
};

/* Returns how many calls it saw. */
static size_t search_mailbox(ta_ctx *cx, struct actor *actor, struct findings *found)
{
    size_t calls = 0;
    bool has_peers_calls = false;
    each_message (message, &actor->mailbox) {
        calls++;
        has_peers_calls |= is_from_peer(message);
        struct promise *promise = is_from_peer(message) ? NULL : promise_find(cx, message->promise);
        unsigned depth = tai_depth_of(cx, actor, promise);
        if (depth > RESERVE_TIERS) {
            too_deep(cx);
            tai_promise_refuse(cx, promise, &cx->error.view);
            found->has_refused = true;
        } else if (depth > 0) {
            *found = (struct findings){calls, has_peers_calls,
                                       depth > found->depth ? depth : found->depth,
                                       message->promise, found->has_refused};
        }
    }
    return calls;
}

static size_t refuse_overflow(ta_ctx *cx, struct actor *actor)
{
    ta_handle target = actor_keyed(actor) ? actor_keyed(actor)->target : actor->handle;
    size_t calls = 0;
    for (unsigned loop = 0; loop < bridge_count(&cx->bridges); loop++) {
        const struct record_queue *queue = tai_cross_loop_overflow(cx, loop, target);
        if (!queue)
            continue;
        each_message (message, queue) {
            struct promise *promise =
                is_from_peer(message) ? NULL : promise_find(cx, message->promise);
            calls++;
            if (tai_depth_of(cx, actor, promise) == 0)
                continue;
            too_many(cx, ", and so the mailbox is full (limit max_mailbox_bytes)");
            tai_promise_refuse(cx, promise, &cx->error.view);
        }
    }
    return calls;
}

/* Among the first `count` calls, puts those of peers last. If memory runs out, it stops early. */
static void overtake_peers(ta_ctx *cx, struct actor *actor, size_t count)
{
    struct record_queue own = {0};
    struct record_queue peers = {0};
    for (; count > 0; count--) {
        const struct message *first = records_first(&actor->mailbox);
        records_lend_first(&actor->mailbox, &cx->arena);
        const struct message *copy =
            messages_put(cx, is_from_peer(first) ? &peers : &own, RECORDS_BACK, first, first + 1);
        if (!copy) {
            tai_blocked_note(cx, actor);
            break;
        }
        cx->memory.mailbox_bytes += message_weight(copy);
        actor_remove_first(cx, actor);
    }
    tai_records_append(&own, &peers);
    tai_records_append(&own, &actor->mailbox);
    actor->mailbox = own;
}

size_t tai_admission_review(ta_ctx *cx, struct actor *actor)
{
    struct stack_wait *stall = &actor->extras->stall;
    struct findings found = {0};
    size_t calls = search_mailbox(cx, actor, &found) + refuse_overflow(cx, actor);
    stall->last_ask = found.last_ask;
    stall->depth = found.depth;
    if (!found.has_peers_calls && !found.has_refused && found.depth <= stall->tier)
        return calls;

    const struct message *deferred = records_first(&actor->mailbox);
    tai_counters_expect_repeat(&cx->counters, deferred->method);
    tai_future_discard(cx, future_find(cx, stall->future));
    if (found.has_peers_calls)
        overtake_peers(cx, actor, found.calls);
    tai_actor_end_deferring(cx, actor, NULL);
    return calls;
}
