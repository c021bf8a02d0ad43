#include "rpc/native/control.h"

#include "rpc/native/write.h"
#include "rpc/output.h"

enum {
    /* An acknowledgement waits this long for other output to travel with. */
    ACK_DELAY_MS = 50,

    /* Once the peer has ended its output, only writing shows whether it still reads ours. */
    PROBE_MS = 1000,
};

static void sent_control(struct endpoint *endpoint, bool written)
{
    if (written)
        endpoint_flush_soon(endpoint);
    else
        tai_endpoint_fail(endpoint, &tai_out_of_memory);
}

static NOINLINE void send_settled(struct endpoint *endpoint)
{
    uint8_t body[8];
    int64_t settled = endpoint->owner->settled(endpoint->owner, endpoint);
    store_le64(body, (uint64_t)settled);
    if (settled > endpoint->retries.settled &&
        tai_native_put(endpoint, FRAME_SETTLED, 0, 0, body, sizeof body))
        endpoint->retries.settled = settled;
}

static void send_ack(struct endpoint *endpoint, unsigned flags)
{
    struct native *native = native_of(endpoint);
    if (!endpoint_can_write(endpoint))
        return;
    if (unlikely(*endpoint->retries.client_id))
        send_settled(endpoint);
    native->acks.reported = native->acks.received;
    native->acks.is_due = false;
    native->acks.is_urgent = false;
    bool is_steady = !endpoint->options.dials || loop_is_steady(endpoint->cx);
    if (!tai_native_put_ack(endpoint, flags, is_steady))
        tai_endpoint_fail(endpoint, &tai_out_of_memory);
}

void tai_native_acknowledge(struct endpoint *endpoint)
{
    if (native_of(endpoint)->acks.is_due)
        send_ack(endpoint, 0);
}

void tai_native_request_ack(struct endpoint *endpoint)
{
    if (native_of(endpoint)->acks.requested >= endpoint->out.last_tell_end)
        return;
    native_of(endpoint)->acks.requested = endpoint->out.last_tell_end;
    send_ack(endpoint, FRAME_WANTS_ACK);
    sent_control(endpoint, true);
}

void tai_native_send_heartbeat(struct endpoint *endpoint, bool is_probe)
{
    send_ack(endpoint, is_probe ? FRAME_WANTS_ACK : 0);
    sent_control(endpoint, true);
}

void tai_native_send_session(struct endpoint *endpoint, bool is_logged_in, struct span id)
{
    if (endpoint_can_write(endpoint))
        sent_control(endpoint,
                     tai_native_put(endpoint, FRAME_SESSION, 0, is_logged_in, id.bytes, id.size));
}

void tai_native_refuse_tells(struct endpoint *endpoint, uint32_t count, const ta_error *why)
{
    if (endpoint_can_write(endpoint))
        sent_control(endpoint, tai_native_put_error(endpoint, FRAME_REFUSAL, count - 1, why));
}

void tai_native_announce_leaving(struct endpoint *endpoint)
{
    if (native_of(endpoint)->is_leaving || !endpoint_can_write(endpoint))
        return;
    native_of(endpoint)->is_leaving = true;
    sent_control(endpoint, tai_native_put(endpoint, FRAME_LEAVING, 0, 1, "", 0));
}

static void on_ack_due(ta_ctx *cx, struct timer *timer)
{
    struct endpoint *endpoint = container_of(timer, struct native, acks.timer)->endpoint;
    bool probing = endpoint->input_ended && endpoint_unwritten(endpoint) == 0;
    if (native_of(endpoint)->acks.is_due || probing) {
        send_ack(endpoint, 0);
        sent_control(endpoint, true);
    }
    if (endpoint->input_ended)
        tai_timers_set(&cx->timers, timer, tai_loop_later(cx, PROBE_MS), on_ack_due);
}

static void ack_after(struct endpoint *endpoint, uint64_t milliseconds)
{
    ta_ctx *cx = endpoint->cx;
    tai_timers_set(&cx->timers, &native_of(endpoint)->acks.timer, tai_loop_later(cx, milliseconds),
                   on_ack_due);
}

void tai_native_input_ended(struct endpoint *endpoint)
{
    if (!endpoint->peer_has_closed && endpoint->state < ENDPOINT_CLOSING)
        tai_endpoint_set_cause(endpoint,
                               &(ta_error){TA_ELOST, "", "the peer went without a goodbye"});
    tai_native_acknowledge(endpoint);
    ack_after(endpoint, ACK_DELAY_MS);
}

/* Sends a frame whose body is one number. A cancel has no body. */
static void send_number(struct endpoint *endpoint, enum frame_kind kind, uint32_t subject,
                        uint32_t number)
{
    uint8_t body[4];
    store_le32(body, number);
    if (endpoint_can_write(endpoint) && !endpoint->input_ended)
        sent_control(endpoint, tai_native_put(endpoint, kind, 0, subject, body,
                                              kind == FRAME_CANCEL ? 0 : sizeof body));
}

void tai_native_signal(struct endpoint *endpoint, uint32_t id, size_t credit)
{
    send_number(endpoint, credit ? FRAME_MORE : FRAME_CANCEL, id,
                (uint32_t)size_min(credit, UINT32_MAX));
}

void tai_native_release(struct endpoint *endpoint, struct target *target, uint32_t count)
{
    send_number(endpoint, FRAME_RELEASE, target->number, count);
}

static NOINLINE void grant_now(struct endpoint *endpoint, struct credit *allowance,
                               uint32_t subject)
{
    if (!endpoint_can_write(endpoint) || endpoint->input_ended)
        return;
    uint32_t amount = (uint32_t)credit_take_grant(allowance, UINT32_MAX);
    send_number(endpoint, FRAME_CREDIT, subject, amount);
}

static ALWAYS_INLINE void grant(struct endpoint *endpoint, struct credit *allowance,
                                uint32_t subject, size_t window)
{
    if (unlikely(credit_grant_is_due(allowance, window)))
        grant_now(endpoint, allowance, subject);
}

void tai_native_grant(struct endpoint *endpoint, struct export *export)
{
    grant(endpoint, &export->allowance, export->number,
          endpoint->cx->options.limits.target_credit_bytes);
}

void tai_native_after_read(struct endpoint *endpoint)
{
    const ta_limits *limits = &endpoint->cx->options.limits;
    struct native *native = native_of(endpoint);
    grant(endpoint, &endpoint->published.allowance, 0, limits->target_credit_bytes);
    grant(endpoint, &native->allowance, WHOLE_CONNECTION, limits->channel_credit_bytes);

    /* If output is about to be flushed, the acknowledgement goes with it. */
    bool is_about_to_write =
        list_is_linked(&endpoint->out.flush.link) && endpoint_unwritten(endpoint) > 0;
    if (native->acks.is_urgent ||
        (native->acks.is_due &&
         native->acks.received - native->acks.reported >= native->acks.interval)) {
        send_ack(endpoint, 0);
        sent_control(endpoint, true);
    } else if (native->acks.is_due && !timer_is_set(&native->acks.timer) && !is_about_to_write) {
        ack_after(endpoint, ACK_DELAY_MS);
    }
}

void tai_native_say_goodbye(struct endpoint *endpoint, const ta_error *error)
{
    if (!endpoint_can_write(endpoint))
        return;
    send_ack(endpoint, 0);
    sent_control(endpoint, error ? tai_native_put_error(endpoint, FRAME_CLOSE, 0, error)
                                 : tai_native_put(endpoint, FRAME_CLOSE, 0, 0, "", 0));
}
