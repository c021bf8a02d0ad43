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

#include "actor/future/future.h"
#include "rpc/channel.h"

static inline bool native_has_room(const struct channel *channel, const struct target *target)
{
    const struct native *native = &channel->native;
    return credit_is_available(&target->credit) && credit_is_available(&native->channel_credit) &&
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

COLD int tai_outgoing_failed(ta_ctx *cx, const struct outgoing_call *request);

/* As a proxy's `signal`. A plain peer is told nothing, but a POST is hung up on. */
void tai_outgoing_signal(struct channel *channel, const struct future *future, size_t credit);

/* Cancels our watches, for whose answers a drain would wait in vain. */
void tai_outgoing_end_watches(struct channel *channel);
void tai_outgoing_end_streams(struct channel *channel);

/*
 * On a channel that posts, this byte begins a record in the output that is no message: a
 * size in 32 bits, and the metadata of the next message. Neither MessagePack nor JSON can begin
 * with it.
 */
enum { METADATA_RECORD = 0xc1, METADATA_RECORD_BYTES = 5 };

/* Before a call that has a context of its own is written. A failure sets ta_last_error. */
int tai_outgoing_begin_context(struct channel *channel, const struct outgoing_call *request);

/* The call could not be written. Gives the error. */
COLD int tai_outgoing_not_written(struct channel *channel, const struct outgoing_call *request);

/*
 * On an open channel that has room, with the dialect's writer. `future` is the request's. A failure
 * sets ta_last_error.
 */
static ALWAYS_INLINE int outgoing_call(struct channel *channel, struct target *target,
                                       const struct outgoing_call *request, struct future *future,
                                       write_call_fn *write)
{
    struct ask *ask = future ? asks_prepare(&channel->asks) : NULL;
    if (unlikely(future && !ask))
        return tai_error_no_memory(&channel->cx->error);
    if (request->context.serial && tai_outgoing_begin_context(channel, request) != TA_OK)
        return tai_outgoing_failed(channel->cx, request);

    if (ask) {
        ask->offset = channel->out.queue.committed;
        future->callee.ask_id = ask->id;
    }
    if (unlikely(write(channel, target, request, ask ? ask->id : 0) != TA_OK))
        return tai_outgoing_not_written(channel, request);
    if (ask)
        asks_commit(&channel->asks, ask, future);
    else
        channel->out.last_tell_end = channel->out.queue.committed;
    channel_queued(channel);
    return TA_OK;
}

/* As a dialect's `call`. It checks for room first. */
int tai_outgoing_call(struct channel *channel, struct target *target,
                      const struct outgoing_call *request);

#endif
