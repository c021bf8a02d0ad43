#include "actor/retirement.h"

#include "actor/core/coroutine.h"
#include "actor/future/after.h"
#include "actor/future/promise.h"
#include "actor/future/step.h"

#include <tellask/actor.h>

enum { CHECK_MS = 5 };

/* Streams, activities and watches may never end, so retirement does not wait for them. */
static bool is_under_way(const ta_ctx *cx, struct owned *owned)
{
    const struct coroutine *coroutine = owned_coroutine(cx, owned);
    if (coroutine)
        return !(coroutine->flags & COROUTINE_ENDLESS);
    const struct promise *promise = tai_owned_promise(owned);
    if (promise)
        return !(promise->flags & (PROMISE_SINK | PROMISE_CANCELED));
    const struct future *step = tai_owned_step(owned);
    if (!step || (step->flags & (FUTURE_AWAITS_CANCEL | FUTURE_CANCELS | FUTURE_STREAM)))
        return false;
    const struct promise *call =
        step->flags & FUTURE_INHERITS ? promise_find(cx, step->parent.call) : NULL;
    return call ? !(call->flags & PROMISE_SINK) : step->flags & FUTURE_CONTEXT;
}

static bool has_calls_under_way(const ta_ctx *cx, const struct actor *actor)
{
    list_each (node, &actor->owned)
        if (is_under_way(cx, container_of(node, struct owned, link)))
            return true;
    return false;
}

static void check_later(ta_ctx *cx, const struct actor *actor);

static int check(void *self, ta_ctx *cx, const ta_error *error, const void *value,
                 const void *handle)
{
    (void)self;
    (void)value;
    const struct actor *actor = actor_find(cx, load_le64(handle));
    if (!actor)
        return TA_OK;
    bool has_calls_to_run = actor->mailbox.first && !(actor->pauses & ~(unsigned)PAUSE_DEFERRED);
    if (!error && loop_now(cx) < actor->extras->retires_by &&
        (has_calls_to_run || has_calls_under_way(cx, actor)))
        check_later(cx, actor);
    else
        ta_raw_stop(cx, actor->handle);
    return TA_OK;
}

static void check_later(ta_ctx *cx, const struct actor *actor)
{
    static const ta_step step = INTERNAL_STEP("retirement", check);
    struct future *timer = tai_after_new(cx, CHECK_MS);
    if (timer)
        tai_step_attach_internal(cx, timer, &step, NULL, actor->handle);
    else
        ta_raw_stop(cx, actor->handle);
}

void tai_actor_retire(ta_ctx *cx, struct actor *actor)
{
    if (actor->extras && actor->extras->retires_by)
        return;
    bool is_busy = (actor->pauses & PAUSES_THAT_WAIT) || has_calls_under_way(cx, actor);
    if (!is_busy || !tai_actor_extras(actor)) {
        ta_raw_stop(cx, actor->handle);
        return;
    }
    actor->extras->retires_by = tai_loop_later(cx, cx->options.drain_ms);
    check_later(cx, actor);
}
