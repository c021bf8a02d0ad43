/*
 * A channel's life: opening, and moving bytes.
 */
#include "rpc/channel.h"

#include "actor/future/promise.h"
#include "rpc/dispatch.h"
#include "rpc/login.h"
#include "rpc/outgoing.h"
#include "rpc/owed.h"
#include "rpc/quota.h"

#include <tellask/heap.h>

/* Coding. */

void tai_channel_set_dialect(struct channel *channel, const struct dialect *dialect)
{
    channel->dialect = dialect;
    channel_caller(channel)->reply = dialect->reply;
    hub_unbind(hub_of(channel->cx));
}

struct encoder *tai_channel_encoder(struct channel *channel, struct queue *queue, bool is_call)
{
    struct hub *hub = hub_of(channel->cx);
    struct encoder *encoder = hub_encoder(channel->cx, &channel->options.coding, &queue->sink,
                                          channel->out.max_message_bytes, is_call);
    hub_set_handles(hub, channel);
    hub->handles.writes_call = is_call;
    encoder->handle_codec = &hub->handles.handle_codec;
    return encoder;
}

void tai_channel_bind_encoder(struct channel *channel, uintptr_t key, bool is_call)
{
    struct encoder *encoder = tai_channel_encoder(channel, &channel->out.queue, is_call);
    encoder->shapes = channel->native.marks ? &channel->native.sent_shapes : NULL;
    hub_of(channel->cx)->encoder_key = key;
}

void tai_channel_bind_decoder(struct channel *channel, uintptr_t key, bool is_call, bool has_marks)
{
    struct hub *hub = hub_of(channel->cx);
    struct decoder *decoder =
        hub_decoder(hub, &channel->options.coding, channel->limits->max_decoded_bytes, is_call);
    hub_set_handles(hub, channel);
    hub->handles.reads_call = is_call;
    decoder->shapes = has_marks ? &channel->native.known_shapes : NULL;
    hub->decoder_key = key;
}

/* Input. */

static void set_format(struct channel *channel, ta_format format)
{
    channel->options.coding.format = format;
    tai_channel_set_dialect(channel, format == TA_JSON ? &tai_jsonrpc_dialect : &tai_plain_dialect);
}

static size_t skip_line(struct channel *channel, const uint8_t *bytes, size_t size)
{
    const uint8_t *end = memchr(bytes, '\n', size);
    channel->in.skips_line = !end;
    return end ? (size_t)(end - bytes) + 1 : size;
}

/* What a dialect leaves of a whole message is a fault, unless it has only to wait. */
static size_t finish_message(struct channel *channel, const uint8_t *bytes, size_t size,
                             size_t used)
{
    if (channel->export.stalled && !channel_is_native(channel))
        return used;
    if (used < size && channel_is_reading(channel))
        channel->dialect->read_remains(channel, bytes + used, size - used);
    channel->in.is_whole = false;
    channel->in.skips_line = false;
    return size;
}

static void read_frames(struct channel *channel)
{
    struct input *input = &channel->in.bytes;
    size_t size = input_size(input);
    const uint8_t *bytes = size > 0 ? input->block->bytes + input->start : NULL;
    if (unlikely(channel_reads_messages(channel)) && !channel->in.is_whole &&
        channel_is_reading(channel)) {
        tai_input_consume(input, &channel->account, 0);
        return;
    }
    if (unlikely(channel->options.takes_either_encoding) && size > 0) {
        channel->options.takes_either_encoding = false;
        set_format(channel, msgpack_is_array(*bytes) ? TA_MSGPACK : TA_JSON);
    }
    size_t used = 0;
    for (bool has_changed = true; used < size && (has_changed || channel->in.skips_line);) {
        const struct dialect *dialect = channel->dialect;
        bool skips = unlikely(channel->in.skips_line);
        used += (skips ? skip_line : dialect->read)(channel, bytes + used, size - used);
        has_changed = skips || dialect != channel->dialect;
    }
    if (unlikely(channel->in.is_whole))
        used = finish_message(channel, bytes, size, used);
    tai_input_consume(input, &channel->account, channel_is_reading(channel) ? used : size);
}

void tai_channel_has_read(struct channel *channel)
{
    if (channel_is_native(channel))
        tai_native_settle_accounts(channel);
    if (channel->phase >= PHASE_DRAINING || channel->input_ended)
        channel_review(channel);
    tai_channel_relieved(channel);
}

void tai_channel_received(struct channel *channel, size_t size)
{
    if (size > 0) {
        channel->in.bytes.block->size += size;
        channel->resume.heard_at = channel->cx->host->tick(channel->cx->host);
    }
    read_frames(channel);
    tai_channel_has_read(channel);
    if (!channel_wants_input(channel))
        task_queue(&channel->cx->flushes, &channel->out.flush);
}

bool tai_channel_store(struct channel *channel, struct span bytes)
{
    channel->resume.heard_at = channel->cx->host->tick(channel->cx->host);
    if (!tai_input_append(&channel->in.bytes, &channel->account, bytes))
        tai_channel_doom(channel, &tai_out_of_memory);
    return !channel->doomed;
}

static void resume(ta_ctx *cx, struct task *task)
{
    struct channel *channel = container_of(task, struct channel, export.resume);
    if (channel->in.is_held)
        return;
    if (channel_admits_plain(channel))
        tai_channel_opened(channel);
    channel->export.stalled = false;
    if (channel_is_native(channel))
        tai_dispatch_backlog(channel, &channel->export);
    else
        read_frames(channel);
    tai_channel_has_read(channel);
    task_queue(&cx->flushes, &channel->out.flush);
}

static void unpause(ta_ctx *cx, struct task *task)
{
    struct channel *channel = container_of(task, struct channel, in.unpause);
    channel->in.is_paused = false;
    tai_channel_received(channel, 0);
    task_queue(&cx->flushes, &channel->out.flush);
}

void tai_channel_input_ended(struct channel *channel, const ta_error *error)
{
    if (channel->input_ended || channel->is_cut)
        return;
    if (channel_can_resume(channel)) {
        tai_resume_cut(channel, error ? error : &(ta_error){TA_ELOST, "", "the link has closed"});
        return;
    }
    tai_channel_remember(channel, error);
    if (channel_is_native(channel) && !channel->native.peer_parted &&
        channel->phase != PHASE_PARTING)
        tai_channel_remember(channel, &(ta_error){TA_ELOST, "", "the peer went without a goodbye"});
    channel->input_ended = true;
    if (channel_is_native(channel))
        tai_native_input_ended(channel);
    task_queue(&channel->cx->flushes, &channel->out.flush);
    channel_review(channel);
    tai_channel_wrote(channel, 0);
}

/* Output. */

static void flush_now(struct channel *channel)
{
    if (unlikely(channel->is_cut))
        return;
    if (channel_is_native(channel) && channel_unwritten(channel) > 0)
        tai_native_acknowledge(channel);
    if (channel->output_lost)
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

static NOINLINE void wake_waiting(struct channel *channel)
{
    if (unlikely(channel->export.stalled) && !list_is_linked(&channel->export.resume.link) &&
        dispatch_has_room(channel))
        task_queue(&channel->cx->tasks, &channel->export.resume);
    if (unlikely(!list_is_empty(&channel->in.waiting)) && dispatch_has_room(channel))
        tai_loop_wake_all(channel->cx, &channel->in.waiting);
    if (unlikely(!list_is_empty(&channel->out.streaming)) && owed_takes_items(channel))
        tai_loop_wake_all(channel->cx, &channel->out.streaming);
    if (unlikely(!list_is_empty(&channel->out.waiting)) &&
        outgoing_has_room(channel, &(struct target){.credit = credit_of(1)}) &&
        tai_loop_wake_some(channel->cx, &channel->out.waiting))
        channel_review(channel);
    if (unlikely(channel->out.blocked) && outgoing_has_room(channel, &channel->native.published)) {
        channel->out.blocked = false;
        channel->owner->has_room(channel->owner);
    }
}

void tai_channel_relieved(struct channel *channel)
{
    if (unlikely((channel->export.stalled | channel->out.blocked) ||
                 !list_is_empty(&channel->in.waiting) || !list_is_empty(&channel->out.streaming) ||
                 !list_is_empty(&channel->out.waiting)))
        wake_waiting(channel);
}

void tai_channel_wrote(struct channel *channel, size_t size)
{
    struct outbound *out = &channel->out;
    out->written += size;
    if (channel->output_lost)
        queue_clear(&out->queue);
    else if (!channel_is_native(channel) || channel->input_ended)
        tai_queue_release(&out->queue, out->written);
    else if (out->queue.released < channel->native.base)
        tai_queue_release(&out->queue, size_min(out->written, channel->native.base));

    if (channel->phase >= PHASE_DRAINING || channel->input_ended || channel->in.is_held)
        channel_review(channel);
    tai_channel_relieved(channel);
}

static void do_nothing(struct link *link)
{
    (void)link;
}

struct link tai_no_link = {.update = do_nothing, .close = do_nothing};

void tai_channel_lose_link(struct channel *channel)
{
    channel->link = &tai_no_link;
    tai_channel_output_lost(channel, NULL);
    tai_channel_doom(channel, NULL);
}

void tai_channel_output_lost(struct channel *channel, const ta_error *error)
{
    if (channel->output_lost)
        return;
    if (channel->in.owed > 0 || (channel_unwritten(channel) > 0 && !channel->native.peer_parted))
        tai_channel_remember(channel, error);
    channel->output_lost = true;
    channel_caller(channel)->listening = false;
    task_queue(&channel->cx->flushes, &channel->out.flush);
    channel_review(channel);
}

bool tai_channel_is_flushed(const struct channel *channel)
{
    return channel_unwritten(channel) == 0 &&
           channel_confirmed(channel) >= channel->out.last_tell_end &&
           (channel->phase == PHASE_PARTING || !tai_exports_have_unsent(channel, true));
}

/* Opening. */

void tai_channel_opened(struct channel *channel)
{
    if (channel->phase == PHASE_GREETING)
        channel->phase = PHASE_OPEN;
    if (channel->was_announced)
        return;
    channel->was_announced = true;
    channel->owner->notice(channel->owner, channel, TA_EVENT_CONNECTED, NULL);
}

static void on_still_locked(ta_ctx *cx, struct timer *timer)
{
    (void)cx;
    ta_error late = error_of(TA_EDENIED, "no token came in time (option request_ms)");
    tai_channel_reject(container_of(timer, struct channel, timer), &late);
}

static bool learn_peer(struct channel *channel, const struct pipe_peer *peer)
{
    const char *subject = peer->certificate;
    memcpy(channel->address, peer->address, sizeof channel->address);
    channel->quota = tai_quota_of(channel->cx, peer);
    channel->resume.source = peer->source;
    channel->peer =
        (ta_peer){.id = atomic_fetch_add(&core_runtime(channel->cx)->next_peer, 1) + 1,
                  .address = channel->address,
                  .uid = peer->uid,
                  .pid = peer->pid,
                  .certificate = subject ? tai_text_copy(subject, strlen(subject)) : NULL};
    return !subject || channel->peer.certificate;
}

static bool register_with_loop(struct channel *channel)
{
    ta_ctx *cx = channel->cx;
    if (!tai_timers_reserve(&cx->timers))
        return false;
    struct caller *caller = slots_take(&future_loop(cx)->callers);
    if (!caller) {
        tai_timers_unreserve(&cx->timers);
        return false;
    }
    *caller = (struct caller){.slot = caller->slot,
                              .ops = &tai_owed_ops,
                              .owner = channel,
                              .peer = &channel->peer,
                              .listening = true};
    channel->caller = caller->slot.handle;
    list_append(&hub_of(cx)->channels, &channel->in_hub);
    cx->sources++;
    counter_add(&cx->counters.channels, 1);
    return true;
}

struct channel *tai_channel_open(ta_ctx *cx, struct link *link, const struct pipe_peer *peer,
                                 struct channel_owner *owner, struct channel_options options)
{
    struct channel *channel = tai_alloc_zeroed(sizeof *channel);
    if (!channel)
        return NULL;
    channel->cx = cx;
    if (!learn_peer(channel, peer) || !register_with_loop(channel)) {
        ta_free((char *)channel->peer.certificate);
        ta_free(channel);
        return NULL;
    }
    channel->options = options;
    channel->owner = owner;
    tai_login_set_limits(channel);
    set_format(channel, options.coding.format);
    list_init(&channel->jsonrpc.tickets);
    list_init(&channel->jsonrpc.batches);
    channel->link = link;
    link->channel = channel;
    channel->account = (struct account){.pool = &hub_of(cx)->pool, .counted = true};
    channel->opened_at = channel->resume.heard_at = cx->host->tick(cx->host);
    channel->review.run = tai_channel_review;
    channel->in.scan = SCAN_START;
    channel->in.unpause.run = unpause;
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
    list_init(&channel->in.pending.promises);
    list_init(&channel->out.waiting);
    list_init(&channel->out.streaming);
    tai_queue_init(&channel->out.queue, &channel->account);
    tai_queue_init(&channel->export.backlog, &channel->account);
    account_charge(&channel->account, sizeof *channel);

    task_queue(&cx->flushes, &channel->out.flush);
    if (options.is_locked)
        tai_timers_set(&cx->timers, &channel->timer, tai_loop_later(cx, cx->options.request_ms),
                       on_still_locked);
    return channel;
}

void tai_channel_free(struct channel *channel)
{
    ta_ctx *cx = channel->cx;
    list_remove(&channel->review.link);
    list_remove(&channel->out.flush.link);
    list_remove(&channel->export.resume.link);
    list_remove(&channel->in.unpause.link);
    tai_timers_clear(&cx->timers, &channel->timer);
    tai_timers_unreserve(&cx->timers);
    tai_native_free(channel);
    tai_jsonrpc_free(channel);
    tai_asks_free(&channel->asks);
    tai_block_return(&channel->account, channel->in.bytes.block);
    queue_clear(&channel->out.queue);
    tai_dispatch_drop_backlog(&channel->export);
    context_release(channel->in.context);
    account_refund(&channel->account, channel->account.bytes);
    cx->sources--;
    counter_add(&cx->counters.channels, -1);
    ta_free(channel->cause);
    ta_free((char *)channel->peer.certificate);
    ta_free(channel);
}
