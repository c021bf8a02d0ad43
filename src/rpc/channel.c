/*
 * A channel's life: opening, moving bytes, and the ways to end.
 */
#include "rpc/channel.h"

#include "actor/future.h"
#include "actor/promise.h"
#include "rpc/dispatch.h"
#include "rpc/express.h"
#include "rpc/hello.h"
#include "rpc/outgoing.h"
#include "rpc/owed.h"

#include <tellask/heap.h>

/* Closing a socket that has unread bytes can destroy our last words, so we read on for a while. */
enum { LINGER_MS = 250 };

static void remember_cause(struct channel *channel, const ta_error *error)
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
    remember_cause(channel, error);
    channel->doomed = true;
    channel_review(channel);
}

/* Input. */

static void set_format(struct channel *channel, ta_format format)
{
    const struct filter *filter = channel->options.coding.filter;
    bool is_text = format == TA_JSON;
    channel->options.coding.format = format;
    channel->dialect = is_text ? &tai_jsonrpc_dialect : &tai_plain_dialect;
    channel_caller(channel)->reply = is_text ? tai_owed_reply : tai_express_reply_plain;

    /* The express lane asks no filter. A client may await types that its filter does not know. */
    channel->in.is_express =
        !is_text && !channel->options.intercept &&
        !(channel->options.dials ? filter->deny != NULL : filter->denies_known);
}

static size_t skip_line(struct channel *channel, const uint8_t *bytes, size_t size)
{
    const uint8_t *end = memchr(bytes, '\n', size);
    channel->in.skips_line = !end;
    return end ? (size_t)(end - bytes) + 1 : size;
}

static void read_frames(struct channel *channel)
{
    struct input *input = &channel->in.bytes;
    size_t size = input_size(input);
    const uint8_t *bytes = size > 0 ? input->block->bytes + input->start : NULL;
    if (unlikely(channel->options.takes_either_encoding) && size > 0) {
        channel->options.takes_either_encoding = false;
        set_format(channel, msgpack_is_array(*bytes) ? TA_MSGPACK : TA_JSON);
    }
    size_t used = 0;
    for (const struct dialect *dialect = NULL; used < size;) {
        if (unlikely(channel->in.skips_line)) {
            used += skip_line(channel, bytes + used, size - used);
            dialect = NULL;
        } else if (dialect != channel->dialect) {
            dialect = channel->dialect;
            used += dialect->read(channel, bytes + used, size - used);
        } else {
            break;
        }
    }
    tai_input_consume(input, &channel->account, channel_is_reading(channel) ? used : size);
}

void tai_channel_has_read(struct channel *channel)
{
    if (channel_is_native(channel))
        tai_native_settle_accounts(channel);
    if (channel->phase >= PHASE_DRAINING || channel->in.ended)
        channel_review(channel);
    tai_channel_relieved(channel);
}

void tai_channel_received(struct channel *channel, size_t size)
{
    channel->in.bytes.block->size += size;
    read_frames(channel);
    tai_channel_has_read(channel);
    if (!channel_wants_input(channel))
        task_queue(&channel->cx->flushes, &channel->out.flush);
}

static void resume(ta_ctx *cx, struct task *task)
{
    struct channel *channel = container_of(task, struct channel, export.resume);
    channel->export.stalled = false;
    if (channel_is_native(channel))
        tai_dispatch_backlog(channel, &channel->export);
    else
        read_frames(channel);
    tai_channel_has_read(channel);
    task_queue(&cx->flushes, &channel->out.flush);
}

void tai_channel_input_ended(struct channel *channel, const ta_error *error)
{
    if (channel->in.ended)
        return;
    remember_cause(channel, error);
    if (channel_is_native(channel) && !channel->native.peer_parted &&
        channel->phase != PHASE_PARTING)
        remember_cause(channel, &(ta_error){TA_ELOST, "", "the peer went without a goodbye"});
    channel->in.ended = true;
    if (channel_is_native(channel))
        tai_native_input_ended(channel);
    task_queue(&channel->cx->flushes, &channel->out.flush);
    channel_review(channel);
    tai_channel_wrote(channel, 0);
}

/* Output. */

static void flush_now(struct channel *channel)
{
    if (channel_is_native(channel) && channel_unwritten(channel) > 0)
        tai_native_acknowledge(channel);
    if (channel->out.lost)
        tai_channel_wrote(channel, 0);
    channel->link->update(channel->link);
}

static void flush(ta_ctx *cx, struct task *task)
{
    (void)cx;
    struct channel *channel = container_of(task, struct channel, out.flush);
    channel->out.flush_at = 0;
    flush_now(channel);
}

void tai_channel_plan_flush(struct channel *channel)
{
    struct outbound *out = &channel->out;
    task_queue(&channel->cx->flushes, &out->flush);
    if (channel_unwritten(channel) >= FLUSH_BYTES)
        flush_now(channel);
    out->flush_at = out->queue.committed + FLUSH_BYTES - channel_unwritten(channel) % FLUSH_BYTES;
}

void tai_channel_relieved(struct channel *channel)
{
    if (unlikely(channel->export.stalled) && !list_is_linked(&channel->export.resume.link) &&
        dispatch_has_room(channel))
        task_queue(&channel->cx->tasks, &channel->export.resume);
    if (unlikely(!list_is_empty(&channel->in.waiting)) && dispatch_has_room(channel))
        tai_loop_wake_all(channel->cx, &channel->in.waiting);
    if (unlikely(!list_is_empty(&channel->out.streaming)) && owed_takes_items(channel))
        tai_loop_wake_all(channel->cx, &channel->out.streaming);
    if (unlikely(!list_is_empty(&channel->out.waiting)) &&
        outgoing_has_room(channel, &(struct target){.credit = 1}))
        tai_loop_wake_all(channel->cx, &channel->out.waiting);
    if (unlikely(channel->out.blocked) && outgoing_has_room(channel, &channel->native.published)) {
        channel->out.blocked = false;
        channel->owner->has_room(channel->owner);
    }
}

void tai_channel_wrote(struct channel *channel, size_t size)
{
    struct outbound *out = &channel->out;
    out->written += size;
    if (out->lost)
        queue_clear(&out->queue);
    else if (!channel_is_native(channel) || channel->in.ended)
        tai_queue_release(&out->queue, out->written);
    else if (out->queue.released < channel->native.base)
        tai_queue_release(&out->queue, size_min(out->written, channel->native.base));

    if (channel->phase >= PHASE_DRAINING || channel->in.ended)
        channel_review(channel);
    tai_channel_relieved(channel);
}

void tai_channel_output_lost(struct channel *channel, const ta_error *error)
{
    if (channel->out.lost)
        return;
    if (channel->in.owed > 0 || (channel_unwritten(channel) > 0 && !channel->native.peer_parted))
        remember_cause(channel, error);
    channel->out.lost = true;
    channel_caller(channel)->listening = false;
    task_queue(&channel->cx->flushes, &channel->out.flush);
    channel_review(channel);
}

/* How far the peer is known to have got. Without acknowledgements, written is all that we know. */
static uint64_t confirmed(const struct channel *channel)
{
    return channel_is_native(channel) ? channel->native.confirmed : channel->out.written;
}

bool tai_channel_is_flushed(const struct channel *channel)
{
    return channel_unwritten(channel) == 0 && confirmed(channel) >= channel->out.last_tell_end &&
           (channel->phase == PHASE_PARTING || !tai_exports_have_unsent(channel, true));
}

/* Ending. */

static const char *reason(const struct channel *channel)
{
    return channel->cause ? channel->cause->message : "the channel has closed";
}

static void fail_asks(struct channel *channel)
{
    struct asks *asks = &channel->asks;
    if (asks->count == 0)
        return;
    struct error unsent;
    struct error lost;
    const char *address = channel->peer.address;
    tai_error_set(&unsent, TA_ENOTSENT, "%s did not get the call: %s", address, reason(channel));
    tai_error_set(&lost, TA_ELOST, "%s went before it answered: %s", address, reason(channel));

    uint64_t reached = channel->native.peer_parted ? confirmed(channel) : channel->out.written;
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
    struct table *peers = &channel->cx->runtime->peers;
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
    slots_release(&cx->callers, &channel_caller(channel)->slot);
    tai_owed_cancel_all(channel);
    tai_exports_free(channel);
    tai_imports_free(channel);
    tai_loop_wake_all(cx, &channel->out.waiting);
    tai_loop_wake_all(cx, &channel->out.streaming);
}

void tai_channel_destroy(struct channel *channel, const ta_error *error)
{
    ta_ctx *cx = channel->cx;
    remember_cause(channel, error);
    fail_asks(channel);
    if (confirmed(channel) < channel->out.last_tell_end)
        tai_channel_report_loss(channel, TA_ELOST, "tells to %s may not have been delivered: %s",
                                channel->peer.address, reason(channel));
    if (channel->options.dials && tai_exports_have_unsent(channel, false))
        tai_channel_report_loss(channel, TA_ELOST, "a stream to %s was not sent whole: %s",
                                channel->peer.address, reason(channel));

    channel->doomed = true;
    list_remove(&channel->in_hub);
    cut_off(channel);
    channel->owner->closed(channel->owner, channel, channel->cause);
    channel->link->close(channel->link);

    list_remove(&channel->review.link);
    list_remove(&channel->out.flush.link);
    list_remove(&channel->export.resume.link);
    tai_timers_clear(&cx->timers, &channel->ending);
    tai_timers_unreserve(&cx->timers);
    tai_native_free(channel);
    tai_jsonrpc_free(channel);
    tai_asks_free(&channel->asks);
    tai_block_return(&channel->account, channel->in.bytes.block);
    queue_clear(&channel->out.queue);
    queue_clear(&channel->export.backlog);
    tai_account_refund(&channel->account, channel->account.bytes);
    cx->sources--;
    ta_free(channel->cause);
    ta_free(channel);
}

static void on_lingered(ta_ctx *cx, struct timer *timer)
{
    (void)cx;
    tai_channel_doom(container_of(timer, struct channel, ending), NULL);
}

static void on_overdue(ta_ctx *cx, struct timer *timer)
{
    ta_error late = {TA_EDEADLINE, "", "it did not finish in time for closing (option drain_ms)"};
    if (!cx->hub->is_closing)
        tai_channel_doom(container_of(timer, struct channel, ending), &late);
}

static void limit_ending(struct channel *channel)
{
    ta_ctx *cx = channel->cx;
    if (!timer_is_set(&channel->ending))
        tai_timers_set(&cx->timers, &channel->ending, tai_loop_later(cx, cx->options.drain_ms),
                       on_overdue);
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
    remember_cause(channel, error);
    if (!channel->options.dials)
        ta_log(channel->cx, "%s: %s; closing", channel->peer.address, error->message);
    channel->in.ignored = true;
    if (!channel->in.ended) {
        queue_clear(&channel->export.backlog);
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
    if (channel->lingering || !tai_channel_is_flushed(channel))
        return false;
    return channel_is_native(channel) || channel->out.last_tell_end == 0;
}

/* The table is looked through only when it may hold something new. */
static void dismiss_the_endless(struct channel *channel)
{
    bool streams_too = channel_is_native(channel) && channel->in.ended;
    if (channel->in.may_be_endless || (streams_too && !channel->in.has_dismissed_streams))
        tai_owed_dismiss(channel, streams_too);
    channel->in.may_be_endless = false;
    channel->in.has_dismissed_streams = streams_too;
}

static void review(ta_ctx *cx, struct task *task)
{
    struct channel *channel = container_of(task, struct channel, review);
    bool all_read = channel->in.ended && !channel_has_waiting_calls(channel);
    if (all_read)
        finish_input(channel);

    /* No answer and no credit can come any more, and what we owe may be waiting for them. */
    if (all_read || (channel->in.ended && channel_is_native(channel)))
        fail_asks(channel);
    if (channel->in.ended || channel->phase >= PHASE_DRAINING)
        dismiss_the_endless(channel);

    bool idle = !channel_has_waiting_calls(channel) && (channel->in.owed == 0 || channel->out.lost);
    bool all_said = channel->out.lost || channel_unwritten(channel) == 0;
    bool hopeless = channel->options.dials && channel->native.peer_parted;
    if (channel->doomed || hopeless || (all_read && idle && all_said)) {
        tai_channel_destroy(channel, NULL);
        return;
    }
    if (channel->options.dials && (channel->in.ended || channel->out.lost))
        limit_ending(channel);

    bool awaiting = channel->patient && channel->asks.count + channel->references.streams > 0;
    if (channel->phase == PHASE_DRAINING && idle && !awaiting)
        part(channel);
    if (channel->phase == PHASE_PARTING && may_linger(channel)) {
        channel->lingering = true;
        tai_timers_set(&cx->timers, &channel->ending, tai_loop_later(cx, LINGER_MS), on_lingered);
    }
}

/* Opening. */

void tai_channel_opened(struct channel *channel)
{
    if (channel->phase != PHASE_GREETING)
        return;
    channel->phase = PHASE_OPEN;
    if (channel->options.dials)
        channel->owner->opened(channel->owner, channel);
}

static bool register_with_loop(struct channel *channel)
{
    ta_ctx *cx = channel->cx;
    if (!tai_timers_reserve(&cx->timers))
        return false;
    struct caller *caller = slots_take(&cx->callers);
    if (!caller) {
        tai_timers_unreserve(&cx->timers);
        return false;
    }
    *caller = (struct caller){.slot = caller->slot,
                              .item = tai_owed_item,
                              .ops = &tai_owed_ops,
                              .owner = channel,
                              .peer = &channel->peer,
                              .listening = true};
    channel->caller = caller->slot.handle;
    list_append(&cx->hub->channels, &channel->in_hub);
    cx->sources++;
    return true;
}

struct channel *tai_channel_open(ta_ctx *cx, struct link *link, const struct pipe_peer *peer,
                                 struct channel_owner *owner, struct channel_options options)
{
    struct channel *channel = tai_alloc_zeroed(sizeof *channel);
    if (!channel)
        return NULL;
    channel->cx = cx;
    if (!register_with_loop(channel)) {
        ta_free(channel);
        return NULL;
    }
    channel->options = options;
    set_format(channel, options.coding.format);
    list_init(&channel->jsonrpc.tickets);
    list_init(&channel->jsonrpc.batches);
    channel->owner = owner;
    channel->link = link;
    channel->peer = (ta_peer){atomic_fetch_add(&cx->runtime->next_peer, 1) + 1, peer->address,
                              peer->uid, peer->pid};
    channel->account = (struct account){&cx->hub->pool, 0, true};
    channel->review.run = review;
    channel->in.scan = SCAN_START;
    channel->out.max_message_bytes = cx->options.limits.max_message_bytes;
    channel->out.flush.run = flush;
    channel->export = (struct export){.channel = channel,
                                      .handle = options.published,
                                      .interface = options.interface,
                                      .behavior = options.behavior,
                                      .resume.run = resume};
    channel->references.last_number = options.dials;
    channel->references.most_exports = cx->options.limits.max_references;
    list_init(&channel->in.waiting);
    list_init(&channel->out.waiting);
    list_init(&channel->out.streaming);
    tai_queue_init(&channel->out.queue, &channel->account);
    tai_queue_init(&channel->export.backlog, &channel->account);
    tai_account_charge(&channel->account, sizeof *channel);

    task_queue(&cx->flushes, &channel->out.flush);
    if (options.dials && options.dialect != DIALECT_PLAIN)
        tai_hello_send(channel);
    return channel;
}
