/*
 * The native dialect: starting and ending it, and the credit and acknowledgements that we owe.
 */
#include "rpc/channel.h"

#include <tellask/heap.h>

enum {
    /* An acknowledgement waits this long for other output to travel with. */
    ACK_DELAY_MS = 50,

    /* Only writing shows whether a peer that has ended its output is still there to be answered. */
    PROBE_MS = 1000,
};

bool tai_native_start(struct channel *channel)
{
    const ta_limits *limits = &channel->cx->options.limits;
    if (!tai_timers_reserve(&channel->cx->timers))
        return false;
    tai_channel_set_dialect(channel, &tai_native_dialect);
    channel->native.marks = channel_is_text(channel) ? 0 : FRAME_HAS_MARKS;
    channel->native.base = channel->out.queue.committed;
    channel->native.confirmed = channel->native.base;
    channel->native.allowance = credit_of(limits->channel_credit_bytes);
    channel->export.allowance = credit_of(limits->target_credit_bytes);
    return true;
}

void tai_native_free(struct channel *channel)
{
    if (!channel_is_native(channel))
        return;
    struct native *native = &channel->native;
    tai_timers_clear(&channel->cx->timers, &native->ack_timer);
    tai_timers_unreserve(&channel->cx->timers);
    for (size_t i = 0; i < buffer_count(&native->known_methods, struct known_method); i++)
        ta_free(buffer_items(&native->known_methods, struct known_method)[i].name);
    tai_buffer_free(&native->known_methods);
    tai_table_free(&native->method_numbers);
    ta_free(native->loose_name);
    tai_shapes_free(&native->sent_shapes, &native->known_shapes);
}

static bool can_speak(const struct channel *channel)
{
    return channel->phase != PHASE_PARTING && !channel->output_lost;
}

/* The peer would wait for ever on a control frame that was left out. */
static void sent_control(struct channel *channel, bool written)
{
    if (written)
        task_queue(&channel->cx->flushes, &channel->out.flush);
    else
        tai_channel_doom(channel, &tai_out_of_memory);
}

static void send_ack(struct channel *channel, unsigned flags)
{
    struct native *native = &channel->native;
    if (!can_speak(channel))
        return;
    native->reported = native->received;
    native->owes_ack = false;
    native->ack_is_urgent = false;
    bool is_steady = !channel->options.dials || loop_is_steady(channel->cx);
    if (!tai_native_put_ack(channel, flags, is_steady))
        tai_channel_doom(channel, &tai_out_of_memory);
}

void tai_native_acknowledge(struct channel *channel)
{
    if (channel->native.owes_ack)
        send_ack(channel, 0);
}

void tai_native_prompt(struct channel *channel)
{
    if (channel->native.prompted >= channel->out.last_tell_end)
        return;
    channel->native.prompted = channel->out.last_tell_end;
    send_ack(channel, FRAME_WANTS_ACK);
    sent_control(channel, true);
}

void tai_native_beat(struct channel *channel, bool is_probe)
{
    send_ack(channel, is_probe ? FRAME_WANTS_ACK : 0);
    sent_control(channel, true);
}

void tai_native_send_session(struct channel *channel, bool is_logged_in, struct span id)
{
    if (can_speak(channel))
        sent_control(channel,
                     tai_native_put(channel, FRAME_SESSION, 0, is_logged_in, id.bytes, id.size));
}

void tai_native_refuse_tells(struct channel *channel, uint32_t count, const ta_error *why)
{
    if (can_speak(channel))
        sent_control(channel, tai_native_put_error(channel, FRAME_REFUSAL, count - 1, why));
}

void tai_native_take_leave(struct channel *channel)
{
    if (!channel_is_native(channel) || channel->native.is_leaving || !can_speak(channel))
        return;
    channel->native.is_leaving = true;
    sent_control(channel, tai_native_put(channel, FRAME_LEAVING, 0, 1, "", 0));
}

static void on_ack_due(ta_ctx *cx, struct timer *timer)
{
    struct channel *channel = container_of(timer, struct channel, native.ack_timer);
    bool probing = channel->input_ended && channel_unwritten(channel) == 0;
    if (channel->native.owes_ack || probing) {
        send_ack(channel, 0);
        sent_control(channel, true);
    }
    if (channel->input_ended)
        tai_timers_set(&cx->timers, timer, tai_loop_later(cx, PROBE_MS), on_ack_due);
}

static void ack_after(struct channel *channel, uint64_t milliseconds)
{
    ta_ctx *cx = channel->cx;
    tai_timers_set(&cx->timers, &channel->native.ack_timer, tai_loop_later(cx, milliseconds),
                   on_ack_due);
}

void tai_native_input_ended(struct channel *channel)
{
    tai_native_acknowledge(channel);
    ack_after(channel, ACK_DELAY_MS);
}

void tai_native_send_number(struct channel *channel, enum frame_kind kind, uint32_t subject,
                            uint32_t number)
{
    uint8_t body[4];
    store_le32(body, number);
    if (can_speak(channel) && !channel->input_ended)
        sent_control(channel, tai_native_put(channel, kind, 0, subject, body,
                                             kind == FRAME_CANCEL ? 0 : sizeof body));
}

static NOINLINE void grant_now(struct channel *channel, struct credit *allowance, uint32_t subject)
{
    if (!can_speak(channel) || channel->input_ended)
        return;
    uint32_t amount = (uint32_t)credit_take_grant(allowance, UINT32_MAX);
    tai_native_send_number(channel, FRAME_CREDIT, subject, amount);
}

static ALWAYS_INLINE void grant(struct channel *channel, struct credit *allowance, uint32_t subject,
                                size_t window)
{
    if (unlikely(credit_grant_is_due(allowance, window)))
        grant_now(channel, allowance, subject);
}

void tai_native_grant(struct channel *channel, struct export *export)
{
    grant(channel, &export->allowance, export->number,
          channel->cx->options.limits.target_credit_bytes);
}

void tai_native_settle_accounts(struct channel *channel)
{
    const ta_limits *limits = &channel->cx->options.limits;
    struct native *native = &channel->native;
    grant(channel, &channel->export.allowance, 0, limits->target_credit_bytes);
    grant(channel, &native->allowance, WHOLE_CHANNEL, limits->channel_credit_bytes);

    /* Then the acknowledgement goes with that output. */
    bool is_about_to_write =
        list_is_linked(&channel->out.flush.link) && channel_unwritten(channel) > 0;
    if (native->ack_is_urgent ||
        (native->owes_ack && native->received - native->reported >= native->ack_bytes)) {
        send_ack(channel, 0);
        sent_control(channel, true);
    } else if (native->owes_ack && !timer_is_set(&native->ack_timer) && !is_about_to_write) {
        ack_after(channel, ACK_DELAY_MS);
    }
}

void tai_native_part(struct channel *channel, const ta_error *error)
{
    if (!can_speak(channel))
        return;
    send_ack(channel, 0);
    sent_control(channel, error ? tai_native_put_error(channel, FRAME_CLOSE, 0, error)
                                : tai_native_put(channel, FRAME_CLOSE, 0, 0, "", 0));
}
