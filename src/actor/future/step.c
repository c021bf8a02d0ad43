#include "actor/future/step.h"

#include "actor/core/keep.h"
#include "actor/future/abandoned.h"
#include "actor/future/background.h"
#include "value/type.h"

#include <tellask/future.h>

void tai_step_drop(ta_ctx *cx, struct future *future, const ta_error *why)
{
    list_remove(&future->then.owned.link);
    tai_promise_drop_fields(cx, future->then.step->captures, step_captures(future), why);
    tai_future_discard(cx, future);
}

static void end_owned(ta_ctx *cx, struct owned *owned, const ta_error *why)
{
    tai_step_drop(cx, container_of(owned, struct future, then.owned), why);
}

struct future *tai_owned_step(struct owned *owned)
{
    return owned->end == end_owned ? container_of(owned, struct future, then.owned) : NULL;
}

static ALWAYS_INLINE int attach(ta_ctx *cx, struct future *future, const ta_step *step, void *self,
                                struct actor *owner)
{
    future->then.step = step;
    future->then.self = self;
    future->then.owner = owner;
    list_remove(&future->then.owned.link);
    if (owner) {
        future->then.owned.end = end_owned;
        list_append(&owner->owned, &future->then.owned.link);
    }
    if (future->state != FUTURE_PENDING)
        step_schedule(cx, future);
    return TA_LATER;
}

void tai_step_attach_internal(ta_ctx *cx, struct future *future, const ta_step *step, void *self,
                              uint64_t capture)
{
    future->then.captures.words[0] = capture;
    attach(cx, future, step, self, NULL);
}

static ALWAYS_INLINE void hold_context(struct future *future, struct call_context context)
{
    if (!context.shared)
        return;
    future->flags |= FUTURE_CONTEXT;
    future->then.context = call_context_retain(context);
}

static int log_failure(void *owner, ta_ctx *cx, const ta_error *error, const void *value,
                       const void *captures)
{
    (void)value;
    (void)captures;
    if (error)
        ta_log(cx, "the actor %s left a future unused, and it has failed: %s: %s",
               (const char *)owner, error->name, error->message);
    return TA_OK;
}

const ta_step tai_unused_step = INTERNAL_STEP("an unused future", log_failure);

void tai_step_drop_unused(ta_ctx *cx, struct owned *owned)
{
    struct future *future = container_of(owned, struct future, then.owned);
    bool is_call = future->state == FUTURE_PENDING && future->callee.handle &&
                   !(future->flags &
                     (FUTURE_HAS_PRODUCER | FUTURE_CANCELS | FUTURE_STREAM | FUTURE_FROM_STREAM));
    bool has_failed_unseen =
        future->state == FUTURE_FAILED && !(future->flags & (FUTURE_SEEN | FUTURE_FROM_STREAM));
    if (!turn_of(cx)->actor || (!is_call && !has_failed_unseen)) {
        tai_future_discard(cx, future);
        return;
    }
    /* The call runs on, even if the call that the turn served is canceled. */
    tai_future_stop_waiting(cx, future);
    tai_step_attach_internal(cx, future, &tai_unused_step,
                             (void *)turn_of(cx)->actor->behavior->name, 0);
    hold_context(future, turn_of(cx)->context);
    tai_background_add(cx, future);
}

/* Finds a promise among the captures. The promise of the turn's own call is preferred. */
static struct promise *captured_promise(ta_ctx *cx, const ta_type *type, const char *captures)
{
    struct promise *first = NULL;
    for (size_t i = 0; (type->flags & TA_FLAG_PROMISES) && i < type->count; i++) {
        if (type->fields[i].type->kind != TA_KIND_PROMISE)
            continue;
        ta_handle handle = load_le64(captures + type->fields[i].offset);
        struct promise *promise = promise_find(cx, handle);
        if (promise && (!first || handle == turn_of(cx)->call))
            first = promise;
    }
    return first;
}

struct served_call tai_step_served(ta_ctx *cx, ta_handle inherited, const ta_step *step,
                                   const void *captures)
{
    const struct promise *promise = inherited ? promise_find(cx, inherited) : NULL;
    if (!promise)
        promise = captured_promise(cx, step->captures, captures);
    if (!promise || promise->slot.handle == turn_of(cx)->call)
        return (struct served_call){promise ? turn_of(cx)->call : 0, turn_of(cx)->context};
    return (struct served_call){promise->slot.handle, promise->flags & PROMISE_CONTEXT
                                                          ? promise->context
                                                          : (struct call_context){0}};
}

static ALWAYS_INLINE bool fits_in_future(const ta_step *step)
{
    return step->captures_size <= sizeof(union cell) &&
           !(step->captures->flags & (TA_FLAG_DEEP | TA_FLAG_HANDLES));
}

/* This calls no function, so that ta_then need not save registers. */
static ALWAYS_INLINE void store_captures(struct future *future, const ta_step *step,
                                         const char *captures)
{
    if (step->captures_size == sizeof(uint64_t))
        future->then.captures.words[0] = load_le64(captures);
    else if (step->captures_size == sizeof(union cell))
        memcpy(&future->then.captures, captures, sizeof(union cell));
    else
        for (size_t i = 0; i < step->captures_size; i++)
            ((volatile char *)&future->then.captures)[i] = captures[i];
}

static NOINLINE int attach_with_copy(void *self, ta_ctx *cx, struct future *future,
                                     const ta_step *step, const void *captures)
{
    size_t limit = cx->options.limits.max_decoded_bytes;
    void *copy = turn_of(cx)->format_failed
                     ? NULL
                     : tai_keep(cx, step->captures, captures, limit, &cx->error);
    if (!copy) {
        tai_future_discard(cx, future);
        return turn_of(cx)->format_failed ? tai_turn_format_failure(cx)
                                          : tai_error_prefix(&cx->error, "%s", step->name);
    }
    future->then.captures.pointer = copy;
    future->flags |= FUTURE_KEEPS_CAPTURES;
    return attach(cx, future, step, self, turn_of(cx)->actor);
}

static ALWAYS_INLINE int attach_user_step(void *self, ta_ctx *cx, struct future *future,
                                          const ta_step *step, const void *captures)
{
    if (unlikely(!fits_in_future(step) || turn_of(cx)->format_failed))
        return attach_with_copy(self, cx, future, step, captures);
    store_captures(future, step, captures);
    return attach(cx, future, step, self, turn_of(cx)->actor);
}

/* The general case: the step may serve another call than its future's parent or the turn's. */
static NOINLINE int attach_serving(void *self, ta_ctx *cx, struct future *future,
                                   const ta_step *step, const void *captures)
{
    bool inherits = future->flags & FUTURE_INHERITS;
    struct served_call served =
        tai_step_served(cx, inherits ? future->parent.call : 0, step, captures);
    if (served.call) {
        future->parent.link.next = inherits ? future->parent.link.next : NULL;
        future->flags |= FUTURE_INHERITS;
        future->parent.call = served.call;
    }
    hold_context(future, served.context);
    int status = attach_user_step(self, cx, future, step, captures);
    struct promise *call = status == TA_LATER ? promise_find(cx, served.call) : NULL;
    if (call)
        tai_abandoned_note_step(cx, call, future);
    else if (status == TA_LATER)
        tai_background_add(cx, future);
    return status;
}

int ta_raw_then(void *self, ta_ctx *cx, ta_handle handle, const ta_step *step, const void *captures)
{
    cx = loop_of(cx);
    struct future *future = future_find_again(cx, handle);
    if (unlikely(!future || future->then.step))
        return tai_future_unclaimable(cx, handle);
    bool is_plain =
        future->flags & FUTURE_INHERITS
            ? future->parent.call == turn_of(cx)->call && list_is_linked(&future->parent.link)
            : !(step->captures->flags & TA_FLAG_PROMISES) && !turn_of(cx)->context.shared;
    if (!is_plain)
        return attach_serving(self, cx, future, step, captures);
    hold_context(future, turn_of(cx)->context);
    return attach_user_step(self, cx, future, step, captures);
}

void tai_step_conclude(ta_ctx *cx, const ta_step *step, const void *captures, const ta_error *given,
                       int status)
{
    static const ta_error unanswered_at_end = {
        TA_ENOREPLY, "tellask.no_reply",
        "a stream has ended, and the step that read it gave no answer"};
    ta_error error = status >= 0                      ? (ta_error){0}
                     : given && given->code == status ? *given
                                                      : tai_error_of_status(cx, status);
    bool answers = step->captures->flags & TA_FLAG_PROMISES;
    for (size_t i = 0; answers && i < step->captures->count; i++) {
        const ta_field *field = &step->captures->fields[i];
        if (field->type->kind != TA_KIND_PROMISE)
            continue;
        ta_handle handle = load_le64((const char *)captures + field->offset);
        struct promise *promise = promise_find(cx, handle);
        if (status < 0)
            tai_promise_end(cx, handle, &error);
        else if (promise && (promise->flags & PROMISE_SINK) && given && given->code != TA_END)
            tai_promise_end(cx, handle, given);
        else if (promise && !(promise->flags & PROMISE_SINK) && given && given->code == TA_END)
            tai_promise_end(cx, handle, &unanswered_at_end);
        else if (promise)
            tai_promise_conclude(cx, promise, status);
        else if (!loop_owns(cx, handle))
            tai_promise_end(cx, handle,
                            &(ta_error){TA_ENOREPLY, ta_error_name(TA_ENOREPLY),
                                        "a step neither replied nor returned TA_LATER"});
    }
    const struct actor *actor = turn_of(cx)->actor;
    if (unlikely(status < 0) && !answers && !(actor && (actor->pauses & PAUSE_CRASHED)))
        ta_log(cx, "the step %s failed: %s", step->name, error.message);
}

/* The step of a failed future gets a zeroed value. A large one needs room in the arena. */
static NOINLINE void run_failed(ta_ctx *cx, struct future *future)
{
    const ta_error *error = future->result.error;
    void *zero = future->type->size <= sizeof(union cell)
                     ? &future->result
                     : arena_alloc(&cx->arena, future->type->size);
    if (!zero) {
        step_schedule(cx, future);
        return;
    }
    tai_type_zero(future->type, zero);
    step_take_turn(cx, future, error, zero, false);
    future_release(cx, future);
}

void tai_step_run(ta_ctx *cx, struct task *task)
{
    struct future *future = container_of(task, struct future, task);
    if (actor_drops_steps(future->then.owner))
        return;
    if (unlikely(future->state == FUTURE_FAILED)) {
        run_failed(cx, future);
        return;
    }
    step_take_turn(cx, future, NULL, future_value(future), false);
    future_release(cx, future);
}

void tai_future_keep_arrived(ta_ctx *cx, struct future *future, size_t serial)
{
    if (future_needs_hold(future))
        future->hold = tai_arena_hold(&cx->arena, serial);
    if (future->then.step)
        step_schedule(cx, future);
    arena_sweep(&cx->arena);
}
