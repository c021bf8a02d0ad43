#include "actor/actor.h"

#include "actor/handler.h"
#include "actor/step.h"

#include <tellask/declare.h>
#include <tellask/heap.h>

/* An actor with a backlog takes this many calls before others get a turn. */
enum { CALLS_IN_A_ROW = 32 };

/* Deferring is over: run the call at the head again, or fail it. */
static int resume(void *self, ta_ctx *cx, const ta_error *error, const void *value,
                  const void *captures)
{
    (void)value;
    (void)captures;
    struct actor *actor = self;
    actor->deferred = false;
    if (error) {
        const struct message *message = mailbox_first(&actor->mailbox);
        tai_origin_fail(cx, message->origin, message->method, error);
        tai_mailbox_remove_first(cx, &actor->mailbox);
    }
    task_queue(&cx->tasks, &actor->task);
    return TA_OK;
}

int ta_raw_defer(ta_ctx *cx, ta_handle future)
{
    static const ta_step step = {sizeof step, 0, "ta_defer", ta_typeof(void), resume};
    struct actor *actor = cx->turn.actor;
    if (cx->turn.kind != TURN_HANDLER || actor->deferred)
        return loop_fail(cx, TA_EINVAL, "ta_defer is for a handler to call, once");
    int status = ta_raw_then(actor, cx, future, &step, NULL);
    if (status == TA_LATER) {
        actor->deferred = true;
        cx->turn.deferred_on = future;
    }
    return status;
}

void tai_handler_conclude(ta_ctx *cx, struct actor *actor, const ta_method *method,
                          struct promise *promise, int status)
{
    if (actor->deferred) {
        if (promise)
            promise_release(cx, promise);
    } else if (promise && status == TA_LATER) {
        list_append(&actor->promises, &promise->owned);
    } else if (promise) {
        tai_promise_abandon(cx, promise, status);
    } else if (status >= 0) {
        tai_origin_reply(cx, cx->turn.origin, method, NULL);
    } else {
        ta_error error = tai_error_of_status(cx, status);
        tai_origin_fail(cx, cx->turn.origin, method, &error);
    }
}

/* A promise that was handed to a call or a step which will now never run has nobody to answer it.
 */
static void fail_promises_in(ta_ctx *cx, const ta_type *bundle, const void *values,
                             const ta_error *error)
{
    for (size_t i = 0; i < bundle->count; i++) {
        struct promise *promise = promise_in_field(cx, &bundle->fields[i], values);
        if (promise)
            tai_promise_fail(cx, promise, error);
    }
}

static void stop(ta_ctx *cx, struct actor *actor)
{
    if (actor->behavior->on_stop) {
        turn_begin(cx, actor, TURN_OTHER);
        actor->behavior->on_stop(actor->state, cx);
        turn_end(cx);
    }
    struct error stopped;
    size_t dropped = 0;
    tai_error_set(&stopped, TA_ENOACTOR, "the actor %s has stopped", actor->behavior->name);
    for (const struct message *message; (message = mailbox_first(&actor->mailbox));) {
        if (message->origin.token)
            tai_origin_fail(cx, message->origin, message->method, &stopped.view);
        dropped += message->origin.token == 0;
        fail_promises_in(cx, message->method->arguments, message + 1, &stopped.view);
        tai_mailbox_remove_first(cx, &actor->mailbox);
    }
    while (!list_is_empty(&actor->promises))
        tai_promise_fail(cx, container_of(actor->promises.next, struct promise, owned),
                         &stopped.view);

    if (dropped > 0)
        tai_loop_log(cx, "%s; tells in its mailbox that did not run: %zu", stopped.view.message,
                     dropped);

    while (!list_is_empty(&actor->futures)) {
        struct future *future = container_of(actor->futures.next, struct future, owned);
        fail_promises_in(cx, future->step->captures, step_captures(future), &stopped.view);
        tai_future_discard(cx, future);
    }
    tai_loop_wake_all(cx, &actor->waiting);
    list_remove(&actor->task.link);
    slots_release(&cx->references, slots_find(&cx->references, actor->handle));
    ta_free(actor);
}

static bool is_runnable(const struct actor *actor)
{
    return actor->mailbox.first && !actor->deferred && !actor->stopping;
}

static void run(ta_ctx *cx, struct task *task)
{
    struct actor *actor = container_of(task, struct actor, task);
    for (unsigned i = 0; i < CALLS_IN_A_ROW && is_runnable(actor); i++) {
        struct message *message = mailbox_first(&actor->mailbox);
        handler_run(cx, actor, message->method, message->origin, message + 1);
        turn_end(cx);
        if (unlikely(actor->deferred))
            message->origin = cx->turn.origin;
        else
            tai_mailbox_remove_first(cx, &actor->mailbox);
    }
    if (unlikely(actor->stopping)) {
        stop(cx, actor);
        return;
    }
    if (is_runnable(actor))
        task_queue(&cx->tasks, task);

    /* Senders wait for half of the room, so that they go on in batches. */
    if (unlikely(!list_is_empty(&actor->waiting)) &&
        actor->mailbox.bytes <= cx->options.limits.max_mailbox_bytes / 2)
        tai_loop_wake_all(cx, &actor->waiting);
}

int tai_actor_post(ta_ctx *cx, struct actor *actor, const ta_method *method, struct origin origin,
                   const void *arguments)
{
    int status = tai_mailbox_put(cx, &actor->mailbox, MAILBOX_BACK, method, origin, arguments);
    if (unlikely(status != TA_OK))
        return tai_error_prefix(&cx->error, "%s.%s", method->interface->name, method->name);
    if (!actor->deferred)
        task_queue(&cx->tasks, &actor->task);
    return TA_OK;
}

void tai_handler_keep_deferred(ta_ctx *cx, struct actor *actor, const ta_method *method,
                               const void *arguments)
{
    struct origin origin = cx->turn.origin;
    if (tai_mailbox_put(cx, &actor->mailbox, MAILBOX_FRONT, method, origin, arguments) == TA_OK)
        return;
    tai_future_discard(cx, slots_find(&cx->futures, cx->turn.deferred_on));
    actor->deferred = false;
    task_queue(&cx->tasks, &actor->task);
    tai_origin_fail(cx, origin, method, &cx->error.view);
}

void tai_actor_deliver(ta_ctx *cx, struct actor *actor, const ta_method *method,
                       struct origin origin, const void *arguments)
{
    if (likely(actor_is_idle(actor)))
        handler_run_now(cx, actor, method, origin, arguments);
    else if (tai_actor_post(cx, actor, method, origin, arguments) != TA_OK)
        tai_origin_fail(cx, origin, method, &cx->error.view);
    arena_sweep(&cx->arena);
}

ta_handle ta_raw_spawn(ta_ctx *cx, const ta_behavior *behavior, const void *state)
{
    if (unlikely(cx->stopping_all)) {
        loop_fail(cx, TA_ENOACTOR, "the runtime is closing, and starts no more actors");
        return 0;
    }
    struct actor *actor = tai_alloc_zeroed(size_add(sizeof *actor, behavior->state_size));
    struct reference *reference = actor ? slots_take(&cx->references) : NULL;
    if (!reference) {
        ta_free(actor);
        tai_error_no_memory(&cx->error);
        return 0;
    }
    reference->actor = actor;
    reference->proxy = NULL;

    actor->behavior = behavior;
    actor->handle = reference->slot.handle;
    actor->task.run = run;
    list_init(&actor->futures);
    list_init(&actor->promises);
    list_init(&actor->waiting);
    if (state)
        memcpy(actor->state, state, behavior->state_size);
    return actor->handle;
}

ta_handle ta_raw_self(ta_ctx *cx, const ta_interface *interface)
{
    const struct actor *actor = cx->turn.actor;
    const ta_interface *own = actor ? actor->behavior->interface : NULL;
    if (own && (own == interface || strcmp(own->name, interface->name) == 0))
        return actor->handle;
    loop_fail(cx, TA_EINVAL, "ta_self: no actor with the interface %s is running", interface->name);
    return 0;
}

struct reference *tai_reference_claim(ta_ctx *cx, ta_handle handle)
{
    struct reference *reference = slots_find(&cx->references, handle);
    if (likely(reference))
        return reference;
    loop_fail(cx, TA_ESTALE,
              handle ? "the reference is stale: its actor has stopped, or it was disconnected"
                     : "the reference is empty: it was never set, or memory ran out in making it");
    return NULL;
}

int ta_raw_stop(ta_ctx *cx, ta_handle handle)
{
    const struct reference *reference = tai_reference_claim(cx, handle);
    if (!reference)
        return TA_ESTALE;
    if (!reference->actor)
        return loop_fail(cx, TA_EINVAL, "ta_stop is for a local actor; see ta_disconnect");
    reference->actor->stopping = true;
    task_queue(&cx->tasks, &reference->actor->task);
    return TA_OK;
}

void tai_actor_stop_all(ta_ctx *cx)
{
    cx->stopping_all = true;
    for (size_t i = 0; i < cx->references.capacity; i++) {
        struct reference *reference = (struct reference *)slots_at(&cx->references, i);
        if (!slot_is_used(&reference->slot) || !reference->actor)
            continue;
        reference->actor->stopping = true;
        stop(cx, reference->actor);
    }
    cx->stopping_all = false;
}
