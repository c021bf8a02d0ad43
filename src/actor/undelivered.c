#include "actor/undelivered.h"

#include "actor/future/caller.h"
#include "actor/state.h"
#include "loop/bridge.h"
#include "loop/guard.h"

void tai_undelivered_count(ta_ctx *cx, const char *method, const ta_error *why)
{
    atomic_fetch_add(&core_runtime(cx)->undelivered, 1);
    const ta_options *options = &cx->options;
    if (!options->on_undelivered)
        return;
    ta_thrown_ thrown;
    if (!guards())
        options->on_undelivered(options->user, method, why);
    else if (!guards()->undelivered(&thrown, options->on_undelivered, options->user, method, why))
        ta_log(cx, "on_undelivered threw an exception: %s", thrown.what);
}

uint64_t ta_undelivered(const ta_ctx *cx)
{
    return atomic_load(&core_runtime(loop_of(cx))->undelivered);
}

static void tell_caller(ta_ctx *cx, ta_handle handle, uint32_t count, const ta_error *why)
{
    const struct caller *caller = caller_find(cx, handle);
    if (caller)
        caller->ops->lose_tells(caller->owner, count, why);
}

static void on_lost(ta_ctx *cx, const struct loop_message *message)
{
    ta_error *why = (ta_error *)message->pointer;
    tell_caller(cx, message->target, (uint32_t)message->number, why);
    tai_error_free(why);
}

static void report(ta_ctx *cx, struct task *task)
{
    struct lost_tells *lost = container_of(task, struct lost_tells, report);
    uint32_t count = lost->count;
    lost->count = 0;
    if (loop_owns(cx, lost->caller)) {
        tell_caller(cx, lost->caller, count, &lost->why.view);
        return;
    }
    ta_error *why = tai_error_copy(&lost->why.view);
    if (!tai_bridge_send(
            cx, (struct loop_message){
                    .handle = on_lost, .target = lost->caller, .pointer = why, .number = count}))
        tai_error_free(why);
}

/* A mailbox is dropped as a whole, so consecutive tells of one peer make one report. */
void tai_undelivered_report(ta_ctx *cx, struct call_context context, const char *method,
                            const ta_error *why)
{
    struct lost_tells *lost = &actor_loop(cx)->lost_tells;
    ta_handle caller = context_caller(context);
    if (caller && lost->count > 0 && lost->caller != caller)
        report(cx, &lost->report);
    if (caller && lost->count++ == 0) {
        lost->caller = caller;
        lost->report.run = report;
        tai_error_set(&lost->why, why->code == TA_ESTALE ? TA_ENOACTOR : why->code, "%s",
                      why->message);
        task_queue(&cx->flushes, &lost->report);
    }
    tai_undelivered_count(cx, method, why);
}

void tai_undelivered_flush(ta_ctx *cx)
{
    struct lost_tells *lost = &actor_loop(cx)->lost_tells;
    if (lost->count == 0)
        return;
    list_remove(&lost->report.link);
    report(cx, &lost->report);
}
