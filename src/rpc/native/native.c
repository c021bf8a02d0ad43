#include "rpc/native/native.h"

#include "rpc/input.h"
#include "rpc/native/backlog.h"
#include "rpc/native/read.h"
#include "rpc/native/write.h"

#include <tellask/heap.h>

enum { NATIVE_TIMERS = 2 };

/* The input of an interrupted connection is dropped unread: the peer will send it again. */
static void on_large_frame_ready(ta_ctx *cx, struct task *task)
{
    (void)cx;
    struct native *native = container_of(task, struct native, large_frame.resume);
    native->large_frame.is_active = false;
    if (!native->endpoint->is_suspended)
        tai_endpoint_received(native->endpoint, 0);
    endpoint_flush_soon(native->endpoint);
}

static bool open(struct endpoint *endpoint, void *state)
{
    struct native *native = state;
    const ta_limits *limits = &endpoint->cx->options.limits;
    if (!tai_timers_reserve(&endpoint->cx->timers, NATIVE_TIMERS))
        return false;
    native->endpoint = endpoint;
    native->methods.last = &tai_native_no_method;
    native->marks = endpoint_is_text(endpoint) ? 0 : FRAME_HAS_MARKS;
    native->allowance = credit_of(limits->channel_credit_bytes);
    native->large_frame.resume.run = on_large_frame_ready;

    endpoint->sent_shapes = native->marks ? &native->sent_shapes : NULL;
    endpoint->known_shapes = &native->known_shapes;
    endpoint->in.stall = &native->large_frame;
    endpoint->out.confirmed = endpoint->out.dialect_start = endpoint->out.queue.committed;
    endpoint->published.allowance = credit_of(limits->target_credit_bytes);
    return true;
}

static void close(struct endpoint *endpoint, void *state)
{
    struct native *native = state;
    struct timers *timers = &endpoint->cx->timers;
    tai_timers_clear(timers, &native->acks.timer);
    tai_timers_clear(timers, &native->heartbeat);
    tai_timers_unreserve(timers, NATIVE_TIMERS);
    list_remove(&native->large_frame.resume.link);
    for (size_t i = 0; i < buffer_count(&native->known_methods, struct known_method); i++)
        ta_free(buffer_items(&native->known_methods, struct known_method)[i].name);
    tai_buffer_free(&native->known_methods);
    tai_table_free(&native->methods.numbers);
    ta_free(native->methods.dynamic_name);
    tai_shapes_free(&native->sent_shapes, &native->known_shapes);
}

/* There is no `write_call`: only a plain dialect's `call` and the handshake use that. */
const struct dialect tai_native_dialect = {
    .has_acks = true,
    .has_credit = true,
    .delivers_items = true,
    .lists_references = true,

    .state_size = sizeof(struct native),
    .open = open,
    .close = close,

    .read = tai_native_read,
    .read_remains = tai_native_read_remains,
    .resume = tai_native_run_backlog,
    .after_read = tai_native_after_read,
    .input_ended = tai_native_input_ended,

    .has_room = tai_native_has_room,
    .call = tai_native_call,
    .signal = tai_native_signal,
    .release = tai_native_release,

    .reply = tai_native_reply,
    .write_reply = tai_native_write_reply,
    .write_error = tai_native_write_error,
    .write_item = tai_native_write_item,
    .write_shared_items = tai_native_write_shared_items,

    .before_flush = tai_native_acknowledge,
    .request_ack = tai_native_request_ack,
    .send_session = tai_native_send_session,
    .refuse_tells = tai_native_refuse_tells,
    .announce_leaving = tai_native_announce_leaving,
    .say_goodbye = tai_native_say_goodbye,
};
