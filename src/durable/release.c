#include "durable/release.h"

#include "actor/stream/sink.h"
#include "durable/send_queue.h"

/* The item no longer counts against its sink's credit. */
static void unbook(ta_ctx *cx, const struct held *held)
{
    const struct promise *promise = held->kind == OUTPUT_PUSH ? promise_find(cx, held->to) : NULL;
    if (!promise)
        return;
    promise->sink->held -= held_cost(held);
    tai_loop_wake_all(cx, &promise->sink->waiting);
}

static void finish(ta_ctx *cx, struct gate *gate, size_t bytes_before, size_t count)
{
    count_held_bytes(cx, gate->outputs.bytes - bytes_before);
    gate->count = gate->settled = count;
    if (unlikely(!list_is_empty(&gate->waiting)))
        tai_loop_wake_all(cx, &gate->waiting);
}

void tai_release_send(ta_ctx *cx, struct durable *self, size_t count)
{
    struct gate *gate = &self->gate;
    size_t before = gate->outputs.bytes;
    for (size_t i = 0; i < count; i++) {
        const struct held *held = records_first(&gate->outputs);
        records_lend_first(&gate->outputs, &cx->arena);
        unbook(cx, held);
        if (unlikely(send_queue_exists(cx, held->to) || !tai_held_send(cx, held, NULL)))
            tai_send_queue_add(cx, held);
        output_remove_first(cx, &gate->outputs);
    }
    gate->sealed = 0;
    finish(cx, gate, before, gate->count - count);
}

/*
 * The kept outputs are at the front, so the others stay behind them as void ones. The call that has
 * crashed the actor is told of the crash, so that it is not tried again.
 */
void tai_release_drop(ta_ctx *cx, struct durable *self, size_t kept, const ta_error *why)
{
    struct gate *gate = &self->gate;
    const ta_error *crash = self->actor->extras->crash;
    size_t index = 0;
    each_message (message, &gate->outputs) {
        struct held *held = (struct held *)message;
        bool is_of_crash = crash && index >= gate->settled;
        if (index++ < kept)
            continue;
        unbook(cx, held);
        held->is_whole_run &= !is_of_crash;
        tai_held_drop(cx, held, is_of_crash ? crash : why);
        output_make_void(cx, held);
    }
    size_t before = gate->outputs.bytes;
    if (kept == 0)
        tai_records_clear(cx, &gate->outputs);
    gate->sealed = size_min(gate->sealed, kept);
    finish(cx, gate, before, kept == 0 ? 0 : gate->count);
}
