/*
 * Outgoing calls, and the credit that they need.
 *
 * - A native call needs a positive balance, for its target and for the channel, and may overdraw
 *   it. Replies and control frames cost nothing, so two full peers cannot deadlock.
 * - A plain peer gives no credit, so what the link has not yet taken stands in for it.
 */
#ifndef RPC_OUTGOING_H
#define RPC_OUTGOING_H

#include "rpc/channel.h"

/* Whether calls can go on this channel at all. */
static inline bool outgoing_is_open(const struct channel *channel)
{
    return channel->phase == PHASE_OPEN &&
           !(channel->in.ended | channel->out.lost | channel->doomed);
}

static inline bool native_has_room(const struct channel *channel)
{
    const struct native *native = &channel->native;
    return native->target_credit > 0 && native->channel_credit > 0 &&
           channel->asks.count < native->max_asks;
}

static inline bool outgoing_has_room(const struct channel *channel)
{
    const ta_limits *limits = &channel->cx->options.limits;
    if (channel_is_native(channel))
        return native_has_room(channel);
    return channel_unwritten(channel) < limits->target_credit_bytes &&
           channel->asks.count < limits->max_asks;
}

/* Fails with TA_EFULL, and has the owner told when there is room. */
int tai_outgoing_refuse(struct channel *channel);

COLD int tai_outgoing_failed(ta_ctx *cx, const struct request *request);

/* On an open channel. A failure sets ta_last_error. */
static ALWAYS_INLINE int outgoing_call(struct channel *channel, const struct request *request)
{
    if (unlikely(!outgoing_has_room(channel)))
        return tai_outgoing_refuse(channel);
    struct ask *ask = request->future ? asks_prepare(&channel->asks) : NULL;
    if (unlikely(request->future && !ask))
        return tai_error_no_memory(&channel->cx->error);

    struct outbound *out = &channel->out;
    uint64_t offset = out->queue.committed;
    if (unlikely(channel->dialect->write_call(channel, request, ask ? ask->id : 0) != TA_OK))
        return tai_outgoing_failed(channel->cx, request);
    if (ask)
        asks_commit(&channel->asks, ask, request->future, offset);
    else
        out->last_tell_end = out->queue.committed;
    channel_queued(channel);
    return TA_OK;
}

#endif
