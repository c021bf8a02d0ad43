#include "durable/send_queue.h"

#include "actor/undelivered.h"

#include <tellask/heap.h>

enum { OUTPUTS_IN_A_ROW = 256 };

struct send_queue {
    struct task task;
    struct owned owned; /* by the loop */
    ta_handle to;
    struct record_queue outputs;
};

size_t tai_send_queue_size(const ta_ctx *cx, ta_handle to)
{
    const struct send_queue *queue = table_get(&durable_loop(cx)->send_queues, to);
    return queue ? queue->outputs.bytes : 0;
}

/* Its commit has succeeded, so a tell that is dropped now is a loss. */
static void lose(ta_ctx *cx, const struct held *held, const ta_error *why)
{
    if (held->kind == OUTPUT_CALL && !held->message.promise)
        tai_undelivered_count(cx, held->message.method->name, why);
    tai_held_drop(cx, held, why);
}

static void remove_first(ta_ctx *cx, struct send_queue *queue)
{
    const struct held *held = records_first(&queue->outputs);
    cx->memory.queued_calls -= held->kind == OUTPUT_CALL;
    cx->memory.loaded_bytes -= record_size(&held->message.record);
    output_remove_first(cx, &queue->outputs);
}

static void end(ta_ctx *cx, struct owned *owned, const ta_error *why)
{
    struct send_queue *queue = container_of(owned, struct send_queue, owned);
    for (; queue->outputs.first; remove_first(cx, queue))
        lose(cx, records_first(&queue->outputs), why);
    tai_table_remove(&durable_loop(cx)->send_queues, queue->to);
    list_remove(&queue->owned.link);
    list_remove(&queue->task.link);
    ta_free(queue);
}

static void run(ta_ctx *cx, struct task *task)
{
    struct send_queue *queue = container_of(task, struct send_queue, task);
    for (unsigned i = 0; queue->outputs.first; i++) {
        if (i == OUTPUTS_IN_A_ROW) {
            task_queue(&cx->tasks, task);
            return;
        }
        if (!tai_held_send(cx, records_first(&queue->outputs), task))
            return;
        remove_first(cx, queue);
    }
    end(cx, &queue->owned, &tai_out_of_memory);
}

static struct send_queue *open_queue(ta_ctx *cx, ta_handle to)
{
    struct send_queue *queue = table_get(&durable_loop(cx)->send_queues, to);
    if (queue)
        return queue;
    queue = ta_alloc(sizeof *queue);
    if (!queue || !tai_table_set(&durable_loop(cx)->send_queues, to, (uintptr_t)queue)) {
        ta_free(queue);
        return NULL;
    }
    *queue = (struct send_queue){.task.run = run, .owned.end = end, .to = to};
    owned_give(cx, NULL, &queue->owned);
    task_queue(&cx->tasks, &queue->task);
    return queue;
}

/* A subscription that waited would miss what is published meanwhile. */
static const ta_error *reason_not_to_wait(const ta_ctx *cx, const struct held *held)
{
    static const ta_error slow = {
        TA_ELIMIT, "tellask.limit",
        "the reader was too slow to be subscribed (limit target_credit_bytes)"};
    static const ta_error crowded = {
        TA_ELIMIT, "tellask.limit", "too many asks wait for their actor (limit max_unacked_bytes)"};
    if (held->kind == OUTPUT_SUBSCRIBE)
        return &slow;
    bool is_ask = held->kind == OUTPUT_CALL && held->message.promise;
    return is_ask && tai_send_queue_size(cx, held->to) >= cx->options.limits.max_unacked_bytes
               ? &crowded
               : NULL;
}

void tai_send_queue_add(ta_ctx *cx, const struct held *held)
{
    const ta_error *refusal = reason_not_to_wait(cx, held);
    struct send_queue *queue = refusal ? NULL : open_queue(cx, held->to);
    struct held *copy = queue ? tai_records_put(cx, &queue->outputs, RECORDS_BACK, sizeof *copy,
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
