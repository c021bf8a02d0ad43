#include "actor/sink.h"

#include "actor/bridge.h"
#include "actor/memory.h"
#include "actor/relay.h"
#include "actor/send.h"
#include "actor/stream.h"
#include "actor/subscriber.h"
#include "value/type.h"
#include "value/walk.h"

#include <tellask/heap.h>

static void wake_writers(ta_ctx *cx, struct task *task)
{
    struct flow *flow = container_of(task, struct flow, waking);
    if (credit_is_available(&flow->credit) && tai_loop_wake_some(cx, &flow->waiting))
        task_queue(&cx->tasks, task);
}

bool tai_sink_open(ta_ctx *cx, struct promise *promise, const ta_type *item)
{
    struct flow *flow = cx->spare_flow ? cx->spare_flow : ta_alloc(sizeof *flow);
    if (!flow)
        return !tai_error_no_memory(&cx->error);
    cx->spare_flow = NULL;
    *flow = (struct flow){.waking.run = wake_writers};
    const struct caller *caller = slots_find(&cx->callers, promise->origin.caller);
    flow->type = promise->method == &tai_builtin_read && item ? item : promise->method->result;
    flow->gathers = !item;
    flow->window = caller && item ? caller->window : cx->options.limits.target_credit_bytes;
    flow->credit = credit_of(flow->window);
    list_init(&flow->waiting);
    promise->flow = flow;
    promise->flags |= PROMISE_FLOW;
    return true;
}

static void free_gathering(ta_ctx *cx, struct gathering *gathering)
{
    if (gathering->bytes == 0 && !gathering->copies.first)
        return;
    cx->stream_bytes -= gathering->bytes;
    tai_buffer_free(&gathering->items);
    tai_mailbox_clear(cx, &gathering->copies);
}

void tai_sink_signal(ta_ctx *cx, struct flow *flow, size_t credit)
{
    credit_add_up_to(&flow->credit, credit, flow->window);
    if (credit > 0)
        wake_writers(cx, &flow->waking);
    else
        tai_loop_wake_all(cx, &flow->waiting);
    if (flow->pusher)
        loop_schedule(cx, flow->pusher);
}

/* In whole KiB, so that most items need no counting. */
static void count(ta_ctx *cx, const struct promise *promise, size_t *counted, size_t bytes)
{
    bytes -= bytes % KIB;
    const struct caller *caller =
        bytes != *counted ? slots_find(&cx->callers, promise->origin.caller) : NULL;
    if (caller)
        caller->ops->bear(caller->owner, *counted, bytes);
    *counted = bytes;
}

void tai_sink_count_forwarded(ta_ctx *cx, const struct stream *stream)
{
    const struct promise *promise = slots_find(&cx->promises, stream->sink);
    if (!promise || !(promise->flags & PROMISE_FLOW))
        return;
    count(cx, promise, &promise->flow->forwarded, stream->items.bytes);
    promise->flow->shared = stream->shared_bytes;
}

void tai_sink_free(ta_ctx *cx, const struct promise *promise)
{
    struct flow *flow = promise->flow;
    count(cx, promise, &flow->gathered, 0);
    count(cx, promise, &flow->forwarded, 0);
    tai_sink_signal(cx, flow, 0);
    list_remove(&flow->waking.link);
    free_gathering(cx, &flow->gathering);
    if (cx->spare_flow)
        ta_free(flow);
    else
        cx->spare_flow = flow;
}

struct promise *tai_sink_find(ta_ctx *cx, ta_handle handle)
{
    struct promise *promise = slots_find(&cx->promises, handle);
    if (promise && (promise->flags & PROMISE_FLOW))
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
    if (promise->flow->pusher)
        return loop_fail(cx, TA_EINVAL, "the sink has been forwarded or subscribed already");
    if (!tai_type_equal(promise->flow->type, type))
        return loop_fail(cx, TA_ETYPE, "the sink takes the type %s, not %s",
                         promise->flow->type->name, type->name);
    tai_promise_disown(promise);
    promise->flow->pusher = pusher;
    loop_schedule(cx, pusher);
    return TA_LATER;
}

/* Pushing. */

static ptrdiff_t gather(ta_ctx *cx, const struct promise *promise, const void *value)
{
    struct flow *flow = promise->flow;
    const ta_limits *limits = &cx->options.limits;
    struct gathering *gathering = &flow->gathering;
    size_t size = flow->type->size;
    if (flow->type->flags & (TA_FLAG_DEEP | TA_FLAG_HANDLES)) {
        const struct record *copy =
            tai_mailbox_put(cx, &gathering->copies, MAILBOX_BACK, sizeof *copy, flow->type, value);
        if (!copy)
            return cx->error.view.code;
        value = copy + 1;
        size = record_size(copy);
    }
    if (!tai_buffer_append(&gathering->items, value, flow->type->size))
        return tai_error_no_memory(&cx->error);
    gathering->bytes += size;
    cx->stream_bytes += size;
    count(cx, promise, &flow->gathered, gathering->bytes);
    bool is_too_large = gathering->bytes > limits->max_message_bytes;
    if (is_too_large || cx->stream_bytes > limits->max_buffer_bytes)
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
    struct flow *flow = promise->flow;
    const struct caller *caller = slots_find(&cx->callers, origin.caller);
    if (origin.caller && !caller)
        return TA_ECANCELED;
    if (flow->gathers)
        return gather(cx, promise, value);
    if (caller)
        return caller->ops->item(caller->owner, origin.token, flow->type, value);
    if (!loop_owns(cx, origin.token))
        return tai_bridge_item(cx, origin.token, flow->type, value);
    struct stream *stream = future_stream(future_pending(cx, origin.token));
    return stream ? tai_stream_put(cx, stream, flow->type, value, 0) : TA_ECANCELED;
}

static COLD int push_failed(ta_ctx *cx, struct promise *promise, int status)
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
    const struct caller *caller = slots_find_again(&cx->callers, origin.caller);
    if (likely(caller && !promise->flow->gathers))
        return caller->ops->publication(caller->owner, origin.token, publication);
    if (caller && !caller->ops->can_take(caller->owner, publication))
        return 0;
    if (origin.caller || promise->flow->gathers)
        return send_item(cx, promise, publication_value(publication));
    if (!loop_owns(cx, origin.token))
        return tai_bridge_publication(cx, origin.token, publication);
    struct stream *stream = future_stream(future_pending(cx, origin.token));
    return stream ? tai_stream_put_publication(cx, stream, publication) : TA_ECANCELED;
}

/* It sends the publication, if there is one, and otherwise the value. */
static ALWAYS_INLINE int push(ta_ctx *cx, struct promise *promise, const void *value,
                              struct publication *publication)
{
    struct flow *flow = promise->flow;
    if (unlikely(is_unread(promise)))
        return reader_has_gone(cx, promise);
    if (unlikely(!credit_is_available(&flow->credit)))
        return loop_full(cx, "the reader is behind (limit target_credit_bytes); wait for ta_ready");
    ptrdiff_t cost =
        publication ? send_publication(cx, promise, publication) : send_item(cx, promise, value);
    if (unlikely(cost < 0))
        return push_failed(cx, promise, (int)cost);
    credit_spend(&flow->credit, (size_t)cost);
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

int tai_sink_publish_run(ta_ctx *cx, struct promise *promise, struct topic_run *run)
{
    struct flow *flow = promise->flow;
    const struct caller *caller = slots_find_again(&cx->callers, promise->origin.caller);
    if (!caller || flow->gathers || !credit_is_available(&flow->credit) || is_unread(promise))
        return TA_OK;
    ptrdiff_t cost =
        caller->ops->run(caller->owner, promise->origin.token, run, (size_t)flow->credit.balance);
    if (unlikely(cost < 0))
        return push_failed(cx, promise, (int)cost);
    credit_spend(&flow->credit, (size_t)cost);
    return TA_OK;
}

static int push_checked(ta_ctx *cx, ta_handle handle, const ta_type *type, const void *value)
{
    if (handle_kind(handle) == HANDLE_TOPIC)
        return tai_topic_publish(cx, handle, type, value);
    struct proxy *far = far_topic_find(cx, handle);
    if (far)
        return cx->turn.starved ? tai_loop_starved(cx) : far->ops->publish(far, type, value);
    tai_subscriber_update(cx, handle);
    struct promise *promise = tai_sink_find(cx, handle);
    if (!promise)
        return cx->error.view.code;
    const ta_type *wanted = promise->flow->type;
    if (cx->turn.starved)
        return push_failed(cx, promise, tai_loop_starved(cx));
    if (type->kind != wanted->kind || type->size != wanted->size)
        return push_failed(
            cx, promise,
            loop_fail(cx, TA_ETYPE, "it is of type %s, not %s", type->name, wanted->name));
    return tai_sink_push(cx, promise, value);
}

static NOINLINE int push_generally(ta_ctx *cx, ta_handle handle, const ta_type *type,
                                   const void *value)
{
    turn_begin_sending(&cx->turn);
    return turn_end_sending(&cx->turn, push_checked(cx, handle, type, value));
}

/* The usual one goes to a peer that has given credit. */
int ta_raw_push(ta_ctx *given, ta_handle handle, const ta_type *type, const void *value)
{
    ta_ctx *cx = take_options(given, MARK_EXPANDS);
    struct promise *promise = slots_find_again(&cx->promises, handle);
    if (unlikely(!promise || (promise->flags & (PROMISE_FLOW | PROMISE_CANCELED)) != PROMISE_FLOW))
        return push_generally(cx, handle, type, value);
    struct flow *flow = promise->flow;
    const struct caller *caller = slots_find_again(&cx->callers, promise->origin.caller);
    if (unlikely(!caller || (flow->is_subscribed | flow->gathers) ||
                 !credit_is_available(&flow->credit) || turn_is_unusual(&cx->turn) ||
                 type->kind != flow->type->kind || type->size != flow->type->size))
        return push_generally(cx, handle, type, value);
    ptrdiff_t cost = caller->ops->item(caller->owner, promise->origin.token, flow->type, value);
    if (unlikely(cost < 0))
        return push_failed(cx, promise, (int)cost);
    credit_spend(&flow->credit, (size_t)cost);
    return TA_OK;
}

/* Gathering needs no credit, but its writer should let others have a turn now and then. */
int tai_sink_readiness(ta_ctx *cx, ta_handle handle, struct task *task)
{
    struct promise *promise = tai_sink_find(cx, handle);
    if (!promise)
        return cx->error.view.code;
    if (is_unread(promise))
        return reader_has_gone(cx, promise);
    struct flow *flow = promise->flow;
    if (unlikely(cx->is_overfull))
        return wait_in(&cx->tasks, task);
    if (!credit_is_available(&flow->credit) && flow->gathers) {
        flow->credit = credit_of(flow->window);
        return wait_in(&cx->tasks, task);
    }
    if (!credit_is_available(&flow->credit))
        return wait_in(&flow->waiting, task);
    const struct caller *caller = slots_find(&cx->callers, promise->origin.caller);
    return !caller || flow->gathers || caller->ops->has_room(caller->owner, task) ? TA_OK
                                                                                  : TA_LATER;
}

/* Ending. */

int tai_sink_end(ta_ctx *cx, struct promise *promise)
{
    struct origin origin = promise->origin;
    struct flow *flow = promise->flow;
    if (origin.token == 0)
        return reader_has_gone(cx, promise);

    /* Its writer may have left off because of the deadline, so this is no sign that all was sent.
     */
    if (tai_promise_given_up(cx, promise)) {
        ta_error late = error_of(TA_EDEADLINE, "the stream's deadline has passed");
        tai_promise_fail(cx, promise, &late);
        return tai_loop_adopt_error(cx, &late);
    }

    struct gathering gathering = flow->gathering;
    struct sequence all = {gathering.items.bytes, gathering.items.size / flow->type->size};
    ta_type list = list_type_of(flow->type);
    ta_method method = *promise->method;
    bool gathers = flow->gathers;
    method.result = gathers ? &list : ta_typeof(void);
    flow->gathering = (struct gathering){0};
    promise_release(cx, promise);
    int status = tai_origin_reply(cx, origin, &method, gathers ? &all : NULL);
    free_gathering(cx, &gathering);
    return status;
}

int ta_raw_end(ta_ctx *cx, ta_handle handle)
{
    cx = loop_of(cx);
    if (handle_kind(handle) == HANDLE_TOPIC)
        return tai_topic_end(cx, handle, NULL);
    struct proxy *far = far_topic_find(cx, handle);
    if (far) {
        far->ops->close(far);
        return TA_OK;
    }
    tai_subscriber_update(cx, handle);
    struct promise *promise = tai_sink_find(cx, handle);
    return promise ? tai_sink_end(cx, promise) : cx->error.view.code;
}
