#include "loop/bridge.h"

#include "loop/loop.h"

#include <tellask/actor.h>
#include <tellask/heap.h>

/* A batch is sent at this size, so that the other loop can work on it while the next is filled. */
#define BATCH_BYTES (16 * KIB)

/* The inbox is a stack, so the batch's segments are pushed in reverse order. */
static void send_batch(ta_ctx *cx, struct bridge *bridge)
{
    struct segment *oldest = bridge->out.first;
    struct segment *newest = NULL;
    for (struct segment *segment = oldest, *next; segment; segment = next) {
        next = segment->next;
        segment->next = newest;
        segment->from = cx->number;
        newest = segment;
    }
    if (!oldest)
        return;
    bridge->out = (struct record_queue){0};
    ta_ctx *other = cx->runtime->loops[bridge->to];
    struct segment *top = NULL;
    do
        oldest->next = top;
    while (!atomic_compare_exchange_weak(&other->inbox.newest, &top, newest));
    cx->polling.expects_messages |= other != cx;
    tai_runtime_notify(cx, other);
}

static void flush(ta_ctx *cx, struct task *task)
{
    send_batch(cx, container_of(task, struct bridge, flush));
}

void tai_bridge_flush(ta_ctx *cx, unsigned loop)
{
    send_batch(cx, tai_bridge_to(cx, loop));
}

static NOINLINE struct bridge *open_bridge(ta_ctx *cx, unsigned loop)
{
    struct buffer *bridges = &cx->bridges;
    if (!runtime_loop(cx->runtime, loop)) {
        loop_fail(cx, TA_ESTALE, "the handle is not of this runtime");
        return NULL;
    }
    struct bridge *bridge = NULL;
    while (bridge_count(bridges) <= loop &&
           tai_buffer_append(bridges, (const void *)&bridge, sizeof(struct bridge *)))
        continue;
    if (bridge_count(bridges) <= loop || !(bridge = tai_alloc_zeroed(cx->hooks->bridge_size))) {
        tai_error_no_memory(&cx->error);
        return NULL;
    }
    *bridge = (struct bridge){.to = loop, .flush.run = flush};
    cx->hooks->init_bridge(cx, bridge);
    return buffer_items(bridges, struct bridge *)[loop] = bridge;
}

struct bridge *tai_bridge_to(ta_ctx *cx, unsigned loop)
{
    struct bridge *bridge =
        loop < bridge_count(&cx->bridges) ? bridge_at(&cx->bridges, loop) : NULL;
    return likely(bridge) ? bridge : open_bridge(cx, loop);
}

void *tai_bridge_put(ta_ctx *cx, struct bridge *bridge, size_t head_size, const ta_type *type,
                     const void *value)
{
    if (unlikely(!bridge))
        return NULL;
    if (unlikely(bridge->out.bytes >= BATCH_BYTES))
        send_batch(cx, bridge);
    task_queue(&cx->flushes, &bridge->flush);
    const struct segment *last = bridge->out.last;
    if (last && last->written + PREFETCH_BYTES < last->capacity)
        prefetch_to_write(last + 1, last->written + PREFETCH_BYTES);
    return tai_records_put(cx, &bridge->out, RECORDS_BACK, head_size, type, value);
}

ptrdiff_t tai_bridge_send_value(ta_ctx *cx, struct loop_message head, const ta_type *type,
                                const void *value)
{
    struct loop_message *message =
        tai_bridge_put(cx, tai_bridge_to(cx, handle_loop(head.target)), sizeof head, type, value);
    if (unlikely(!message))
        return cx->error.view.code;
    head.record = message->record;
    *message = head;
    return (ptrdiff_t)record_size(&head.record);
}

void tai_bridge_report_loss(ta_ctx *cx, ta_handle target)
{
    ta_ctx *other = runtime_loop(cx->runtime, handle_loop(target));
    if (!other)
        return;
    atomic_store(&other->inbox.has_lost_message, true);
    tai_runtime_notify(cx, other);
}

bool tai_bridge_send(ta_ctx *cx, struct loop_message message)
{
    bool is_sent = tai_bridge_send_value(cx, message, ta_typeof(void), NULL) > 0;
    if (!is_sent)
        tai_bridge_report_loss(cx, message.target);
    return is_sent;
}

void tai_bridge_free_all(ta_ctx *cx)
{
    for (size_t i = 0; i < bridge_count(&cx->bridges); i++)
        ta_free(bridge_at(&cx->bridges, i));
    tai_buffer_free(&cx->bridges);
}
