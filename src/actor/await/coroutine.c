#include "actor/await/coroutine.h"

#include "actor/await/admission.h"
#include "actor/await/await.h"
#include "actor/await/marks.h"
#include "actor/await/outcome.h"
#include "actor/await/time_limit.h"
#include "actor/core/durable.h"
#include "actor/core/keep.h"
#include "actor/serial.h"
#include "actor/stream/sink.h"
#include "actor/stream/stream.h"
#include "fiber/fiber.h"

#include <tellask/value.h>

_Static_assert(sizeof(struct coroutine) <= FIBER_DATA_BYTES, "the record fits on its stack");

/* Starting. */

/* A handler takes its arguments by value, so flat ones are on its stack before it can await. */
static bool needs_copy(const struct coroutine_call *call)
{
    return !call->method || (call->type->flags & (TA_FLAG_DEEP | TA_FLAG_HANDLES));
}

static ALWAYS_INLINE struct coroutine *
coroutine_new(ta_ctx *cx, struct tier *tier, const struct coroutine_call *call, unsigned flags)
{
    struct await_loop *state = await_loop(cx);
    void *kept = NULL;
    if (needs_copy(call) &&
        !(kept = tai_keep(cx, call->type, call->arguments, SIZE_MAX, &cx->error)))
        return NULL;
    struct fiber *fiber = fiber_take(state->stacks, &cx->error);
    if (unlikely(!fiber)) {
        ta_drop(cx, kept);
        return NULL;
    }
    struct coroutine *coroutine = fiber_data(fiber);
    coroutine->fiber = fiber;
    coroutine->cx = cx;
    coroutine->tier = tier;
    coroutine->weight = state->stack_weight + context_weight(turn_of(cx)->context.shared);
    coroutine->flags = (uint16_t)flags;
    coroutine->call = *call;
    coroutine->kept_arguments = kept;
    coroutine->context = call_context_retain(turn_of(cx)->context);
    list_init(&coroutine->futures);
    list_init(&coroutine->streams);
    list_init(&coroutine->sinks);
    coroutine->wait = (struct coroutine_wait){0};
    coroutine->memory = (struct coroutine_memory){0};
    if (kept) {
        coroutine->call.arguments = kept;
        coroutine->weight += tai_kept_size(kept);
    }
    tier->count++;
    tier->bytes += coroutine->weight;
    if (flags & COROUTINE_ENDLESS)
        state->endless++;
    else
        cx->memory.waiting_handlers++;
    return coroutine;
}

struct coroutine *tai_coroutine_new(ta_ctx *cx, struct tier *tier,
                                    const struct coroutine_call *call, unsigned flags)
{
    return coroutine_new(cx, tier, call, flags);
}

static bool occupies_its_actor(const struct coroutine *coroutine)
{
    const struct coroutine_call *call = &coroutine->call;
    return !(coroutine->flags & COROUTINE_ENDLESS) &&
           (actor_is_serial(call->actor) || call->method == call->actor->behavior->start);
}

static ALWAYS_INLINE void detach(ta_ctx *cx, struct coroutine *coroutine)
{
    struct actor *actor = coroutine->call.actor;
    coroutine->flags |= COROUTINE_DETACHED;
    coroutine->owned = (struct owned){.end = tai_coroutine_unwind};
    owned_give(cx, actor, &coroutine->owned);
    time_limit_start(cx, coroutine);
    struct promise *promise = promise_find(cx, coroutine->call.promise);
    if (promise) {
        promise->flags |= PROMISE_COROUTINE;
        promise->coroutine = coroutine;
    }
    if (unlikely(occupies_its_actor(coroutine))) {
        actor->extras->occupant = coroutine;
        tai_serial_pause(cx, actor, PAUSE_AWAITING);
    }
}

void tai_coroutine_detach(ta_ctx *cx, struct coroutine *coroutine)
{
    detach(cx, coroutine);
}

/* An activity may be canceled, or lose its actor, before its first slice. */
void tai_coroutine_main(struct fiber *fiber)
{
    struct coroutine *coroutine = fiber_data(fiber);
    const struct coroutine_call *call = &coroutine->call;
    int status = likely(call->method) ? TA_OK : tai_await_check_start(coroutine->cx, coroutine);
    if (likely(status == TA_OK))
        status = call->async->run(call->self, coroutine->cx, call->promise, call->arguments);
    coroutine->status = status;
    coroutine->state = COROUTINE_RETURNED;
}

/* Ending. */

/*
 * After an early return, the other end of each of these would otherwise wait for ever. The loop's
 * last error is the coroutine's again afterwards, for the outcome of its call.
 */
static NOINLINE void close_streams(ta_ctx *cx, struct coroutine *coroutine)
{
    ta_error outcome = tai_error_of_status(cx, coroutine->status);
    ta_error *failure = coroutine->status < 0 ? tai_error_copy(&outcome) : NULL;
    turn_drop_unused(cx);
    for (struct list *link; (link = list_take(&coroutine->sinks));) {
        const struct stream_sink *sink = container_of(link, struct stream_sink, in_opener);
        if (failure)
            tai_promise_end(cx, sink->handle, failure);
    }
    for (struct list *link; (link = list_take(&coroutine->streams));) {
        struct stream *stream = container_of(link, struct stream, in_opener);
        stream->opener = NULL;
        bool is_given_up = failure || (stream->next && coroutine->status != TA_LATER);
        if (is_given_up && !stream_has_reader(cx, stream))
            tai_stream_cancel(cx, stream->slot.handle);
    }
    if (failure)
        tai_loop_adopt_error(cx, failure);
    tai_error_free(failure);
}

static ALWAYS_INLINE void end_streams(ta_ctx *cx, struct coroutine *coroutine)
{
    if (unlikely(!list_is_empty(&coroutine->streams) || !list_is_empty(&coroutine->sinks)))
        close_streams(cx, coroutine);
}

/* The turn's cleanup still reads the context, so the turn takes it over. */
static ALWAYS_INLINE void give_up_context(ta_ctx *cx, struct context *context)
{
    if (turn_of(cx)->after_login)
        context_release(context);
    else
        turn_own_context(cx, context);
}

static ALWAYS_INLINE void free_coroutine(ta_ctx *cx, struct coroutine *coroutine)
{
    struct await_loop *state = await_loop(cx);
    if (coroutine->memory.blocks.bytes) {
        coroutine->memory.last_error = NULL;
        tai_coroutine_free_blocks(cx, coroutine, 0);
        tai_buffer_free(&coroutine->memory.blocks);
    }
    if (coroutine->kept_arguments)
        ta_drop(cx, coroutine->kept_arguments);
    give_up_context(cx, coroutine->context.shared);

    coroutine->tier->count--;
    tier_give_back(cx, coroutine->tier, coroutine->weight);
    if (coroutine->flags & COROUTINE_ENDLESS)
        state->endless--;
    else
        cx->memory.waiting_handlers--;
    if (unlikely(coroutine->state == COROUTINE_ABANDONED))
        tai_fiber_abandon(state->stacks, coroutine->fiber);
    else
        fiber_give(state->stacks, coroutine->fiber);
    if (unlikely(!timer_is_set(&state->trimming)))
        tai_await_trim_later(cx);
}

static ALWAYS_INLINE void end_detached(ta_ctx *cx, struct coroutine *coroutine)
{
    struct actor *actor = coroutine->call.actor;
    list_remove(&coroutine->owned.link);
    time_limit_stop(cx, coroutine);
    for (struct list *link; (link = list_take(&coroutine->futures));)
        list_append(&turn_of(cx)->unused, link);
    end_streams(cx, coroutine);
    outcome_report(cx, coroutine);
    if (actor && unlikely(actor->extras) && actor->extras->occupant == coroutine) {
        actor->extras->occupant = NULL;
        tai_serial_unpause(cx, actor, PAUSE_AWAITING);
    }
    free_coroutine(cx, coroutine);
}

/* Slices. */

/* The rest of a call sees the login that it has made. */
static COLD void keep_context(ta_ctx *cx, struct coroutine *coroutine)
{
    context_release(coroutine->context.shared);
    coroutine->context = call_context_retain(turn_of(cx)->context);
}

/* The turn must have the coroutine's actor and context. Returns true if the coroutine has ended. */
static ALWAYS_INLINE bool run_slice(ta_ctx *cx, struct coroutine *coroutine)
{
    struct turn *turn = turn_of(cx);
    int code_outside = cx->error.view.code;
    cx->error.view.code = TA_OK;
    turn->kind = TURN_COROUTINE;
    turn->coroutine = coroutine;
    turn->call = coroutine->flags & COROUTINE_CANCELABLE ? coroutine->call.promise : 0;
    coroutine->state = COROUTINE_RUNNING;
    fiber_resume(coroutine->fiber);
    turn->kind = TURN_OTHER;

    bool has_ended = coroutine->state != COROUTINE_WAITING;
    if (has_ended && unlikely(coroutine->status < 0))
        tai_outcome_recall_error(cx, coroutine);
    else if (likely(cx->error.view.code == TA_OK))
        cx->error.view.code = code_outside;
    else if (!has_ended)
        tai_coroutine_remember_error(cx, coroutine);
    if (has_ended)
        return true;
    if (!list_is_empty(&turn->unused))
        tai_marks_keep_futures(cx, coroutine);
    if (unlikely(turn->after_login))
        keep_context(cx, coroutine);
    return false;
}

static int resume(void *self, ta_ctx *cx, const ta_error *error, const void *value,
                  const void *captures)
{
    (void)captures;
    struct coroutine *coroutine = self;
    coroutine->wait.future = NULL;
    coroutine->wait.error = error;
    coroutine->wait.value = value;
    cx->stopwatch.name = coroutine->call.async->name;
    turn_set_actor(cx, coroutine->call.actor);
    if (unlikely(coroutine->flags & COROUTINE_EDITS))
        turn_note_change(cx, NULL, false);
    turn_of(cx)->context = coroutine->context;
    if (run_slice(cx, coroutine))
        end_detached(cx, coroutine);
    return TA_OK;
}

const ta_step tai_coroutine_step = INTERNAL_STEP("ta_await", resume);

/* The call that it awaited runs on, as that of a dropped step does. It may be a compensation. */
void tai_coroutine_unwind(ta_ctx *cx, struct owned *owned, const ta_error *why)
{
    (void)why;
    struct coroutine *coroutine = container_of(owned, struct coroutine, owned);
    coroutine->flags |= COROUTINE_UNWINDING;
    tai_future_discard(cx, coroutine->wait.future);
    turn_begin(cx, NULL, TURN_OTHER, "", tai_coroutine_step.name);
    resume(coroutine, cx, NULL, NULL, NULL);
    turn_end(cx);
}

/* The way in. */

static ALWAYS_INLINE unsigned flags_for(const ta_method *method, const ta_async *async)
{
    if (method->kind == TA_METHOD_STREAM)
        return COROUTINE_CANCELABLE | COROUTINE_ENDLESS;
    return (method->flags & TA_FLAG_IDEMPOTENT) || (async->flags & TA_FLAG_CANCELABLE)
               ? COROUTINE_CANCELABLE
               : 0;
}

int ta_raw_async(void *self, ta_ctx *cx, ta_handle reply, const void *arguments,
                 const ta_method *method, const ta_async *async)
{
    cx = loop_of(cx);
    struct actor *actor = turn_of(cx)->actor;
    if (unlikely(turn_of(cx)->kind != TURN_HANDLER))
        return loop_fail(cx, TA_EINVAL, "%s may await, so it cannot take a durable tell or timer",
                         async->name);
    if (unlikely(!await_is_open(cx)))
        return cx->error.view.code;
    if (unlikely(method == actor->behavior->start) && !tai_actor_extras(actor))
        return tai_error_no_memory(&cx->error);
    unsigned flags = flags_for(method, async);
    struct tier *tier = &await_loop(cx)->tiers[0];
    int status = TA_OK;
    if (unlikely((flags & COROUTINE_ENDLESS) || !tier_has_room(await_loop(cx), tier)))
        status = tai_admission_choose(cx, method, reply, &tier);
    if (unlikely(status != TA_OK))
        return status;

    struct coroutine_call call = {async, method, method->arguments, arguments, self, actor, reply};
    struct coroutine *coroutine = coroutine_new(cx, tier, &call, flags);
    if (unlikely(!coroutine))
        return tai_error_prefix(&cx->error, "%s.%s", method_owner(method), method->name);
    if (!run_slice(cx, coroutine)) {
        detach(cx, coroutine);
        return TA_LATER;
    }
    status = coroutine->status;
    end_streams(cx, coroutine);
    free_coroutine(cx, coroutine);
    return status;
}
