/*
 * The ways in which a channel ends.
 */
#include "actor/future/future.h"
#include "rpc/dispatch.h"
#include "rpc/outgoing.h"
#include "rpc/owed.h"

#include <tellask/heap.h>

/* Closing a socket that has unread bytes can destroy our last words, so we read on for a while. */
enum { LINGER_MS = 250 };

void tai_channel_remember(struct channel *channel, const ta_error *error)
{
    if (!error || channel->cause)
        return;
    size_t size = strnlen(error->message, sizeof((struct error *)NULL)->text);
    channel->cause = ta_alloc(sizeof(ta_error) + size + 1);
    if (!channel->cause)
        return;
    char *message = memcpy(channel->cause + 1, error->message, size);
    message[size] = '\0';
    *channel->cause = (ta_error){error->code, ta_error_name(error->code), message};
}

void tai_channel_doom(struct channel *channel, const ta_error *error)
{
    tai_channel_remember(channel, error);
    channel->doomed = true;
    channel_review(channel);
}

static const char *reason(const struct channel *channel)
{
    return channel->cause ? channel->cause->message : "the channel has closed";
}

static void fail_asks(struct channel *channel)
{
    struct asks *asks = &channel->asks;
    if (asks->count > 0 && channel->owner->spare_asks)
        channel->owner->spare_asks(channel->owner, channel);
    if (asks->count == 0)
        return;
    struct error unsent;
    struct error lost;
    const char *address = channel->peer.address;
    tai_error_set(&unsent, TA_ENOTSENT, "%s did not get the call: %s", address, reason(channel));
    tai_error_set(&lost, TA_ELOST, "%s went before it answered: %s", address, reason(channel));

    uint64_t reached =
        channel->native.peer_parted ? channel_confirmed(channel) : channel->out.written;
    for (size_t i = 0; i < asks->capacity; i++) {
        const struct ask *ask = &asks->places[i];
        if (ask->future)
            tai_future_fail_handle(channel->cx, ask->future,
                                   ask->offset >= reached ? &unsent.view : &lost.view);
    }
    tai_asks_free(asks);
}

void tai_channel_report_loss(struct channel *channel, int code, const char *format, ...)
{
    struct error loss;
    va_list arguments;
    va_start(arguments, format);
    tai_error_vset(&loss, code, format, arguments);
    va_end(arguments);
    if (channel->options.dials)
        tai_hub_report_loss(channel->cx, code, "%s", loss.view.message);
    else
        ta_log(channel->cx, "%s", loss.view.message);
}

static void set_peer_shared(struct channel *channel, bool is_shared)
{
    struct table *peers = &core_runtime(channel->cx)->peers;
    tai_runtime_lock(channel->cx, true);
    channel->shares_peer =
        is_shared && tai_table_set(peers, table_key(channel->caller), (uintptr_t)&channel->peer);
    if (!is_shared)
        tai_table_remove(peers, table_key(channel->caller));
    tai_runtime_lock(channel->cx, false);
}

void tai_channel_share_peer(struct channel *channel)
{
    if (!channel->shares_peer)
        set_peer_shared(channel, true);
}

/* Whatever waits for the channel is woken, to find it gone. */
static void cut_off(struct channel *channel)
{
    ta_ctx *cx = channel->cx;
    if (channel->shares_peer)
        set_peer_shared(channel, false);
    slots_release(&future_loop(cx)->callers, &channel_caller(channel)->slot);
    tai_owed_cancel_all(channel);
    tai_exports_free(channel);
    tai_imports_free(channel);
    tai_loop_wake_all(cx, &channel->out.waiting);
    tai_loop_wake_all(cx, &channel->out.streaming);
}

void tai_channel_destroy(struct channel *channel, const ta_error *error)
{
    ta_ctx *cx = channel->cx;
    tai_channel_remember(channel, error);
    fail_asks(channel);
    if (channel_confirmed(channel) < channel->out.last_tell_end)
        tai_channel_report_loss(channel, TA_ELOST, "tells to %s may not have been delivered: %s",
                                channel->peer.address, reason(channel));
    if (channel->options.dials && tai_exports_have_unsent(channel, false))
        tai_channel_report_loss(channel, TA_ELOST, "a stream to %s was not sent whole: %s",
                                channel->peer.address, reason(channel));

    channel->doomed = true;
    list_remove(&channel->in_hub);
    cut_off(channel);
    channel->owner->notice(channel->owner, channel, TA_EVENT_DISCONNECTED, channel->cause);
    channel->link->close(channel->link);
    tai_session_leave(channel);
    hub_of(cx)->cut_count -= channel->is_cut;
    tai_channel_free(channel);
}

/* A peer's next word to a closed socket resets it, and what the socket has yet to send is lost. */
static void on_lingered(ta_ctx *cx, struct timer *timer)
{
    struct channel *channel = container_of(timer, struct channel, timer);
    struct link *link = channel->link;
    if (channel->cause || channel->lingered_ms >= cx->options.drain_ms || !link->is_sending ||
        !link->is_sending(link)) {
        tai_channel_doom(channel, NULL);
        return;
    }
    channel->lingered_ms += LINGER_MS;
    tai_timers_set(&cx->timers, timer, tai_loop_later(cx, LINGER_MS), on_lingered);
}

static void on_overdue(ta_ctx *cx, struct timer *timer)
{
    ta_error late = {TA_EDEADLINE, "", "it did not finish in time for closing (option drain_ms)"};
    struct channel *channel = container_of(timer, struct channel, timer);
    if (hub_of(cx)->is_closing)
        return;
    if (!channel->patient || channel->phase != PHASE_DRAINING) {
        tai_channel_doom(channel, &late);
        return;
    }
    /* It says goodbye first, or the peer would wait for it to resume. */
    channel->patient = false;
    tai_outgoing_end_streams(channel);
    tai_timers_set(&cx->timers, timer, tai_loop_later(cx, LINGER_MS), on_overdue);
    channel_review(channel);
}

static void limit_ending(struct channel *channel)
{
    ta_ctx *cx = channel->cx;
    if (!channel->is_ending)
        tai_timers_set(&cx->timers, &channel->timer, tai_loop_later(cx, cx->options.drain_ms),
                       on_overdue);
    channel->is_ending = true;
}

static void part(struct channel *channel)
{
    if (channel_is_native(channel))
        tai_native_part(channel, channel->cause);
    channel->phase = PHASE_PARTING;
    task_queue(&channel->cx->flushes, &channel->out.flush);
    limit_ending(channel);
}

void tai_channel_drain(struct channel *channel, bool patient)
{
    channel->patient = patient;
    if (patient)
        tai_outgoing_end_watches(channel);
    if (channel->phase < PHASE_DRAINING)
        channel->phase = PHASE_DRAINING;
    limit_ending(channel);
    channel_review(channel);
}

void tai_channel_reject(struct channel *channel, const ta_error *error)
{
    if (!channel_is_reading(channel))
        return;
    tai_channel_remember(channel, error);
    if (!channel->options.dials)
        ta_log(channel->cx, "%s: %s; closing", channel->peer.address, error->message);
    channel->input_ignored = true;
    if (!channel->input_ended) {
        tai_dispatch_drop_backlog(&channel->export);
        channel->export.stalled = false;
    }
    tai_channel_drain(channel, false);
}

void tai_channel_violation(struct channel *channel, const char *format, ...)
{
    struct error error;
    va_list arguments;
    va_start(arguments, format);
    tai_error_vset(&error, TA_EPROTOCOL, format, arguments);
    va_end(arguments);
    tai_channel_reject(channel, &error.view);
}

static void finish_input(struct channel *channel)
{
    struct input *input = &channel->in.bytes;
    size_t size = input_size(input);
    if (size == 0)
        return;
    channel->dialect->read_remains(channel, input->block->bytes + input->start, size);
    tai_input_consume(input, &channel->account, size);
}

/* A plain peer confirms our tells only by closing its end after it has read ours. */
static bool may_linger(const struct channel *channel)
{
    if (channel->lingered_ms > 0 || !tai_channel_is_flushed(channel))
        return false;
    return channel_is_native(channel) || channel->out.last_tell_end == 0;
}

/* The table is looked through only when it may hold something new. */
static void dismiss_the_endless(struct channel *channel)
{
    bool streams_too = (channel_is_native(channel) && channel->input_ended) || channel->is_evicted;
    if (channel->in.may_be_endless || (streams_too && !channel->in.has_dismissed_streams))
        tai_owed_dismiss(channel, streams_too);
    channel->in.may_be_endless = false;
    channel->in.has_dismissed_streams = streams_too;
}

static bool is_awaiting(const struct channel *channel)
{
    bool awaits_tells = channel->native.has_tells && channel->out.last_tell_end > 0;
    return channel->patient &&
           (channel->asks.count + channel->references.streams > 0 || awaits_tells);
}

/* Whatever keeps a call holds its context, and a later context holds the first. */
static bool has_calls_in_runtime(const struct channel *channel)
{
    struct context *context = channel->in.context;
    return context && (context->references > 1 || context_first(context)->references > 1);
}

/* While closing may yet drop a client's tells, its channel stays, so that it can be told. */
static bool must_stay(const struct channel *channel)
{
    const ta_ctx *cx = channel->cx;
    return cx->runtime->shutdown.runs_queued_calls && cx->number < cx->options.threads &&
           channel_is_native(channel) && !channel->options.dials && !channel->input_ended &&
           !channel->cause && has_calls_in_runtime(channel);
}

static void review_draining(struct channel *channel, bool idle)
{
    if ((idle || channel_has_waiting_calls(channel)) && must_stay(channel))
        tai_native_take_leave(channel);
    else if (idle && !is_awaiting(channel))
        part(channel);
}

/* A client that is closing waits for a new link only if it has something to wait for. */
static void review_cut(struct channel *channel)
{
    bool is_needed = channel->phase == PHASE_OPEN || is_awaiting(channel) ||
                     channel_confirmed(channel) < channel->out.last_tell_end ||
                     tai_exports_have_unsent(channel, false);
    if (channel_can_resume(channel) && is_needed)
        tai_resume_detach(channel);
    else
        tai_channel_destroy(channel, NULL);
}

void tai_channel_review(ta_ctx *cx, struct task *task)
{
    struct channel *channel = container_of(task, struct channel, review);
    if (channel->is_cut || channel->in.is_held) {
        (channel->in.is_held ? tai_resume_hand_over : review_cut)(channel);
        return;
    }
    if (!list_is_empty(&channel->out.waiting))
        tai_channel_relieved(channel);
    if (channel->jsonrpc.lines)
        tai_jsonrpc_credit_lines(channel);
    bool all_read = channel->input_ended && !channel_has_waiting_calls(channel);
    if (all_read)
        finish_input(channel);

    /* No answer and no credit can come any more, and what we owe may be waiting for them. */
    if (all_read || (channel->input_ended && channel_is_native(channel)))
        fail_asks(channel);
    if (channel->input_ended || channel->phase >= PHASE_DRAINING)
        dismiss_the_endless(channel);

    bool idle =
        !channel_has_waiting_calls(channel) && (channel->in.owed == 0 || channel->output_lost);
    bool all_said = channel->output_lost || channel_unwritten(channel) == 0;
    bool hopeless = channel->options.dials && channel->native.peer_parted;
    if (channel->doomed || hopeless || (all_read && idle && all_said)) {
        tai_channel_destroy(channel, NULL);
        return;
    }
    if (channel->options.dials && (channel->input_ended || channel->output_lost))
        limit_ending(channel);

    if (channel->phase == PHASE_DRAINING)
        review_draining(channel, idle);
    if (channel->phase == PHASE_PARTING && may_linger(channel)) {
        channel->lingered_ms = LINGER_MS;
        tai_timers_set(&cx->timers, &channel->timer, tai_loop_later(cx, LINGER_MS), on_lingered);
    }
}
