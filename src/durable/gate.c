#include "durable/gate.h"

#include "actor/core/proxy.h"
#include "actor/future/bind.h"
#include "actor/future/forward.h"
#include "actor/methods.h"
#include "actor/readiness.h"
#include "actor/send.h"
#include "actor/stream/sink.h"
#include "actor/stream/stream.h"
#include "actor/stream/topic.h"
#include "durable/send_queue.h"

#include <tellask/store.h>

/* Room. */

static size_t bytes_held(const struct durable *self)
{
    return self->gate.outputs.bytes + self->change_bytes;
}

static bool is_full(const ta_ctx *cx, const struct durable *self)
{
    return bytes_held(self) / 2 >= cx->options.limits.max_mailbox_bytes;
}

/* A handler that starts below this has as much room as a mailbox, before the gate is full. */
bool tai_gate_is_crowded(const ta_ctx *cx, const struct durable *self)
{
    return bytes_held(self) >= cx->options.limits.max_mailbox_bytes ||
           durable_loop(cx)->held_bytes > keyed_loop(cx)->max_loaded_bytes / 8;
}

int tai_gate_check_room(ta_ctx *cx, const struct durable *self)
{
    return is_full(cx, self) ? loop_full(cx, "too much output waits for the store (twice the limit "
                                             "max_mailbox_bytes); wait for ta_ready")
                             : TA_OK;
}

bool tai_gate_wait_if_full(ta_ctx *cx, struct task *task)
{
    struct durable *self = durable_running(cx);
    return is_full(cx, self) && wait_in(&self->gate.waiting, task);
}

/* Returns NULL, with ta_last_error set, on failure. */
static struct held *add(ta_ctx *cx, const struct output *output)
{
    struct durable *self = durable_running(cx);
    size_t before = self->gate.outputs.bytes;
    struct held *held =
        records_put(cx, &self->gate.outputs, RECORDS_BACK, sizeof *held, held_type(output->type),
                    output->type ? output->value : &(uint64_t){0});
    if (unlikely(!held))
        return NULL;
    *held = (struct held){.message.record = held->message.record,
                          .to = output->to,
                          .from = output->from,
                          .type = output->type,
                          .kind = (uint8_t)output->kind,
                          .is_whole_run = self->method && output->to == self->reply};
    if (held->is_whole_run && output->kind != OUTPUT_LOGIN)
        self->tracking.answer = held;
    self->has_sent |= output->kind == OUTPUT_PUSH || output->kind == OUTPUT_STORED;
    self->gate.count++;
    count_held_bytes(cx, self->gate.outputs.bytes - before);
    return held;
}

/* Answers, items and their like. */

/* As the end of a call does. What a call forwards stays its child, to be canceled with it. */
static void mark_ended(ta_ctx *cx, struct promise *promise, enum output_kind kind)
{
    if (unlikely(promise->flags & PROMISE_OCCUPIES))
        future_loop(cx)->hooks->actor_vacate(cx, promise);
    if (unlikely(promise->flags & PROMISE_CHILDREN) && kind != OUTPUT_FORWARD)
        tai_future_detach_children(cx, promise);
    if (unlikely(promise->flags & PROMISE_OWNED))
        tai_promise_disown(promise);
    promise->flags = (promise->flags & ~(unsigned)PROMISE_OCCUPIES) | PROMISE_HELD;
    if (turn_of(cx)->call == promise->slot.handle)
        turn_of(cx)->call = 0;
}

static int check_item(ta_ctx *cx, const struct output *output, const struct promise *promise)
{
    const struct topic *topic = topic_find(cx, output->to);
    const ta_type *wanted = promise ? promise->sink->type : topic ? topic->type : output->type;
    if (wanted->kind != output->type->kind || wanted->size != output->type->size)
        return loop_fail(cx, TA_ETYPE, "the item is of type %s, not %s", output->type->name,
                         wanted->name);
    int status = tai_readiness(cx, output->to, NULL);
    if (status < 0)
        return status;
    if (status == TA_LATER || send_queue_exists(cx, output->to))
        return loop_full(cx, "a reader is behind (limit target_credit_bytes); wait for ta_ready");
    return tai_gate_check_room(cx, durable_running(cx));
}

/* The turn would otherwise drop what it has not consumed. */
static int take_source(ta_ctx *cx, ta_handle from)
{
    bool is_stream = handle_kind(from) == HANDLE_STREAM;
    struct stream *stream = is_stream ? tai_stream_claim(cx, from) : NULL;
    struct future *future = is_stream ? NULL : future_claim(cx, from);
    if (stream)
        tai_stream_give(cx, stream, NULL);
    if (future) {
        list_remove(&future->then.owned.link);
        future->flags &= (uint16_t)~FUTURE_OF_COROUTINE;
    }
    return stream || future ? TA_OK : cx->error.view.code;
}

static int check(ta_ctx *cx, const struct output *output, const struct promise *promise)
{
    if (output->kind == OUTPUT_STORED)
        return TA_OK;
    ta_handle to = output->to;
    bool is_elsewhere = handle_kind(to) == HANDLE_PROMISE && !loop_owns(cx, to);
    bool is_topic = !promise && (topic_find(cx, to) || topic_proxy_find(cx, to));
    if (promise ? promise->flags & PROMISE_HELD : !is_elsewhere && !is_topic)
        return tai_promise_stale(cx, 0);
    bool needs_sink =
        output->kind == OUTPUT_SUBSCRIBE || (output->kind == OUTPUT_PUSH && !is_topic);
    if (needs_sink && !tai_sink_find(cx, to))
        return cx->error.view.code;
    if (output->kind == OUTPUT_PUSH)
        return check_item(cx, output, promise);
    return output->kind == OUTPUT_FORWARD ? take_source(cx, output->from) : TA_OK;
}

/* An output that cannot be copied fails its call, as one that cannot be sent does. */
static COLD int fail_to_hold(ta_ctx *cx, const struct output *output)
{
    int status = cx->error.view.code;
    tai_promise_fail_anywhere(cx, output->to, &cx->error.view);
    if (output->kind == OUTPUT_FORWARD)
        ta_raw_cancel(cx, output->from);
    return status;
}

int tai_gate_hold(ta_ctx *cx, const struct output *output)
{
    if (unlikely(output->kind == OUTPUT_LOGIN))
        return add(cx, output) ? TA_OK : cx->error.view.code;
    struct promise *promise = promise_find_again(cx, output->to);
    bool is_plain_reply =
        output->kind == OUTPUT_REPLY && promise && !(promise->flags & PROMISE_HELD);
    int status = likely(is_plain_reply) ? TA_OK : check(cx, output, promise);
    if (unlikely(status != TA_OK))
        return status;
    const struct held *held = add(cx, output);
    if (unlikely(!held))
        return fail_to_hold(cx, output);
    if (promise && output->kind == OUTPUT_PUSH)
        promise->sink->held += held_cost(held);
    else if (promise && output->kind == OUTPUT_SUBSCRIBE)
        promise->flags |= PROMISE_HANDED_OVER;
    else if (promise)
        mark_ended(cx, promise, output->kind);
    if (is_plain_reply && unlikely(promise->flags & PROMISE_CANCELED))
        return loop_fail(cx, TA_ECANCELED, "the caller no longer waits for an answer");
    return output->kind == OUTPUT_SUBSCRIBE || output->kind == OUTPUT_FORWARD ? TA_LATER : TA_OK;
}

void tai_gate_keep_call(ta_ctx *cx, struct durable *self)
{
    struct promise *promise = promise_find(cx, self->reply);
    if (promise && (promise->flags & PROMISE_HELD)) {
        tai_promise_disown(promise);
        tai_promise_keep_open(cx, promise, NULL, &turn_of(cx)->context);
    } else if (!self->reply && method_is_users(self->method)) {
        struct held *receipt = add(cx, &(struct output){.kind = OUTPUT_RECEIPT});
        if (receipt) {
            receipt->message.method = self->method;
            receipt->message.context = call_context_retain(turn_of(cx)->context);
        }
    }
}

ta_handle ta_raw_stored(ta_ctx *given)
{
    ta_ctx *cx = loop_of(given);
    struct future *future = tai_future_open(given, ta_typeof(void), false);
    if (future && future->state == FUTURE_PENDING &&
        (!durable_need_running(cx, "ta_stored") ||
         !add(cx, &(struct output){.kind = OUTPUT_STORED, .to = future->slot.handle})))
        tai_future_fail(cx, future, &cx->error.view);
    return future_handle(future);
}

/* Calls. */

/* An ask is never refused for lack of room here, since ta_retrying would send it past the gate. */
static int check_call(ta_ctx *cx, ta_handle to, const struct outgoing_call *outgoing)
{
    const ta_method *method = outgoing->method;
    if (method && future_stream(outgoing->future) && method->kind != TA_METHOD_STREAM)
        return tai_methods_not_a_stream(cx, method);
    int status = handle_is_keyed(to) ? TA_OK : tai_readiness(cx, to, NULL);
    if (status == TA_ESTALE || status == TA_ENOACTOR)
        return status;
    if (outgoing->future)
        return TA_OK;
    if (tai_send_queue_size(cx, to) >= cx->options.limits.target_credit_bytes)
        return loop_full(cx, "the actor is behind (limit target_credit_bytes); wait for ta_ready");
    return tai_gate_check_room(cx, durable_running(cx));
}

/* An ask gets a promise, as at a relay. So it can be canceled while it is held. */
int tai_gate_hold_call(ta_ctx *cx, ta_handle to, const struct outgoing_call *outgoing)
{
    int status = check_call(cx, to, outgoing);
    if (status != TA_OK)
        return status;
    struct named_call room;
    struct output output = {.kind = OUTPUT_CALL, .to = to};
    const ta_method *method = tai_send_method_of(outgoing, &room, &output.value);
    output.type = method->arguments;
    struct future *future = outgoing->future;
    const struct stream *stream = future_stream(future);
    struct incoming_call call = {.method = method,
                                 .origin.token = future ? future->slot.handle : 0,
                                 .deadline = outgoing->deadline.due,
                                 .item = stream ? stream->type : NULL};
    struct promise *promise = future ? tai_promise_open(cx, &call) : NULL;
    struct held *held = promise || !future ? add(cx, &output) : NULL;
    if (!held) {
        if (promise)
            promise_release(cx, promise);
        return tai_error_prefix(&cx->error, "%s.%s", method_owner(method), method->name);
    }
    if (promise) {
        promise->actor = 0;
        future->callee.handle = held->message.promise = promise->slot.handle;
    }
    durable_running(cx)->has_sent = true;
    held->message.method = method;
    held->message.context = call_context_retain(outgoing->context);
    tai_reference_retain(cx, to);
    return TA_OK;
}
