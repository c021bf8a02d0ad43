#include "durable/backlog.h"

#include "actor/undelivered.h"

#include <tellask/heap.h>

enum { OUTPUTS_IN_A_ROW = 256 };

struct backlog {
    struct task task;
    struct owned owned; /* by the loop */
    ta_handle to;
    struct record_queue outputs;
};

size_t tai_backlog_size(const ta_ctx *cx, ta_handle to)
{
    const struct backlog *backlog = table_get(&durable_loop(cx)->backlogs, to);
    return backlog ? backlog->outputs.bytes : 0;
}

/* Its commit has succeeded, so a tell that is dropped now is a loss. */
static void lose(ta_ctx *cx, const struct held *held, const ta_error *why)
{
    if (held->kind == OUTPUT_CALL && !held->message.promise)
        tai_undelivered_count(cx, held->message.method->name, why);
    tai_output_drop(cx, held, why);
}

static void remove_first(ta_ctx *cx, struct backlog *backlog)
{
    const struct held *held = records_first(&backlog->outputs);
    cx->memory.queued_calls -= held->kind == OUTPUT_CALL;
    cx->memory.loaded_bytes -= record_size(&held->message.record);
    output_remove_first(cx, &backlog->outputs);
}

static void end(ta_ctx *cx, struct owned *owned, const ta_error *why)
{
    struct backlog *backlog = container_of(owned, struct backlog, owned);
    for (; backlog->outputs.first; remove_first(cx, backlog))
        lose(cx, records_first(&backlog->outputs), why);
    tai_table_remove(&durable_loop(cx)->backlogs, backlog->to);
    list_remove(&backlog->owned.link);
    list_remove(&backlog->task.link);
    ta_free(backlog);
}

static void run(ta_ctx *cx, struct task *task)
{
    struct backlog *backlog = container_of(task, struct backlog, task);
    for (unsigned i = 0; backlog->outputs.first; i++) {
        if (i == OUTPUTS_IN_A_ROW) {
            task_queue(&cx->tasks, task);
            return;
        }
        if (!tai_output_send(cx, records_first(&backlog->outputs), task))
            return;
        remove_first(cx, backlog);
    }
    end(cx, &backlog->owned, &tai_out_of_memory);
}

static struct backlog *open_backlog(ta_ctx *cx, ta_handle to)
{
    struct backlog *backlog = table_get(&durable_loop(cx)->backlogs, to);
    if (backlog)
        return backlog;
    backlog = ta_alloc(sizeof *backlog);
    if (!backlog || !tai_table_set(&durable_loop(cx)->backlogs, to, (uintptr_t)backlog)) {
        ta_free(backlog);
        return NULL;
    }
    *backlog = (struct backlog){.task.run = run, .owned.end = end, .to = to};
    owned_give(cx, NULL, &backlog->owned);
    task_queue(&cx->tasks, &backlog->task);
    return backlog;
}

/* A subscription that waited would miss what is published meanwhile. */
static const ta_error *reason_not_to_wait(const ta_ctx *cx, const struct held *held)
{
    static const ta_error slow = {TA_ELIMIT, "tellask.limit",
                                  "the reader was too slow to be subscribed (limit target_credit_bytes)"};
    static const ta_error crowded = {TA_ELIMIT, "tellask.limit",
                                     "too many asks wait for their actor (limit max_unacked_bytes)"};
    if (held->kind == OUTPUT_SUBSCRIBE)
        return &slow;
    bool is_ask = held->kind == OUTPUT_CALL && held->message.promise;
    return is_ask && tai_backlog_size(cx, held->to) >= cx->options.limits.max_unacked_bytes ? &crowded : NULL;
}

void tai_backlog_add(ta_ctx *cx, const struct held *held)
{
    const ta_error *refusal = reason_not_to_wait(cx, held);
    struct backlog *backlog = refusal ? NULL : open_backlog(cx, held->to);
    struct held *copy = backlog ? tai_records_put(cx, &backlog->outputs, RECORDS_BACK, sizeof *copy,
                                                  held_type(held->type), held + 1)
                                : NULL;
    if (!copy) {
        lose(cx, held, refusal ? refusal : &tai_out_of_memory);
        return;
    }
    struct record record = copy->message.record;
    *copy = *held;
    copy->message.record = record;
    copy->is_whole_run = false;
    cx->memory.loaded_bytes += record_size(&record);
    if (held->kind == OUTPUT_CALL) {
        cx->memory.queued_calls++;
        call_context_retain(held->message.context);
        tai_reference_retain(cx, held->to);
    }
}
