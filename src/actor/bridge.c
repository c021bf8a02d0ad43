#include "actor/bridge.h"

#include "actor/promise.h"
#include "actor/stream.h"

#include <tellask/actor.h>
#include <tellask/heap.h>

/* A batch leaves at this size, so that the other loop can work on it while we make the next. */
#define BATCH_BYTES (16 * KIB)

/* A batch lies in the other core's cache. */
enum { PREFETCH_BYTES = 768 };

TA_STRUCT(failure, (int, code), (ta_str, name), (ta_str, message));

static struct bridge **bridges_of(const ta_ctx *cx, size_t *count)
{
    *count = buffer_count(&cx->post.bridges, struct bridge *);
    return buffer_items(&cx->post.bridges, struct bridge *);
}

/* The inbox is a stack, so the batch goes onto it last first. */
static void post(ta_ctx *cx, struct bridge *bridge)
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
    bridge->out = (struct mailbox){0};
    ta_ctx *other = cx->runtime->loops[bridge->to];
    struct segment *top = NULL;
    do
        oldest->next = top;
    while (!atomic_compare_exchange_weak(&other->door.inbox, &top, newest));
    cx->post.expects_mail |= other != cx;
    tai_runtime_notify(cx, other);
}

static void flush(ta_ctx *cx, struct task *task)
{
    post(cx, container_of(task, struct bridge, flush));
}

void tai_bridge_flush(ta_ctx *cx, unsigned loop)
{
    post(cx, tai_bridge_to(cx, loop));
}

static NOINLINE struct bridge *open_bridge(ta_ctx *cx, unsigned loop)
{
    struct buffer *bridges = &cx->post.bridges;
    if (!runtime_loop(cx->runtime, loop)) {
        loop_fail(cx, TA_ESTALE, "the handle is not of this runtime");
        return NULL;
    }
    struct bridge *bridge = NULL;
    while (buffer_count(bridges, struct bridge *) <= loop &&
           tai_buffer_append(bridges, (const void *)&bridge, sizeof(struct bridge *)))
        continue;
    if (buffer_count(bridges, struct bridge *) <= loop || !(bridge = ta_alloc(sizeof *bridge))) {
        tai_error_no_memory(&cx->error);
        return NULL;
    }
    *bridge = (struct bridge){.to = loop,
                              .flush.run = flush,
                              .credit = credit_of(cx->options.limits.target_credit_bytes)};
    bridge->received = bridge->credit;
    list_init(&bridge->waiting);
    return buffer_items(bridges, struct bridge *)[loop] = bridge;
}

struct bridge *tai_bridge_to(ta_ctx *cx, unsigned loop)
{
    size_t count;
    struct bridge **bridges = bridges_of(cx, &count);
    return likely(loop < count && bridges[loop]) ? bridges[loop] : open_bridge(cx, loop);
}

void *tai_bridge_put(ta_ctx *cx, struct bridge *bridge, size_t head_size, const ta_type *type,
                     const void *value)
{
    if (unlikely(!bridge))
        return NULL;
    if (unlikely(bridge->out.bytes >= BATCH_BYTES))
        post(cx, bridge);
    task_queue(&cx->flushes, &bridge->flush);
    const struct segment *last = bridge->out.last;
    if (last && last->written + PREFETCH_BYTES < last->capacity)
        prefetch_to_write(last + 1, last->written + PREFETCH_BYTES);
    return tai_mailbox_put(cx, &bridge->out, MAILBOX_BACK, head_size, type, value);
}

/* Gives the parcel's size, or an error. */
static ptrdiff_t send(ta_ctx *cx, struct parcel head, const ta_type *type, const void *value)
{
    struct parcel *parcel =
        tai_bridge_put(cx, tai_bridge_to(cx, handle_loop(head.target)), sizeof head, type, value);
    if (unlikely(!parcel))
        return cx->error.view.code;
    head.record = parcel->record;
    *parcel = head;
    return (ptrdiff_t)record_size(&head.record);
}

static COLD void report_loss(ta_ctx *cx, ta_handle target)
{
    ta_ctx *other = runtime_loop(cx->runtime, handle_loop(target));
    if (!other)
        return;
    atomic_store(&other->door.lost_mail, true);
    tai_runtime_notify(cx, other);
}

bool tai_bridge_errand(ta_ctx *cx, struct parcel errand)
{
    bool is_sent = send(cx, errand, ta_typeof(void), NULL) > 0;
    if (!is_sent)
        report_loss(cx, errand.target);
    return is_sent;
}

/* Receiving. */

static COLD void recover_from_loss(ta_ctx *cx)
{
    for (size_t i = 0; i < cx->futures.capacity; i++) {
        struct future *future = (struct future *)slots_at(&cx->futures, i);
        if (slot_is_used(&future->slot) && future->state == FUTURE_PENDING &&
            !(future->flags & FUTURE_HELPED) && future->callee.handle &&
            !loop_owns(cx, future->callee.handle))
            tai_future_abort(cx, future, &tai_out_of_memory);
    }
    size_t count;
    struct bridge **bridges = bridges_of(cx, &count);
    for (size_t i = 0; i < count; i++) {
        if (!bridges[i])
            continue;
        bridges[i]->credit = credit_of(cx->options.limits.target_credit_bytes);
        tai_bridge_lift_pauses(cx, bridges[i]);
        tai_loop_wake_all(cx, &bridges[i]->waiting);
    }
}

void tai_bridge_receive(ta_ctx *cx)
{
    bool has_lost = atomic_load_explicit(&cx->door.lost_mail, memory_order_relaxed) &&
                    atomic_exchange(&cx->door.lost_mail, false);
    struct mailbox arrived = {0};
    const struct segment *newest = atomic_load_explicit(&cx->door.inbox, memory_order_relaxed);
    for (size_t at = 0; newest && at < (size_t)3 * CACHE_LINE; at += CACHE_LINE)
        prefetch_to_write(newest, at);
    for (struct segment *segment = atomic_exchange(&cx->door.inbox, NULL), *next; segment;
         segment = next) {
        next = segment->next;
        segment->next = arrived.first;
        arrived.first = segment;
        cx->post.expects_mail |= segment->from != cx->number;
    }
    for (const struct parcel *parcel; (parcel = mailbox_first(&arrived));) {
        const struct segment *segment = arrived.first;
        size_t ahead = segment->read + PREFETCH_BYTES;
        if (ahead < segment->written)
            __builtin_prefetch((const char *)(segment + 1) + ahead);
        else if (segment->next && ahead - segment->written < segment->next->written)
            __builtin_prefetch((const char *)(segment->next + 1) + (ahead - segment->written));
        cx->post.from = segment->from;
        mailbox_offer_first(&arrived, &cx->arena);
        parcel->open(cx, parcel);
        mailbox_remove_first(cx, &arrived);
    }
    arena_sweep(&cx->arena);
    if (unlikely(has_lost))
        recover_from_loss(cx);
}

void tai_bridge_free_all(ta_ctx *cx)
{
    size_t count;
    struct bridge **bridges = bridges_of(cx, &count);
    for (size_t i = 0; i < count; i++) {
        if (!bridges[i])
            continue;
        tai_bridge_lift_pauses(cx, bridges[i]);
        list_remove(&bridges[i]->admit.link);
        tai_table_free(&bridges[i]->inlets);
        ta_free(bridges[i]);
    }
    tai_buffer_free(&cx->post.bridges);
    tai_table_free(&cx->post.pending.index);
}

/* Answers. */

static void on_answer(ta_ctx *cx, const struct parcel *parcel)
{
    struct future *future = future_pending(cx, parcel->target);
    if (future)
        tai_future_resolve(cx, future, parcel->table, parcel + 1);
    else if (handle_kind(parcel->target) == HANDLE_PROMISE)
        ta_raw_reply(cx, parcel->target, parcel->table, parcel + 1);
}

static void on_failure(ta_ctx *cx, const struct parcel *parcel)
{
    const failure *given = (const failure *)(parcel + 1);
    ta_error error = {given->code, given->name, given->message};
    tai_future_fail_handle(cx, parcel->target, &error);
    tai_promise_fail_anywhere(cx, parcel->target, &error);
}

int tai_bridge_fail(ta_ctx *cx, ta_handle target, const ta_error *error)
{
    failure value = {error->code, error->name, error->message};
    ptrdiff_t size =
        send(cx, (struct parcel){.open = on_failure, .target = target}, ta_typeof(failure), &value);
    if (size < 0)
        report_loss(cx, target);
    return size < 0 ? (int)size : TA_OK;
}

int tai_bridge_answer(ta_ctx *cx, ta_handle target, const ta_type *type, const void *value)
{
    ptrdiff_t size =
        send(cx, (struct parcel){.open = on_answer, .target = target, .table = type}, type, value);
    if (likely(size > 0))
        return TA_OK;
    tai_bridge_fail(cx, target, &cx->error.view);
    return (int)size;
}

/* Streams and cancels. */

static void on_item(ta_ctx *cx, const struct parcel *parcel)
{
    struct stream *stream = future_stream(future_pending(cx, parcel->target));
    if (stream)
        tai_stream_arrive(cx, stream, parcel + 1, record_size(&parcel->record));
}

ptrdiff_t tai_bridge_item(ta_ctx *cx, ta_handle future, const ta_type *type, const void *value)
{
    return send(cx, (struct parcel){.open = on_item, .target = future}, type, value);
}

static void on_publication(ta_ctx *cx, const struct parcel *parcel)
{
    struct publication *publication = (struct publication *)parcel->table;
    struct future *future = future_pending(cx, parcel->target);
    struct stream *stream = future_stream(future);
    if (stream && tai_stream_put_publication(cx, stream, publication) < 0)
        tai_future_abort(cx, future, &cx->error.view);
    publication_release(cx, publication);
}

ptrdiff_t tai_bridge_publication(ta_ctx *cx, ta_handle future, struct publication *publication)
{
    struct parcel head = {.open = on_publication, .target = future, .table = publication};
    ptrdiff_t size = send(cx, head, ta_typeof(void), NULL);
    if (unlikely(size < 0))
        return size;
    shared_retain(&publication->shared); /* the parcel has not left yet */
    return (ptrdiff_t)publication_cost(publication);
}

static void on_signal(ta_ctx *cx, const struct parcel *parcel)
{
    struct promise *promise =
        tai_pending_find(&cx->post.pending, load_le64((const void *)&parcel->table), 0);
    if (promise)
        tai_promise_signal(cx, promise->slot.handle, parcel->number);
}

void tai_bridge_signal(ta_ctx *cx, ta_handle callee, ta_handle future, size_t credit)
{
    struct parcel errand = {
        .open = on_signal, .target = callee, .table = table_key(future), .number = credit};
    if (!tai_bridge_errand(cx, errand))
        tai_future_fail_handle(cx, future, &tai_out_of_memory);
}
