/*
 * Tells that never reach a handler: counting them, and telling the peer that sent them.
 */
#include "actor/bridge.h"
#include "actor/promise.h"

void tai_loop_undelivered(ta_ctx *cx, const char *method, const ta_error *why)
{
    atomic_fetch_add(&cx->runtime->undelivered, 1);
    if (cx->options.on_undelivered)
        cx->options.on_undelivered(cx->options.user, method, why);
}

uint64_t ta_undelivered(const ta_ctx *cx)
{
    return atomic_load(&loop_of(cx)->runtime->undelivered);
}

static void tell_caller(ta_ctx *cx, ta_handle handle, uint32_t count, const ta_error *why)
{
    const struct caller *caller = slots_find(&cx->callers, handle);
    if (caller)
        caller->ops->lose_tells(caller->owner, count, why);
}

static void on_lost(ta_ctx *cx, const struct parcel *parcel)
{
    ta_error *why = (ta_error *)parcel->table;
    tell_caller(cx, parcel->target, (uint32_t)parcel->number, why);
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
    if (!tai_bridge_errand(
            cx, (struct parcel){
                    .open = on_lost, .target = lost->caller, .table = why, .number = count}))
        tai_error_free(why);
}

/* A mailbox is dropped whole, so a run of one peer's tells makes one report. */
void tai_loop_lose_tell(ta_ctx *cx, struct call_context context, const char *method,
                        const ta_error *why)
{
    struct lost_tells *lost = &cx->lost_tells;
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
    tai_loop_undelivered(cx, method, why);
}
