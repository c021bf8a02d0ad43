/*
 * Outgoing calls, and the credit that they need.
 *
 * - A native call needs a positive balance, for its target and for the channel, and may overdraw
 *   it. Replies and control frames cost nothing, so two full peers cannot deadlock.
 * - A plain peer gives no credit, so what the link has not yet taken stands in for it.
 * - Metadata goes in a native frame, if the peer takes it, or in the headers of a POST. No other
 *   way has a place for it.
 */
#ifndef RPC_OUTGOING_H
#define RPC_OUTGOING_H

#include "actor/future.h"
#include "rpc/channel.h"

/* Whether calls can go on this channel at all. */
static inline bool outgoing_is_open(const struct channel *channel)
{
    return channel->phase == PHASE_OPEN &&
           !(channel->in.ended | channel->out.lost | channel->doomed);
}

static inline bool native_has_room(const struct channel *channel, const struct target *target)
{
    const struct native *native = &channel->native;
    return target->credit > 0 && native->channel_credit > 0 &&
           channel->asks.count < native->max_asks;
}

static inline bool outgoing_has_room(const struct channel *channel, const struct target *target)
{
    const ta_limits *limits = &channel->cx->options.limits;
    if (channel_is_native(channel))
        return native_has_room(channel, target);
    return channel_unwritten(channel) < limits->target_credit_bytes &&
           channel->asks.count < limits->max_asks;
}

/* Fails with TA_EFULL. For the published actor, it has the owner told when there is room. */
int tai_outgoing_refuse(struct channel *channel, const struct target *target);

COLD int tai_outgoing_failed(ta_ctx *cx, const struct request *request);

/* As a proxy's `signal`. A plain peer is told nothing. */
void tai_outgoing_signal(struct channel *channel, const struct future *future, size_t credit);

static ALWAYS_INLINE void outgoing_note_ask(struct channel *channel, struct ask *ask,
                                            struct future *future, uint64_t offset)
{
    future->ask_id = ask->id;
    asks_commit(&channel->asks, ask, future->slot.handle, offset);
}

/* Cancels our watches, for whose answers a drain would wait in vain. */
void tai_outgoing_end_watches(struct channel *channel);
void tai_outgoing_end_streams(struct channel *channel);

/*
 * For a link that takes metadata, this byte begins a record in the output that is no message: a
 * size in 32 bits, and the metadata of the next message. Neither MessagePack nor JSON can begin
 * with it.
 */
enum { METADATA_RECORD = 0xc1, METADATA_RECORD_BYTES = 5 };

/* Before a call that may have metadata is written. A failure sets ta_last_error. */
int tai_outgoing_begin_metadata(struct channel *channel, const struct request *request);

/* The call could not be written after all. */
void tai_outgoing_take_back_metadata(struct channel *channel);

/* On an open channel. A failure sets ta_last_error. */
static ALWAYS_INLINE int outgoing_call(struct channel *channel, struct target *target,
                                       const struct request *request)
{
    if (unlikely(!outgoing_has_room(channel, target)))
        return tai_outgoing_refuse(channel, target);
    struct ask *ask = request->future ? asks_prepare(&channel->asks) : NULL;
    if (unlikely(request->future && !ask))
        return tai_error_no_memory(&channel->cx->error);

    if (request->context.serial && tai_outgoing_begin_metadata(channel, request) != TA_OK)
        return tai_outgoing_failed(channel->cx, request);

    struct outbound *out = &channel->out;
    uint64_t offset = out->queue.committed;
    bool is_sent =
        channel->dialect->write_call(channel, target, request, ask ? ask->id : 0) == TA_OK;
    if (likely(is_sent) && ask)
        outgoing_note_ask(channel, ask, request->future, offset);
    else if (likely(is_sent))
        out->last_tell_end = out->queue.committed;
    else if (request->context.serial)
        tai_outgoing_take_back_metadata(channel);
    channel_wrote_body(channel, is_sent);
    return likely(is_sent) ? TA_OK : tai_outgoing_failed(channel->cx, request);
}

#endif
