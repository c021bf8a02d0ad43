/*
 * The public functions whose handle may be of several kinds: a future or a stream, or else a
 * promise, a sink or a topic. Each looks at the kind and calls the module for it.
 */
#include "actor/core/coroutine.h"
#include "actor/core/durable.h"
#include "actor/core/keep.h"
#include "actor/core/proxy.h"
#include "actor/future/forward.h"
#include "actor/stream/sink.h"
#include "actor/stream/stream.h"
#include "actor/stream/subscriber.h"

#include <tellask/actor.h>
#include <tellask/future.h>
#include <tellask/stream.h>
#include <tellask/value.h>

/* Writing and ending. */

static int push_checked(ta_ctx *cx, ta_handle handle, const ta_type *type, const void *value)
{
    if (turn_is_gated(cx) && !turn_of(cx)->format_failed)
        return turn_hold(cx, (struct output){OUTPUT_PUSH, handle, 0, type, value});
    if (handle_kind(handle) == HANDLE_TOPIC)
        return tai_topic_publish(cx, handle, type, value);
    struct proxy *proxy = topic_proxy_find(cx, handle);
    if (proxy)
        return turn_of(cx)->format_failed ? tai_turn_format_failure(cx)
                                          : proxy->ops->publish(proxy, type, value);
    tai_subscriber_catch_up(cx, handle);
    struct promise *promise = tai_sink_find(cx, handle);
    if (!promise)
        return cx->error.view.code;
    const ta_type *wanted = promise->sink->type;
    if (turn_of(cx)->format_failed)
        return tai_sink_push_failed(cx, promise, tai_turn_format_failure(cx));
    if (type->kind != wanted->kind || type->size != wanted->size)
        return tai_sink_push_failed(
            cx, promise,
            loop_fail(cx, TA_ETYPE, "it is of type %s, not %s", type->name, wanted->name));
    return tai_sink_push(cx, promise, value);
}

/* The value may point into the actor's state, which other calls can change during the wait. */
static COLD int push_when_ready(ta_ctx *cx, ta_handle handle, const ta_type *type,
                                const void *value, bool expands)
{
    void *kept = tai_keep(cx, type, value, SIZE_MAX, &cx->error);
    int status = kept ? TA_EFULL : cx->error.view.code;
    while (status == TA_EFULL &&
           (status = core_loop(cx)->await_hooks->await_room(cx, handle)) == TA_OK) {
        cx->copying.expands = expands;
        status = turn_end_sending(cx, push_checked(cx, handle, type, kept));
    }
    ta_drop(cx, kept);
    return status;
}

/* A topic may never be full, so an endless loop that publishes would never let its loop run. */
static bool must_yield(struct coroutine *coroutine)
{
    return (coroutine->flags & COROUTINE_ENDLESS) && ++coroutine->wait.streak >= MAX_STREAK;
}

static NOINLINE int push_generally(ta_ctx *cx, ta_handle handle, const ta_type *type,
                                   const void *value)
{
    turn_begin_sending(cx);
    bool expands = cx->copying.expands;
    struct coroutine *coroutine = coroutine_running(cx);
    int status = turn_end_sending(
        cx, coroutine && must_yield(coroutine) ? TA_EFULL : push_checked(cx, handle, type, value));
    return unlikely(status == TA_EFULL) && coroutine
               ? push_when_ready(cx, handle, type, value, expands)
               : status;
}

/* The fast path is an item for a peer that has granted credit. */
int ta_raw_push(ta_ctx *given, ta_handle handle, const ta_type *type, const void *value)
{
    ta_ctx *cx = take_options(given, OPTION_EXPANDS);
    struct promise *promise = promise_find_again(cx, handle);
    if (unlikely(!promise || (promise->flags & (PROMISE_SINK | PROMISE_CANCELED)) != PROMISE_SINK))
        return push_generally(cx, handle, type, value);
    struct stream_sink *sink = promise->sink;
    const struct caller *caller = caller_find_again(cx, promise->origin.caller);
    if (unlikely(!caller || (sink->is_subscribed | sink->collects) ||
                 !credit_is_available(&sink->credit) || turn_is_unusual(turn_of(cx)) ||
                 type->kind != sink->type->kind || type->size != sink->type->size))
        return push_generally(cx, handle, type, value);
    ptrdiff_t cost = caller->ops->item(caller->owner, promise->origin.token, sink->type, value);
    if (unlikely(cost < 0))
        return cost == TA_EFULL && coroutine_running(cx)
                   ? push_when_ready(cx, handle, type, value, false)
                   : tai_sink_push_failed(cx, promise, (int)cost);
    credit_spend(&sink->credit, (size_t)cost);
    return TA_OK;
}

int ta_raw_end(ta_ctx *cx, ta_handle handle)
{
    cx = loop_of(cx);
    if (turn_is_gated(cx))
        return turn_hold(cx, (struct output){.kind = OUTPUT_END, .to = handle});
    if (handle_kind(handle) == HANDLE_TOPIC)
        return tai_topic_end(cx, handle, NULL);
    struct proxy *proxy = topic_proxy_find(cx, handle);
    if (proxy) {
        proxy->ops->close(proxy);
        return TA_OK;
    }
    tai_subscriber_catch_up(cx, handle);
    struct promise *promise = tai_sink_find(cx, handle);
    return promise ? tai_sink_end(cx, promise) : cx->error.view.code;
}

int ta_raw_reject(ta_ctx *cx, ta_handle handle, const ta_error *error)
{
    cx = loop_of(cx);
    int code = error && error->code < 0 ? error->code : TA_EFAILED;
    ta_error whole = {code, error && error->name ? error->name : ta_error_name(code),
                      error && error->message ? error->message : ""};
    if (handle_kind(handle) == HANDLE_TOPIC && !turn_is_gated(cx))
        return tai_topic_end(cx, handle, &whole);
    int status = tai_promise_end(cx, handle, &whole);
    return status == TA_ESTALE ? tai_promise_stale(cx, 0) : status;
}

int ta_raw_fail(ta_ctx *cx, ta_handle handle, const char *name, const char *format, ...)
{
    cx = loop_of(cx);
    va_list arguments;
    va_start(arguments, format);
    ta_error error = tai_turn_error(cx, name, format, arguments);
    va_end(arguments);
    return ta_raw_reject(cx, handle, &error);
}

/* Canceling and forwarding. */

int ta_raw_cancel(ta_ctx *cx, ta_handle handle)
{
    cx = loop_of(cx);
    return handle_kind(handle) == HANDLE_STREAM ? tai_stream_cancel(cx, handle)
                                                : tai_future_cancel(cx, handle);
}

int ta_raw_forward(ta_ctx *cx, ta_handle handle, ta_handle from)
{
    cx = loop_of(cx);
    if (turn_is_gated(cx))
        return turn_hold(cx, (struct output){.kind = OUTPUT_FORWARD, .to = handle, .from = from});
    const struct promise *promise = promise_find(cx, handle);
    if (handle_kind(from) == HANDLE_STREAM || (promise && (promise->flags & PROMISE_SINK)))
        return tai_stream_forward(cx, handle, from);
    return tai_forward_checked(cx, handle, from);
}
