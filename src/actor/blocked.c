#include "actor/blocked.h"

#include "actor/core/coroutine.h"
#include "actor/deadlock.h"
#include "actor/future/promise.h"
#include "actor/state.h"

enum { WATCH_MS = 1000, CALLS_PER_MS_OF_REST = 4096 };

static void arm(ta_ctx *cx, struct timer *timer, uint64_t delay_ms, timer_fn *fire)
{
    if (!timer_is_set(timer) && tai_timers_reserve(&cx->timers, 1))
        tai_timers_set(&cx->timers, timer, tai_loop_later(cx, delay_ms), fire);
}

static void look_again(ta_ctx *cx, struct timer *timer);

/* A cycle can also close without a new call, as when a handler awaits an ask that it made before.
 */
static void look_at_all(ta_ctx *cx, struct list *actors)
{
    struct blocked_actors *blocked = &actor_loop(cx)->blocked;
    tai_timers_unreserve(&cx->timers, 1);
    struct list due;
    list_move(&due, actors);
    size_t calls = 0;
    for (struct list *link; (link = list_take(&due)); calls++) {
        struct actor *actor = container_of(link, struct actor_extras, blocked.link)->blocked.actor;
        if (actor_drops_steps(actor) || !actor->mailbox.first)
            continue;
        if (actor_is_stalled(cx, actor)) {
            calls += core_loop(cx)->await_hooks->review(cx, actor);
        } else if (actor->pauses & PAUSES_THAT_OCCUPY) {
            list_append(&blocked->watched, link);
            tai_deadlock_check(cx, actor);
        }
    }
    blocked->rest_ms = calls / CALLS_PER_MS_OF_REST;
    if (!list_is_empty(&blocked->watched))
        arm(cx, &blocked->later, WATCH_MS, look_again);
}

static void look_again(ta_ctx *cx, struct timer *timer)
{
    (void)timer;
    look_at_all(cx, &actor_loop(cx)->blocked.watched);
}

static void look(ta_ctx *cx, struct timer *timer)
{
    (void)timer;
    look_at_all(cx, &actor_loop(cx)->blocked.fresh);
}

void tai_blocked_note(ta_ctx *cx, struct actor *actor)
{
    struct blocked_actors *blocked = &actor_loop(cx)->blocked;
    actor->extras->blocked.actor = actor;
    list_remove(&actor->extras->blocked.link);
    list_append(&blocked->fresh, &actor->extras->blocked.link);
    arm(cx, &blocked->soon, 1 + blocked->rest_ms, look);
}

void tai_blocked_note_call(ta_ctx *cx, struct actor *actor, ta_handle handle)
{
    const struct promise *promise = promise_find(cx, handle);
    if (promise && !promise->origin.caller &&
        ((actor->pauses & PAUSES_THAT_OCCUPY) || actor_is_stalled(cx, actor)))
        tai_blocked_note(cx, actor);
}
