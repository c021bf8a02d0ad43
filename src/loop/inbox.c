#include "loop/inbox.h"

#include "loop/loop.h"

void tai_inbox_receive(ta_ctx *cx)
{
    bool has_lost = atomic_load_explicit(&cx->inbox.has_lost_message, memory_order_relaxed) &&
                    atomic_exchange(&cx->inbox.has_lost_message, false);
    struct record_queue arrived = {0};
    const struct segment *newest = atomic_load_explicit(&cx->inbox.newest, memory_order_relaxed);
    for (size_t at = 0; newest && at < (size_t)3 * CACHE_LINE; at += CACHE_LINE)
        prefetch_to_write(newest, at);
    for (struct segment *segment = atomic_exchange(&cx->inbox.newest, NULL), *next; segment;
         segment = next) {
        next = segment->next;
        segment->next = arrived.first;
        arrived.first = segment;
        cx->polling.expects_messages |= segment->from != cx->number;
    }
    for (const struct loop_message *message; (message = records_first(&arrived));) {
        const struct segment *segment = arrived.first;
        size_t ahead = segment->read + PREFETCH_BYTES;
        if (ahead < segment->written)
            __builtin_prefetch((const char *)(segment + 1) + ahead);
        else if (segment->next && ahead - segment->written < segment->next->written)
            __builtin_prefetch((const char *)(segment->next + 1) + (ahead - segment->written));
        cx->inbox.sender = segment->from;
        records_lend_first(&arrived, &cx->arena);
        message->handle(cx, message);
        records_remove_first(cx, &arrived);
    }
    arena_sweep(&cx->arena);
    if (unlikely(has_lost))
        cx->hooks->on_lost_message(cx);
}

void tai_inbox_mark_awake(ta_ctx *cx)
{
    if (atomic_load_explicit(&cx->inbox.is_asleep, memory_order_relaxed))
        atomic_store_explicit(&cx->inbox.is_asleep, false, memory_order_relaxed);
    if (!cx->polling.is_resting)
        return;
    cx->polling.is_resting = false;
    atomic_store(&cx->inbox.idle_state,
                 (atomic_load(&cx->inbox.idle_state) | (LOOP_ONE_REST - 1)) + 1);
}
