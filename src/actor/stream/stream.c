#include "actor/stream/stream.h"

#include "actor/core/coroutine.h"
#include "actor/core/keep.h"
#include "actor/future/bind.h"
#include "actor/future/forward.h"
#include "actor/stream/sink.h"
#include "value/type.h"

#include <tellask/heap.h>
#include <tellask/value.h>

enum { ITEMS_IN_A_ROW = 256 };

static const ta_error ended = {TA_END, "tellask.end", "the stream has ended"};
static const ta_error canceled = {TA_ECANCELED, "tellask.canceled", "the stream was canceled"};

/* Items and credit. */

static void grant(ta_ctx *cx, struct stream *stream)
{
    struct future *future = future_pending(cx, stream->future);
    size_t credit = credit_take_grant(&stream->credit, SIZE_MAX);
    if (future && credit > 0)
        tai_future_signal(cx, future, credit);
}

void tai_stream_consume(ta_ctx *cx, struct stream *stream, size_t cost)
{
    credit_consume(&stream->credit, cost);
    if (credit_grant_is_due(&stream->credit, cx->options.limits.target_credit_bytes))
        grant(cx, stream);
    else if (!stream->items.first)
        task_queue(&cx->tasks, &stream->task);
}

static const void *item_value(const struct stream_item *item)
{
    return item->publication ? publication_value(item->publication) : item + 1;
}

static void drop_first(ta_ctx *cx, struct stream *stream)
{
    const struct stream_item *item = records_first(&stream->items);
    struct shared *shared = item->publication ? &item->publication->shared : NULL;
    if (shared && item->is_held)
        stream->shared_bytes -= shared->size;
    if (shared && (item->is_held ? shared_release_hold(cx, shared) : shared_release(shared)))
        tai_publication_free(cx, item->publication);
    cx->memory.stream_bytes -= record_size(&item->record);
    records_remove_first(cx, &stream->items);
}

static void drop_uncopied(ta_ctx *cx, struct stream *stream)
{
    if (!stream->uncopied)
        return;
    cx->memory.stream_bytes -= tai_adopted_size(stream->uncopied->memory);
    tai_adopted_release(stream->uncopied->memory);
    ta_free(stream->uncopied);
    stream->uncopied = NULL;
}

static int copy_next_items(ta_ctx *cx, struct stream *stream)
{
    struct stream_uncopied *uncopied = stream->uncopied;
    int status = TA_OK;
    for (size_t i = 0; i < ITEMS_IN_A_ROW && uncopied->count > 0 && status == TA_OK; i++) {
        status = tai_stream_put(cx, stream, stream->type, uncopied->next, 0) < 0
                     ? cx->error.view.code
                     : TA_OK;
        uncopied->next += stream->type->size;
        uncopied->count--;
    }
    if (status != TA_OK || uncopied->count == 0)
        drop_uncopied(cx, stream);
    return status;
}

static void set_outcome(ta_ctx *cx, struct stream *stream, const ta_error *outcome);

static void remove_first(ta_ctx *cx, struct stream *stream)
{
    size_t cost = ((const struct stream_item *)records_first(&stream->items))->cost;
    drop_first(cx, stream);
    if (unlikely(stream->uncopied) && !stream->items.first && copy_next_items(cx, stream) != TA_OK)
        set_outcome(cx, stream, tai_error_copy(&cx->error.view));
    tai_stream_consume(cx, stream, cost);
}

static void clear_items(ta_ctx *cx, struct stream *stream)
{
    drop_uncopied(cx, stream);
    while (stream->items.first)
        drop_first(cx, stream);
}

/* Returns NULL, with ta_last_error set, on failure. */
static struct stream_item *add_item(ta_ctx *cx, struct stream *stream, enum records_end end,
                                    const ta_type *type, const void *value)
{
    struct stream_item *item = tai_records_put(cx, &stream->items, end, sizeof *item, type, value);
    if (unlikely(!item))
        return NULL;
    *item = (struct stream_item){.record = item->record};
    cx->memory.stream_bytes += record_size(&item->record);
    return item;
}

static ptrdiff_t announce_item(ta_ctx *cx, struct stream *stream, struct stream_item *item,
                               size_t cost)
{
    item->cost = cost;
    if (stream->sink)
        tai_sink_count_forwarded(cx, stream);
    task_queue(&cx->tasks, &stream->task);
    return (ptrdiff_t)cost;
}

static bool wants_dynamic(const struct stream *stream, const ta_type *type)
{
    return unlikely(stream->type->kind == TA_KIND_ANY && type->kind != TA_KIND_ANY);
}

ptrdiff_t tai_stream_put(ta_ctx *cx, struct stream *stream, const ta_type *type, const void *value,
                         size_t cost)
{
    ta_value dynamic;
    if (wants_dynamic(stream, type)) {
        if (core_loop(cx)->converter->to_dynamic(cx, type, value, &dynamic) != TA_OK)
            return cx->error.view.code;
        value = &dynamic;
    }
    struct stream_item *item = add_item(cx, stream, RECORDS_BACK, stream->type, value);
    if (unlikely(!item))
        return cx->error.view.code;
    return announce_item(cx, stream, item, cost ? cost : record_size(&item->record));
}

ptrdiff_t tai_stream_put_publication(ta_ctx *cx, struct stream *stream,
                                     struct publication *publication)
{
    size_t cost = publication_cost(publication);
    if (wants_dynamic(stream, publication->type))
        return tai_stream_put(cx, stream, publication->type, publication_value(publication), cost);
    struct stream_item *item = add_item(cx, stream, RECORDS_BACK, ta_typeof(void), NULL);
    if (unlikely(!item))
        return cx->error.view.code;
    item->publication = publication;
    item->is_held = stream->sink != 0;
    if (item->is_held) {
        shared_hold(cx, &publication->shared);
        stream->shared_bytes += publication->shared.size;
    } else {
        shared_retain(&publication->shared);
    }
    return announce_item(cx, stream, item, cost);
}

int tai_stream_check_bytes(ta_ctx *cx)
{
    if (likely(cx->memory.stream_bytes <= cx->options.limits.max_buffer_bytes))
        return TA_OK;
    return loop_fail(cx, TA_ELIMIT,
                     "the items that wait in streams are over %s (limit max_buffer_bytes)",
                     tai_size_phrase(cx->options.limits.max_buffer_bytes).text);
}

static int put_each(ta_ctx *cx, struct stream *stream, const char *items, size_t count)
{
    const ta_type *type = stream->type;
    for (size_t i = 0; i < count; i++)
        if (tai_stream_put(cx, stream, type, items + i * type->size, 0) < 0 ||
            tai_stream_check_bytes(cx) != TA_OK)
            return cx->error.view.code;
    return TA_OK;
}

/* Items with references are all copied at once, because only a copy retains its references. */
int tai_stream_put_all(ta_ctx *cx, struct stream *stream, const void *items, size_t count)
{
    struct adopted *memory = cx->arena.adoption.memory;
    if (!memory || count <= ITEMS_IN_A_ROW || (stream->type->flags & TA_FLAG_HANDLES) ||
        !tai_adopted_contains(memory, items))
        return put_each(cx, stream, items, count);
    if (!(stream->uncopied = ta_alloc(sizeof *stream->uncopied)))
        return tai_error_no_memory(&cx->error);
    *stream->uncopied = (struct stream_uncopied){memory, items, count};
    tai_adopted_retain(memory);
    cx->memory.stream_bytes += tai_adopted_size(memory);
    int status = tai_stream_check_bytes(cx);
    if (status == TA_OK)
        return copy_next_items(cx, stream);
    drop_uncopied(cx, stream);
    return status;
}

void tai_stream_keep_deferred(ta_ctx *cx, struct stream *stream, const void *value, size_t cost)
{
    struct future *future = future_pending(cx, stream->future);
    if (tai_stream_put(cx, stream, stream->type, value, cost) < 0 && future)
        tai_future_abort(cx, future, &cx->error.view);
}

void tai_stream_arrive(ta_ctx *cx, struct stream *stream, const void *value, size_t cost)
{
    if (!stream_is_idle(cx, stream)) {
        tai_stream_keep_deferred(cx, stream, value, cost);
        return;
    }
    if (stream_run_step(cx, stream, value))
        tai_stream_consume(cx, stream, cost);
    else
        tai_stream_keep_deferred(cx, stream, value, cost);
    turn_end(cx);
}

/* Ending. */

/* For a step without captures, `captures` is the stream's own address. */
static void drop_captures(ta_ctx *cx, const struct stream *stream, const void *captures)
{
    if (captures != stream)
        ta_drop(cx, captures);
}

static void set_outcome(ta_ctx *cx, struct stream *stream, const ta_error *outcome)
{
    if (stream->outcome != &ended && stream->outcome != &canceled)
        tai_error_free((ta_error *)stream->outcome);
    stream->outcome = outcome;
    task_queue(&cx->tasks, &stream->task);
}

/* Cancels the call, the deferral and the timer that could still bring the stream anything. */
static void disconnect(ta_ctx *cx, struct stream *stream)
{
    ta_handle futures[] = {stream->future, stream->deferred_on};
    stream->future = 0;
    stream->deferred_on = 0;
    for (size_t i = 0; i < count_of(futures); i++)
        if (future_find(cx, futures[i]))
            tai_future_discard(cx, future_find(cx, futures[i]));
    if (timer_is_set(&stream->ticker.timer)) {
        tai_timers_clear(&cx->timers, &stream->ticker.timer);
        tai_timers_unreserve(&cx->timers, 1);
    }
    stream->is_canceled = true;
    set_outcome(cx, stream, &canceled);
}

static void free_stream(ta_ctx *cx, struct stream *stream, const ta_error *why)
{
    tai_future_fail_handle(cx, stream->next, why);
    tai_promise_fail_anywhere(cx, stream->sink, why);
    if (stream->step && stream->captures)
        tai_promise_drop_fields(cx, stream->step->captures, stream->captures, why);
    disconnect(cx, stream);
    clear_items(cx, stream);
    drop_captures(cx, stream, stream->captures);
    context_release(stream->served.context.shared);
    list_remove(&stream->owned.link);
    list_remove(&stream->in_opener);
    list_remove(&stream->task.link);
    slots_release(&stream_loop(cx)->streams, &stream->slot);
}

static void end_owned(ta_ctx *cx, struct owned *owned, const ta_error *why)
{
    free_stream(cx, container_of(owned, struct stream, owned), why);
}

struct stream *tai_owned_stream(struct owned *owned)
{
    return owned->end == end_owned ? container_of(owned, struct stream, owned) : NULL;
}

static int stale(ta_ctx *cx, ta_handle handle)
{
    if (handle == 0)
        return loop_fail(cx, TA_ESTALE, "the stream is empty: it was never set, or memory ran out");
    if (handle_kind(handle) == HANDLE_FUTURE && handle != FUTURE_OF_NO_MEMORY)
        return loop_fail(cx, TA_ESTALE, "the handle is that of a future, not of a stream");
    return loop_fail(cx, TA_ESTALE, "the stream has ended, was passed on, or is another loop's");
}

/* The stream's step may be running now, so a stream with a step is freed later, by its task. */
int tai_stream_cancel(ta_ctx *cx, ta_handle handle)
{
    struct stream *stream = stream_find(cx, handle);
    if (!stream)
        return stale(cx, handle);
    if (stream->step)
        disconnect(cx, stream);
    else
        free_stream(cx, stream, &canceled);
    return TA_OK;
}

void tai_stream_step_failed(ta_ctx *cx, struct stream *stream, int status)
{
    tai_step_conclude(cx, stream->step, stream->captures, NULL, status);
    drop_captures(cx, stream, stream->captures);
    stream->captures = NULL;
    disconnect(cx, stream);
}

/* The three kinds of reader. Each function returns false if it has freed the stream. */

static bool run_last_step(ta_ctx *cx, struct stream *stream)
{
    void *zero = arena_alloc(&cx->arena, stream->type->size);
    if (!zero) {
        task_queue(&cx->tasks, &stream->task);
        return true;
    }
    tai_type_zero(stream->type, zero);
    const ta_error *outcome = stream->outcome;
    void *captures = stream->captures;
    stream->captures = NULL;
    stream->outcome = &ended;
    turn_begin(cx, stream->owner, TURN_OTHER, "", stream->step->name);
    turn_of(cx)->call = stream->served.call;
    turn_of(cx)->context = stream->served.context;
    int status = stream->step->run(stream->self, cx, outcome, zero, captures);
    if (status != TA_LATER)
        tai_step_conclude(cx, stream->step, captures, outcome, status);
    turn_end(cx);
    drop_captures(cx, stream, captures);
    stream->outcome = outcome;
    free_stream(cx, stream, &canceled);
    return false;
}

/* A step may write through the pointers in its value, so it gets its own copy of a publication. */
static const void *value_for_step(ta_ctx *cx, const struct stream *stream,
                                  const struct stream_item *item)
{
    if (!item->publication || !(stream->type->flags & TA_FLAG_DEEP))
        return item_value(item);
    struct copy copy;
    copy_init(&copy, &cx->copying.plans, SIZE_MAX, false);
    return tai_copy_to_arena(stream->type, &cx->arena, item_value(item), &copy, &cx->error);
}

static void fail_with_last_error(ta_ctx *cx, struct stream *stream)
{
    disconnect(cx, stream);
    set_outcome(cx, stream, tai_error_copy(&cx->error.view));
    clear_items(cx, stream);
}

static bool feed_step(ta_ctx *cx, struct stream *stream)
{
    for (unsigned i = 0; !stream->deferred_on && !actor_drops_steps(stream->owner); i++) {
        const struct stream_item *item = stream->is_canceled ? NULL : records_first(&stream->items);
        if (!stream->captures) {
            free_stream(cx, stream, &canceled);
            return false;
        }
        if (!item)
            return !stream->outcome || run_last_step(cx, stream);
        if (i == ITEMS_IN_A_ROW || (i > 0 && cx->stopwatch.is_late)) {
            task_queue(&cx->tasks, &stream->task);
            break;
        }
        const void *value = value_for_step(cx, stream, item);
        if (unlikely(!value)) {
            fail_with_last_error(cx, stream);
            break;
        }
        bool is_taken = stream_run_step(cx, stream, value);
        turn_end(cx);
        if (is_taken)
            remove_first(cx, stream);
    }
    return true;
}

static bool feed_sink(ta_ctx *cx, struct stream *stream)
{
    struct promise *promise = promise_find(cx, stream->sink);
    int status = promise && !(promise->flags & PROMISE_CANCELED) ? TA_OK : TA_ECANCELED;
    for (const struct stream_item *item;
         status == TA_OK && (item = records_first(&stream->items));) {
        status = item->publication ? tai_sink_publish(cx, promise, item->publication)
                                   : tai_sink_push(cx, promise, item + 1);
        if (status == TA_OK)
            remove_first(cx, stream);
        else if (status == TA_EFULL)
            status = tai_sink_readiness(cx, stream->sink, &stream->task);
    }
    tai_sink_count_forwarded(cx, stream);
    if (status == TA_LATER || (status == TA_OK && !stream->outcome))
        return true;
    if (status == TA_OK && stream->outcome == &ended)
        tai_sink_end(cx, promise);
    else if (status == TA_OK)
        tai_forward_failure(cx, stream->sink, stream->outcome);
    free_stream(cx, stream, &canceled);
    return false;
}

static bool feed_next(ta_ctx *cx, struct stream *stream)
{
    struct future *future = future_pending(cx, stream->next);
    const struct stream_item *item = records_first(&stream->items);
    if (!future || (!item && !stream->outcome))
        return true;
    if (!item)
        tai_future_fail(cx, future, stream->outcome);
    else if (tai_future_resolve(cx, future, stream->type, item_value(item)) == TA_OK)
        remove_first(cx, stream);
    else
        return true;
    future->flags |= FUTURE_FROM_STREAM;
    future->callee.stream = stream->slot.handle;
    return true;
}

void tai_stream_release_next(ta_ctx *cx, struct future *future)
{
    struct stream *stream = stream_find(cx, future->callee.stream);
    bool is_unwanted = future->flags & FUTURE_CANCELS;
    if (!stream || stream->next != future->slot.handle ||
        is_unwanted == (future->state == FUTURE_FAILED))
        return;
    if (!is_unwanted) {
        if (!stream_has_reader(cx, stream))
            free_stream(cx, stream, &canceled);
        return;
    }
    if (!add_item(cx, stream, RECORDS_FRONT, stream->type, future_value(future)))
        fail_with_last_error(cx, stream);
}

static void run(ta_ctx *cx, struct task *task)
{
    struct stream *stream = container_of(task, struct stream, task);
    bool lives = (stream->step ? feed_step : stream->sink ? feed_sink : feed_next)(cx, stream);
    if (lives && !stream->items.first)
        grant(cx, stream);
}

/* Opening. */

void tai_stream_give(ta_ctx *cx, struct stream *stream, struct actor *owner)
{
    stream->owner = owner;
    stream->opener = NULL;
    list_remove(&stream->in_opener);
    owned_give(cx, owner, &stream->owned);
}

struct stream *tai_stream_new(ta_ctx *cx, const ta_type *type)
{
    struct stream *stream = slots_take(&stream_loop(cx)->streams);
    if (!stream) {
        tai_error_no_memory(&cx->error);
        return NULL;
    }
    *stream = (struct stream){.slot = stream->slot,
                              .type = type,
                              .credit = credit_of(cx->options.limits.target_credit_bytes),
                              .owned.end = end_owned,
                              .task.run = run};
    tai_stream_give(cx, stream, turn_of(cx)->actor);
    if (unlikely(stream->opener = coroutine_running(cx)))
        list_append(&stream->opener->streams, &stream->in_opener);
    return stream;
}

static int on_end(void *self, ta_ctx *cx, const ta_error *error, const void *value,
                  const void *captures)
{
    (void)value;
    (void)captures;
    struct stream *stream = self;
    stream->future = 0;
    if (!stream->outcome)
        set_outcome(cx, stream, error ? tai_error_copy(error) : &ended);
    return TA_OK;
}

struct stream *tai_stream_open(ta_ctx *cx, const ta_type *type, bool inherits,
                               struct outgoing_call *outgoing)
{
    static const ta_step step = INTERNAL_STEP("a stream's end", on_end);
    struct future *future = future_open(cx, ta_typeof(void), inherits, &outgoing->deadline);
    struct stream *stream = future ? tai_stream_new(cx, type) : NULL;
    if (!stream) {
        if (future)
            tai_future_discard(cx, future);
        tai_error_no_memory(&cx->error);
        return NULL;
    }
    future->flags |= FUTURE_STREAM | FUTURE_CANCELS;
    tai_step_attach_internal(cx, future, &step, stream, 0);
    stream->future = future->slot.handle;
    outgoing->future = future;
    return stream;
}

ta_handle tai_stream_of_list(ta_ctx *cx, const ta_type *type, const void *items, size_t count)
{
    struct stream *stream = tai_stream_new(cx, type);
    if (stream && tai_stream_put_all(cx, stream, items, count) != TA_OK) {
        free_stream(cx, stream, &canceled);
        return 0;
    }
    if (!stream)
        return 0;
    stream->outcome = &ended;
    tai_stream_give(cx, stream, NULL);
    return stream->slot.handle;
}

ta_handle ta_raw_stream_open(ta_ctx *given, const ta_type *type, ta_handle *sink)
{
    ta_ctx *cx = take_options(given, FUTURE_OPTIONS);
    struct outgoing_call outgoing = {0};
    struct stream *stream = tai_stream_open(cx, type, false, &outgoing);
    struct incoming_call incoming = {.method = &tai_builtin_read, .item = type};
    incoming.origin.token = stream ? stream->future : 0;
    struct promise *promise = stream ? tai_promise_open(cx, &incoming) : NULL;
    *sink = promise ? promise->slot.handle : 0;
    if (!promise) {
        if (stream)
            free_stream(cx, stream, &canceled);
        return 0;
    }
    outgoing.future->callee.handle = promise->sink->handle = *sink;
    if (stream->opener)
        list_append(&stream->opener->sinks, &promise->sink->in_opener);
    tai_promise_keep_open(cx, promise, turn_of(cx)->actor, &(struct call_context){0});
    return stream->slot.handle;
}

/* Reading. */

struct stream *tai_stream_claim(ta_ctx *cx, ta_handle handle)
{
    struct stream *stream = stream_find(cx, handle);
    if (!stream)
        stale(cx, handle);
    else if (stream_has_reader(cx, stream))
        loop_fail(cx, TA_EINVAL, "the stream has a reader already");
    else
        return stream;
    return NULL;
}

ta_handle ta_raw_next(ta_ctx *given, ta_handle handle)
{
    ta_ctx *cx = loop_of(given);
    const struct stream *found = stream_find(cx, handle);
    struct future *future = tai_future_open(given, found ? found->type : ta_typeof(void), true);
    if (!future || future->state != FUTURE_PENDING)
        return future_handle(future);
    struct stream *stream = tai_stream_claim(cx, handle);
    if (!stream) {
        tai_future_fail(cx, future, &cx->error.view);
        return future->slot.handle;
    }
    if (unlikely(stream->opener) && stream->opener != coroutine_running(cx))
        tai_stream_give(cx, stream, stream->owner); /* its opener no longer ends it */
    stream->next = future->slot.handle;
    feed_next(cx, stream);
    return future->slot.handle;
}

int ta_raw_each(void *self, ta_ctx *cx, ta_handle handle, const ta_step *step, const void *captures)
{
    cx = loop_of(cx);
    struct stream *stream = tai_stream_claim(cx, handle);
    if (!stream)
        return cx->error.view.code;
    size_t limit = cx->options.limits.max_decoded_bytes;
    stream->captures = turn_of(cx)->format_failed ? NULL
                       : step->captures_size == 0
                           ? stream
                           : tai_keep(cx, step->captures, captures, limit, &cx->error);
    if (!stream->captures) {
        free_stream(cx, stream, &canceled);
        return turn_of(cx)->format_failed ? tai_turn_format_failure(cx)
                                          : tai_error_prefix(&cx->error, "%s", step->name);
    }
    stream->step = step;
    stream->self = self;
    struct served_call served =
        tai_step_served(cx, stream->ticker.period ? 0 : turn_of(cx)->call, step, captures);
    if (served.call || !stream->ticker.period)
        stream->served = (struct served_call){served.call, call_context_retain(served.context)};
    tai_stream_give(cx, stream, turn_of(cx)->actor);
    task_queue(&cx->tasks, &stream->task);
    return TA_LATER;
}

static int on_deferring_over(void *self, ta_ctx *cx, const ta_error *error, const void *value,
                             const void *captures)
{
    (void)value;
    (void)captures;
    struct stream *stream = self;
    stream->deferred_on = 0;
    task_queue(&cx->tasks, &stream->task);
    if (error) {
        disconnect(cx, stream);
        set_outcome(cx, stream, tai_error_copy(error));
    }
    return TA_OK;
}

int tai_stream_defer(ta_ctx *cx, ta_handle handle)
{
    static const ta_step step = INTERNAL_STEP("ta_defer", on_deferring_over);
    struct stream *stream = stream_find(cx, turn_of(cx)->stream);
    struct future *future = future_claim(cx, handle);
    if (!future)
        return cx->error.view.code;
    if (stream->deferred_on || stream->is_canceled) {
        tai_future_discard(cx, future);
        return stream->is_canceled ? TA_OK
                                   : loop_fail(cx, TA_EINVAL, "the item is deferred already");
    }
    tai_step_attach_internal(cx, future, &step, stream, 0);
    stream->deferred_on = handle;
    return TA_LATER;
}

int tai_stream_forward(ta_ctx *cx, ta_handle sink, ta_handle handle)
{
    struct stream *stream = tai_stream_claim(cx, handle);
    if (!stream)
        return cx->error.view.code;
    int status = tai_sink_hand_over(cx, sink, stream->type, &stream->task);
    if (status != TA_LATER) {
        free_stream(cx, stream, &canceled);
        return status;
    }
    stream->sink = sink;
    tai_stream_give(cx, stream, NULL);
    return TA_LATER;
}
