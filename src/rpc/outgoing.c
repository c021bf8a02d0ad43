#include "rpc/outgoing.h"

static const char *what_is_full(const struct channel *channel, const struct target *target)
{
    bool is_native = channel_is_native(channel);
    size_t max_asks = is_native ? channel->native.max_asks : channel->cx->options.limits.max_asks;
    if (channel->asks.count >= max_asks)
        return "too many asks are in flight (limit max_asks); wait for ta_ready";
    if (is_native && credit_is_available(&target->credit))
        return "the peer is behind (its limit channel_credit_bytes); wait for ta_ready";
    return "the actor is behind (limit target_credit_bytes); wait for ta_ready";
}

int tai_outgoing_refuse(struct channel *channel, const struct target *target)
{
    channel->out.blocked |= target->number == 0;
    return loop_full(channel->cx, what_is_full(channel, target));
}

void tai_outgoing_signal(struct channel *channel, const struct future *future, size_t credit)
{
    struct ask *ask = asks_find(&channel->asks, future->callee.ask_id);
    if (!ask || ask->future != future->slot.handle)
        return;
    if (channel_is_native(channel)) {
        tai_native_send_number(channel, credit ? FRAME_MORE : FRAME_CANCEL, ask->id,
                               (uint32_t)size_min(credit, UINT32_MAX));
    } else if (channel->options.posts && credit == 0) {
        asks_remove(&channel->asks, ask);
        task_queue(&channel->cx->flushes, &channel->out.flush);
    }
}

/* Cancels and fails those whose flags, under the mask, are these. */
static void end_asks(struct channel *channel, unsigned flags, unsigned mask, const char *why)
{
    ta_error lost = error_of(TA_ELOST, why);
    for (size_t i = 0; i < channel->asks.capacity; i++) {
        struct future *future = future_pending(channel->cx, channel->asks.places[i].future);
        if (!future || (future->flags & mask) != flags)
            continue;
        tai_outgoing_signal(channel, future, 0);
        tai_future_fail(channel->cx, future, &lost);
    }
}

void tai_outgoing_end_watches(struct channel *channel)
{
    end_asks(channel, FUTURE_CANCELS, FUTURE_CANCELS | FUTURE_STREAM, "the channel is closing");
}

void tai_outgoing_end_streams(struct channel *channel)
{
    end_asks(channel, FUTURE_STREAM, FUTURE_STREAM,
             "the stream did not end in time for closing its channel (option drain_ms)");
}

int tai_outgoing_failed(ta_ctx *cx, const struct outgoing_call *request)
{
    if (request->method)
        return tai_error_prefix(&cx->error, "%s.%s", request->method->interface->name,
                                request->method->name);
    return tai_error_prefix(&cx->error, "%s", tai_quote(request->name, request->name_size).text);
}

/* Metadata. */

static bool put_record(struct channel *channel, struct span metadata)
{
    uint8_t *out = queue_begin(&channel->out.queue, METADATA_RECORD_BYTES + metadata.size);
    if (!out)
        return false;
    out[0] = METADATA_RECORD;
    store_le32(out + 1, (uint32_t)metadata.size);
    memcpy(out + METADATA_RECORD_BYTES, metadata.bytes, metadata.size);
    queue_commit(&channel->out.queue, out + METADATA_RECORD_BYTES + metadata.size);
    return true;
}

int tai_outgoing_begin_context(struct channel *channel, const struct outgoing_call *request)
{
    ta_ctx *cx = channel->cx;
    struct span metadata = context_metadata_to_send(request->context);
    size_t limit = channel->native.max_metadata_bytes;
    const struct peer_identity *identity = context_first_identity(request->context);
    if (identity && identity->has_own_upstream && channel->options.dials)
        channel->native.downstream = identity->caller;
    if (metadata.size == 0)
        return TA_OK;
    if (channel->options.posts)
        return put_record(channel, metadata) ? TA_OK : tai_error_no_memory(&cx->error);
    if (limit > 0 && metadata.size > limit)
        return loop_fail(cx, TA_ELIMIT,
                         "the metadata is over %s (the peer's limit max_metadata_bytes)",
                         tai_size_phrase(limit).text);
    if (limit == 0 && !channel->out.has_dropped_metadata) {
        channel->out.has_dropped_metadata = true;
        ta_log(cx, "%s takes no metadata, so calls go to it without theirs", channel->peer.address);
    }
    return TA_OK;
}

/* Writing. */

/* An empty record takes back the call's metadata. */
int tai_outgoing_not_written(struct channel *channel, const struct outgoing_call *request)
{
    if (request->context.serial && channel->options.posts && !put_record(channel, span_of("")))
        tai_channel_doom(channel, &tai_out_of_memory);
    return tai_outgoing_failed(channel->cx, request);
}

int tai_outgoing_call(struct channel *channel, struct target *target,
                      const struct outgoing_call *request)
{
    if (unlikely(!outgoing_has_room(channel, target)))
        return tai_outgoing_refuse(channel, target);
    return outgoing_call(channel, target, request, request->future, channel->dialect->write_call);
}
