#include "actor/await/await.h"

#include "actor/await/coroutine.h"
#include "actor/await/time_limit.h"
#include "actor/core/keep.h"
#include "actor/future/promise.h"
#include "actor/future/step.h"
#include "fiber/fiber.h"
#include "value/type.h"

enum { MAX_IGNORED = 100000 };

/* Where the value of an await goes. */
struct await_place {
    void *value; /* or NULL */
    size_t size;
    const ta_type *type; /* of the future; NULL if the handle was bad */
};

/* Failing. */

static int zero(ta_ctx *cx, struct await_place to)
{
    if (to.value && to.type && to.type->size == to.size)
        tai_type_zero(to.type, to.value);
    else if (to.value)
        memset(to.value, 0, to.size);
    return cx->error.view.code;
}

/* The error is the loop's last error. */
static COLD int fail(ta_ctx *cx, struct coroutine *coroutine, struct await_place to)
{
    tai_coroutine_remember_error(cx, coroutine);
    return zero(cx, to);
}

/* Like fail, for an error after which the coroutine ought to return. */
static COLD int insist(ta_ctx *cx, struct coroutine *coroutine, struct await_place to)
{
    if (++coroutine->wait.ignored < MAX_IGNORED)
        return fail(cx, coroutine, to);
    ta_log(cx, "%s has ignored %d failed awaits in a row, and is abandoned: %s",
           coroutine->call.async->name, MAX_IGNORED, cx->error.view.message);
    coroutine->status = cx->error.view.code;
    coroutine->state = COROUTINE_ABANDONED;
    fiber_suspend(coroutine->fiber);
    __builtin_unreachable();
}

static ALWAYS_INLINE bool must_unwind(const struct coroutine *coroutine)
{
    return (coroutine->flags & COROUTINE_UNWINDING) || actor_drops_steps(coroutine->call.actor);
}

static COLD int explain_unwinding(ta_ctx *cx, const struct actor *actor)
{
    if (!actor)
        return loop_fail(cx, TA_ENOACTOR, "its loop has closed");
    if (actor->pauses & PAUSE_STOPPING)
        return tai_actor_stopped_error(cx, actor);
    return loop_fail(cx, TA_ENOACTOR, "the actor %s has %s", actor->behavior->name,
                     actor->extras && actor->extras->crash ? "crashed" : "been restarted");
}

/* Sets ta_last_error if the coroutine cannot wait. */
static int check(ta_ctx *cx, struct coroutine *coroutine)
{
    if (must_unwind(coroutine))
        return explain_unwinding(cx, coroutine->call.actor);
    if (coroutine->flags & (COROUTINE_LATE | COROUTINE_OVERDUE)) {
        coroutine->flags &= (uint16_t)~COROUTINE_LATE;
        return tai_time_limit_error(coroutine, &cx->error);
    }
    if (!(coroutine->flags & COROUTINE_OVERWEIGHT))
        return TA_OK;
    return loop_fail(cx, TA_ELIMIT,
                     "%s holds over %s of awaited values, formatted text or unused futures (limit "
                     "max_decoded_bytes); call ta_rewind in its loop",
                     coroutine->call.async->name,
                     tai_size_phrase(cx->options.limits.max_decoded_bytes).text);
}

int tai_await_check_start(ta_ctx *cx, struct coroutine *coroutine)
{
    const struct promise *promise = promise_find(cx, coroutine->call.promise);
    const ta_error *given_up = promise ? tai_promise_given_up(cx, promise) : NULL;
    return given_up ? tai_loop_adopt_error(cx, given_up) : check(cx, coroutine);
}

static COLD int refuse_undeclared(ta_ctx *cx, ta_handle handle, struct await_place to)
{
    const struct turn *turn = turn_of(cx);
    const struct future *future = future_find(cx, handle);
    const char *name = cx->stopwatch.name;
    to.type = future ? future->type : NULL;
    if (turn->kind == TURN_OUTSIDE)
        loop_fail(cx, TA_EINVAL, "ta_await is for handlers and activities; use ta_wait here");
    else if (turn->kind != TURN_HANDLER)
        loop_fail(cx, TA_EINVAL,
                  "ta_await: %s is a step or a callback, which cannot await; use ta_then, or "
                  "ta_launch an activity",
                  name ? name : "this");
    else if (cx->stopwatch.key == turn->actor->behavior->start)
        loop_fail(cx, TA_EINVAL,
                  "ta_await: the start function %s was not declared to await; write "
                  "TA_ASYNC_START for TA_ON_START",
                  name);
    else
        loop_fail(cx, TA_EINVAL,
                  "ta_await: the handler of %s was not declared to await; add a TA_ASYNC for it "
                  "to the TA_ACTOR of %s",
                  name, turn->actor->behavior->name);
    ta_log(cx, "%s", cx->error.view.message);
    return zero(cx, to);
}

/* Taking the outcome. */

static NOINLINE int take_generally(ta_ctx *cx, struct coroutine *coroutine, struct await_place to)
{
    const ta_error *error = coroutine->wait.error;
    const void *value = coroutine->wait.value;
    if (must_unwind(coroutine)) {
        explain_unwinding(cx, coroutine->call.actor);
        return fail(cx, coroutine, to);
    }
    if (error) {
        tai_loop_adopt_error(cx, error);
        return fail(cx, coroutine, to);
    }
    coroutine->wait.ignored = 0;
    if (!to.value)
        return TA_OK;
    assume(value);
    if (to.size != to.type->size) {
        loop_fail(cx, TA_ETYPE, "ta_await: the future is of another type, %s", to.type->name);
        return fail(cx, coroutine, to);
    }
    if (to.type->flags & (TA_FLAG_DEEP | TA_FLAG_HANDLES)) {
        void *kept = tai_keep(cx, to.type, value, SIZE_MAX, &cx->error);
        if (!kept)
            return fail(cx, coroutine, to);
        if (!tai_coroutine_add_block(cx, coroutine, kept)) {
            tai_error_no_memory(&cx->error);
            return fail(cx, coroutine, to);
        }
        value = kept;
    }
    memcpy(to.value, value, to.size);
    return TA_OK;
}

static ALWAYS_INLINE int take(ta_ctx *cx, struct coroutine *coroutine, struct await_place to)
{
    if (coroutine->wait.error || must_unwind(coroutine) || !to.value ||
        to.size != sizeof(uint64_t) || to.type->size != to.size ||
        (to.type->flags & (TA_FLAG_DEEP | TA_FLAG_HANDLES)))
        return take_generally(cx, coroutine, to);
    coroutine->wait.ignored = 0;
    memcpy(to.value, coroutine->wait.value, sizeof(uint64_t));
    return TA_OK;
}

static int take_at_once(ta_ctx *cx, struct coroutine *coroutine, struct future *future,
                        struct await_place to)
{
    bool has_failed = future->state == FUTURE_FAILED;
    coroutine->wait.error = has_failed ? future->result.error : NULL;
    coroutine->wait.value = has_failed ? NULL : future_value(future);
    int status = take_generally(cx, coroutine, to);
    future_release(cx, future);
    return status;
}

/* Waiting. */

static ALWAYS_INLINE void suspend(ta_ctx *cx, struct coroutine *coroutine, struct future *future)
{
    tai_step_attach_internal(cx, future, &tai_coroutine_step, coroutine, 0);
    coroutine->wait.future = future;
    coroutine->wait.streak = 0;
    coroutine->state = COROUTINE_WAITING;
    fiber_suspend(coroutine->fiber);
}

/*
 * The await may be among the arguments of a call whose options are already set. Other turns use the
 * same slots meanwhile.
 */
static NOINLINE void suspend_with_options(ta_ctx *cx, struct coroutine *coroutine,
                                          struct future *future)
{
    struct turn *turn = turn_of(cx);
    struct call_options *options = &core_loop(cx)->call_options;
    struct call_options saved = *options;
    bool format_failed = turn->format_failed;
    uint8_t set = turn->set_options;
    uint8_t lent = turn->lent_options;
    for (size_t i = 0; i < OPTION_SLOTS; i++)
        options->slots[i].metadata = (struct buffer){0};
    suspend(cx, coroutine, future);
    tai_call_options_free(options);
    *options = saved;
    turn->format_failed = format_failed;
    turn->set_options = set;
    turn->lent_options = lent;
}

static void on_timeout(ta_ctx *cx, struct timer *timer)
{
    struct future *future = container_of(timer, struct coroutine, wait.timer)->wait.future;
    if (future->state == FUTURE_PENDING)
        tai_future_abort(cx, future, &tai_deadline_passed);
}

static void suspend_within(ta_ctx *cx, struct coroutine *coroutine, struct future *future,
                           uint32_t timeout_ms)
{
    bool is_timed = timeout_ms > 0 && future->state == FUTURE_PENDING;
    if (is_timed && !tai_timers_reserve(&cx->timers, 1)) {
        tai_future_abort(cx, future, &tai_out_of_memory);
        is_timed = false;
    }
    if (is_timed)
        tai_timers_set(&cx->timers, &coroutine->wait.timer, tai_loop_later(cx, timeout_ms),
                       on_timeout);
    if (turn_is_unusual(turn_of(cx)))
        suspend_with_options(cx, coroutine, future);
    else
        suspend(cx, coroutine, future);
    if (!is_timed)
        return;
    tai_timers_clear(&cx->timers, &coroutine->wait.timer);
    tai_timers_unreserve(&cx->timers, 1);
}

/* Waits for a future that has ended. Such slices are long, so the stopwatch reads each of them. */
static void yield(ta_ctx *cx, struct coroutine *coroutine, struct future *future)
{
    suspend_within(cx, coroutine, future, 0);
    if (stopwatch_is_due(&cx->stopwatch, coroutine->call.async->name))
        tai_stopwatch_read(cx, "", coroutine->call.async->name);
}

/* A timer or a watch inherits nothing, but a cancel must still end the wait for it. */
static void share_cancel(ta_ctx *cx, struct future *future)
{
    struct promise *call = promise_find(cx, turn_of(cx)->call);
    if (!call || future->state != FUTURE_PENDING ||
        (future->flags & (FUTURE_INHERITS | FUTURE_DETACHED)))
        return;
    tai_future_add_child(future, call);
    if (call->flags & PROMISE_CANCELED)
        tai_future_cancel_children(cx, call);
}

static NOINLINE int await_generally(ta_ctx *given, ta_handle handle, struct await_place to)
{
    ta_ctx *cx = take_options(given, FUTURE_OPTIONS);
    struct coroutine *coroutine = turn_of(cx)->coroutine;
    unsigned options = turn_of(cx)->option_flags;
    uint32_t timeout_ms = options & OPTION_WITHIN ? core_loop(cx)->call_options.timeout_ms : 0;
    turn_of(cx)->option_flags = 0;
    struct future *future = future_claim(cx, handle);
    if (!future)
        return insist(cx, coroutine, to);
    to.type = future->type;

    /* The futures of earlier slices are finite in number, so awaiting them is no endless loop. */
    bool is_new = !(future->flags & FUTURE_OF_COROUTINE);
    if ((coroutine->flags & COROUTINE_CANNOT_WAIT) || must_unwind(coroutine)) {
        if (future->flags & FUTURE_FROM_STREAM)
            future->flags |= FUTURE_CANCELS; /* the stream keeps the item */
        tai_future_discard(cx, future);
        check(cx, coroutine);
        return (is_new ? insist : fail)(cx, coroutine, to);
    }
    if (!(options & OPTION_DETACHED))
        share_cancel(cx, future);
    int status;
    if (future->state == FUTURE_PENDING) {
        suspend_within(cx, coroutine, future, timeout_ms);
        status = take_generally(cx, coroutine, to);
    } else if ((coroutine->wait.streak += AWAIT_STREAK) < MAX_STREAK) {
        status = take_at_once(cx, coroutine, future, to);
    } else {
        yield(cx, coroutine, future);
        status = take_generally(cx, coroutine, to);
    }
    const struct promise *call =
        status == TA_ECANCELED ? promise_find(cx, turn_of(cx)->call) : NULL;
    return is_new && call && (call->flags & PROMISE_CANCELED) ? insist(cx, coroutine, to) : status;
}

/* Not inline even with link-time optimization: the switch knows only the registers of our build. */
NOINLINE int ta_raw_await(ta_ctx *given, ta_handle handle, void *value, size_t size)
{
    ta_ctx *cx = loop_of(given);
    struct await_place to = {value, size, NULL};
    struct coroutine *coroutine = coroutine_running(cx);
    if (unlikely(!coroutine))
        return refuse_undeclared(cx, handle, to);
    struct future *future = future_find_again(cx, handle);
    if (!future || future->then.step || future->state != FUTURE_PENDING ||
        turn_is_unusual(turn_of(cx)) ||
        (coroutine->flags & (COROUTINE_CANCELABLE | COROUTINE_CANNOT_WAIT)) ||
        actor_drops_steps(coroutine->call.actor))
        return await_generally(given, handle, to);
    to.type = future->type;
    suspend(cx, coroutine, future);
    return take(cx, coroutine, to);
}
