#include "actor/stream/sink.h"

#include "actor/future/forward.h"
#include "actor/stream/stream.h"
#include "actor/stream/topic.h"
#include "loop/bridge.h"
#include "value/type.h"
#include "value/walk.h"

#include <tellask/heap.h>

static void wake_writers(ta_ctx *cx, struct task *task)
{
    struct stream_sink *sink = container_of(task, struct stream_sink, waking);
    if (credit_is_available(&sink->credit) && tai_loop_wake_some(cx, &sink->waiting))
        task_queue(&cx->tasks, task);
}

static bool open_sink(ta_ctx *cx, struct promise *promise, const ta_type *item)
{
    struct stream_sink *sink =
        stream_loop(cx)->spare_sink ? stream_loop(cx)->spare_sink : ta_alloc(sizeof *sink);
    if (!sink)
        return !tai_error_no_memory(&cx->error);
    stream_loop(cx)->spare_sink = NULL;
    *sink = (struct stream_sink){.waking.run = wake_writers};
    const struct caller *caller = caller_find(cx, promise->origin.caller);
    sink->type = promise->method == &tai_builtin_read && item ? item : promise->method->result;
    sink->collects = !item;
    sink->window = caller && item ? caller->window : cx->options.limits.target_credit_bytes;
    sink->credit = credit_of(sink->window);
    list_init(&sink->waiting);
    promise->sink = sink;
    promise->flags |= PROMISE_SINK;
    return true;
}

struct promise *tai_promise_open(ta_ctx *cx, const struct incoming_call *incoming)
{
    struct promise *promise =
        promise_new(cx, incoming->method, incoming->origin, incoming->deadline);
    if (unlikely(!promise)) {
        tai_error_no_memory(&cx->error);
        return NULL;
    }
    promise->flags |= PROMISE_NOT_STARTED;
    if (unlikely(incoming->method->kind == TA_METHOD_STREAM) &&
        !open_sink(cx, promise, incoming->item)) {
        promise_release(cx, promise);
        return NULL;
    }
    tai_promise_track(cx, promise);
    return promise;
}

static void free_collected(ta_ctx *cx, struct collected_items *collected)
{
    if (collected->bytes == 0 && !collected->copies.first)
        return;
    cx->memory.stream_bytes -= collected->bytes;
    tai_buffer_free(&collected->items);
    tai_records_clear(cx, &collected->copies);
}

void tai_sink_signal(ta_ctx *cx, struct promise *promise, size_t credit)
{
    struct stream_sink *sink = promise->sink;
    credit_add_up_to(&sink->credit, credit, sink->window);
    if (credit > 0)
        wake_writers(cx, &sink->waking);
    else
        tai_loop_wake_all(cx, &sink->waiting);
    if (sink->pusher)
        loop_schedule(cx, sink->pusher);
}

/* Charges the caller in whole KiB, so that most items need no call to it. */
static void count(ta_ctx *cx, const struct promise *promise, size_t *counted, size_t bytes)
{
    bytes -= bytes % KIB;
    const struct caller *caller =
        bytes != *counted ? caller_find(cx, promise->origin.caller) : NULL;
    if (caller)
        caller->ops->charge(caller->owner, *counted, bytes);
    *counted = bytes;
}

void tai_sink_count_forwarded(ta_ctx *cx, const struct stream *stream)
{
    const struct promise *promise = promise_find(cx, stream->sink);
    if (!promise || !(promise->flags & PROMISE_SINK))
        return;
    count(cx, promise, &promise->sink->forwarded, stream->items.bytes);
    promise->sink->shared = stream->shared_bytes;
}

void tai_sink_free(ta_ctx *cx, struct promise *promise)
{
    struct stream_sink *sink = promise->sink;
    count(cx, promise, &sink->collected_bytes, 0);
    count(cx, promise, &sink->forwarded, 0);
    tai_sink_signal(cx, promise, 0);
    list_remove(&sink->waking.link);
    list_remove(&sink->in_opener);
    free_collected(cx, &sink->collected);
    if (stream_loop(cx)->spare_sink)
        ta_free(sink);
    else
        stream_loop(cx)->spare_sink = sink;
}

struct promise *tai_sink_find(ta_ctx *cx, ta_handle handle)
{
    struct promise *promise = promise_find(cx, handle);
    if (promise && (promise->flags & PROMISE_SINK))
        return promise;
    if (promise)
        loop_fail(cx, TA_ETYPE, "that is for a sink, not a promise");
    else
        tai_promise_stale(cx, handle);
    return NULL;
}

int tai_sink_hand_over(ta_ctx *cx, ta_handle handle, const ta_type *type, struct task *pusher)
{
    struct promise *promise = tai_sink_find(cx, handle);
    if (!promise)
        return cx->error.view.code;
    if (promise->sink->pusher)
        return loop_fail(cx, TA_EINVAL, "the sink has been forwarded or subscribed already");
    if (!tai_type_equal(promise->sink->type, type))
        return loop_fail(cx, TA_ETYPE, "the sink takes the type %s, not %s",
                         promise->sink->type->name, type->name);
    tai_promise_disown(promise);
    promise->flags |= PROMISE_HANDED_OVER;
    promise->sink->pusher = pusher;
    loop_schedule(cx, pusher);
    return TA_LATER;
}

/* Items for a reader on another loop. */

static void on_item(ta_ctx *cx, const struct loop_message *message)
{
    struct stream *stream = future_stream(future_pending(cx, message->target));
    if (stream)
        tai_stream_arrive(cx, stream, message + 1, record_size(&message->record));
}

static ptrdiff_t send_item_to_loop(ta_ctx *cx, ta_handle future, const ta_type *type,
                                   const void *value)
{
    return tai_bridge_send_value(cx, (struct loop_message){.handle = on_item, .target = future},
                                 type, value);
}

static void on_publication(ta_ctx *cx, const struct loop_message *message)
{
    struct publication *publication = (struct publication *)message->pointer;
    struct future *future = future_pending(cx, message->target);
    struct stream *stream = future_stream(future);
    if (stream && tai_stream_put_publication(cx, stream, publication) < 0)
        tai_future_abort(cx, future, &cx->error.view);
    publication_release(cx, publication);
}

static ptrdiff_t send_publication_to_loop(ta_ctx *cx, ta_handle future,
                                          struct publication *publication)
{
    struct loop_message head = {.handle = on_publication, .target = future, .pointer = publication};
    ptrdiff_t size = tai_bridge_send_value(cx, head, ta_typeof(void), NULL);
    if (unlikely(size < 0))
        return size;
    shared_retain(&publication->shared); /* safe, since the batch has not been sent */
    return (ptrdiff_t)publication_cost(publication);
}

/* Pushing. */

static ptrdiff_t collect(ta_ctx *cx, const struct promise *promise, const void *value)
{
    struct stream_sink *sink = promise->sink;
    const ta_limits *limits = &cx->options.limits;
    struct collected_items *collected = &sink->collected;
    size_t size = sink->type->size;
    if (sink->type->flags & (TA_FLAG_DEEP | TA_FLAG_HANDLES)) {
        const struct record *copy =
            tai_records_put(cx, &collected->copies, RECORDS_BACK, sizeof *copy, sink->type, value);
        if (!copy)
            return cx->error.view.code;
        value = copy + 1;
        size = record_size(copy);
    }
    if (!tai_buffer_append(&collected->items, value, sink->type->size))
        return tai_error_no_memory(&cx->error);
    collected->bytes += size;
    cx->memory.stream_bytes += size;
    count(cx, promise, &sink->collected_bytes, collected->bytes);
    bool is_too_large = collected->bytes > limits->max_message_bytes;
    if (is_too_large || cx->memory.stream_bytes > limits->max_buffer_bytes)
        return loop_fail(cx, TA_ELIMIT,
                         "the stream is too long to be sent as one list (limit %s); read it as a "
                         "stream, in the native dialect",
                         is_too_large ? "max_message_bytes" : "max_buffer_bytes");
    return (ptrdiff_t)size;
}

static COLD int reader_has_gone(ta_ctx *cx, struct promise *promise)
{
    ta_error gone = error_of(TA_ECANCELED, "the stream's reader has gone");
    tai_promise_fail(cx, promise, &gone);
    return tai_loop_adopt_error(cx, &gone);
}

static bool is_unread(const struct promise *promise)
{
    return (promise->flags & PROMISE_CANCELED) || promise->origin.token == 0;
}

static ptrdiff_t send_item(ta_ctx *cx, const struct promise *promise, const void *value)
{
    struct origin origin = promise->origin;
    struct stream_sink *sink = promise->sink;
    const struct caller *caller = caller_find(cx, origin.caller);
    if (origin.caller && !caller)
        return TA_ECANCELED;
    if (sink->collects)
        return collect(cx, promise, value);
    if (caller)
        return caller->ops->item(caller->owner, origin.token, sink->type, value);
    if (!loop_owns(cx, origin.token))
        return send_item_to_loop(cx, origin.token, sink->type, value);
    struct stream *stream = future_stream(future_pending(cx, origin.token));
    return stream ? tai_stream_put(cx, stream, sink->type, value, 0) : TA_ECANCELED;
}

int tai_sink_push_failed(ta_ctx *cx, struct promise *promise, int status)
{
    if (status == TA_EFULL)
        return status;
    if (status == TA_ECANCELED)
        return reader_has_gone(cx, promise);
    tai_error_prefix(&cx->error, "%s.%s: an item", method_owner(promise->method),
                     promise->method->name);
    tai_promise_fail(cx, promise, &cx->error.view);
    return status;
}

static ALWAYS_INLINE ptrdiff_t send_publication(ta_ctx *cx, const struct promise *promise,
                                                struct publication *publication)
{
    struct origin origin = promise->origin;
    const struct caller *caller = caller_find_again(cx, origin.caller);
    if (likely(caller && !promise->sink->collects))
        return caller->ops->publication(caller->owner, origin.token, publication);
    if (caller && !caller->ops->can_take(caller->owner, publication))
        return 0;
    if (origin.caller || promise->sink->collects)
        return send_item(cx, promise, publication_value(publication));
    if (!loop_owns(cx, origin.token))
        return send_publication_to_loop(cx, origin.token, publication);
    struct stream *stream = future_stream(future_pending(cx, origin.token));
    return stream ? tai_stream_put_publication(cx, stream, publication) : TA_ECANCELED;
}

/* Sends the publication if it is not NULL, and otherwise the value. */
static ALWAYS_INLINE int push(ta_ctx *cx, struct promise *promise, const void *value,
                              struct publication *publication)
{
    struct stream_sink *sink = promise->sink;
    if (unlikely(is_unread(promise)))
        return reader_has_gone(cx, promise);
    if (unlikely(!credit_is_available(&sink->credit)))
        return loop_full(cx, "the reader is behind (limit target_credit_bytes); wait for ta_ready");
    ptrdiff_t cost =
        publication ? send_publication(cx, promise, publication) : send_item(cx, promise, value);
    if (unlikely(cost < 0))
        return tai_sink_push_failed(cx, promise, (int)cost);
    credit_spend(&sink->credit, (size_t)cost);
    return TA_OK;
}

int tai_sink_push(ta_ctx *cx, struct promise *promise, const void *value)
{
    return push(cx, promise, value, NULL);
}

int tai_sink_publish(ta_ctx *cx, struct promise *promise, struct publication *publication)
{
    assume(publication);
    return push(cx, promise, NULL, publication);
}

int tai_sink_publish_batch(ta_ctx *cx, struct promise *promise, struct topic_batch *batch)
{
    struct stream_sink *sink = promise->sink;
    const struct caller *caller = caller_find_again(cx, promise->origin.caller);
    if (!caller || sink->collects || !credit_is_available(&sink->credit) || is_unread(promise))
        return TA_OK;
    ptrdiff_t cost = caller->ops->batch(caller->owner, promise->origin.token, batch,
                                        (size_t)sink->credit.balance);
    if (unlikely(cost < 0))
        return tai_sink_push_failed(cx, promise, (int)cost);
    credit_spend(&sink->credit, (size_t)cost);
    return TA_OK;
}

/* A collecting sink needs no credit. It still makes its writer yield after each window. */
int tai_sink_readiness(ta_ctx *cx, ta_handle handle, struct task *task)
{
    struct promise *promise = tai_sink_find(cx, handle);
    if (!promise)
        return cx->error.view.code;
    if (is_unread(promise))
        return reader_has_gone(cx, promise);
    struct stream_sink *sink = promise->sink;
    if (unlikely(cx->memory.is_overfull))
        return wait_in(&cx->tasks, task);
    if (!credit_is_available(&sink->credit) && sink->collects) {
        sink->credit = credit_of(sink->window);
        return wait_in(&cx->tasks, task);
    }
    if (!credit_is_available(&sink->credit) || sink_is_overbooked(sink))
        return wait_in(&sink->waiting, task);
    const struct caller *caller = caller_find(cx, promise->origin.caller);
    return !caller || sink->collects || caller->ops->has_room(caller->owner, task) ? TA_OK
                                                                                   : TA_LATER;
}

/* Ending. */

int tai_sink_end(ta_ctx *cx, struct promise *promise)
{
    struct origin origin = promise->origin;
    struct stream_sink *sink = promise->sink;
    if (origin.token == 0)
        return reader_has_gone(cx, promise);

    /* The writer may have stopped because of the deadline, so the stream may be incomplete. */
    if (tai_promise_given_up(cx, promise)) {
        ta_error late = error_of(TA_EDEADLINE, "the stream's deadline has passed");
        tai_promise_fail(cx, promise, &late);
        return tai_loop_adopt_error(cx, &late);
    }

    struct collected_items collected = sink->collected;
    struct sequence all = {collected.items.bytes, collected.items.size / sink->type->size};
    ta_type list = list_type_of(sink->type);
    ta_method method = *promise->method;
    bool collects = sink->collects;
    method.result = collects ? &list : ta_typeof(void);
    sink->collected = (struct collected_items){0};
    promise_release(cx, promise);
    int status = tai_origin_reply(cx, origin, &method, collects ? &all : NULL);
    free_collected(cx, &collected);
    return status;
}
