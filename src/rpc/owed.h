/*
 * What a channel owes its peer: the answers to its calls, as the channel's caller gives them.
 */
#ifndef RPC_OWED_H
#define RPC_OWED_H

#include "rpc/channel.h"

/* An exchange waits for its tells, so that they run while their caller is still known. */
enum { UNSPOKEN_TOKEN = 2 };

/* Their owner is the channel. */
extern const struct caller_ops tai_owed_ops;
caller_reply_fn tai_owed_reply;

static inline size_t owed_most_queued(const struct channel *channel)
{
    return channel->cx->options.limits.max_unacked_bytes / 2;
}

/* Streams leave half of the room for output to calls. */
static inline bool owed_takes_items(const struct channel *channel)
{
    return queue_size(&channel->out.queue) < owed_most_queued(channel);
}

/* An answer may be what the channel's end or its waiting calls were waiting for. */
void tai_owed_wake(struct channel *channel);

static ALWAYS_INLINE void owed_answered(struct channel *channel)
{
    channel->in.owed--;
    if (!channel_is_sound(channel) || unlikely(channel_has_waiting_calls(channel)))
        tai_owed_wake(channel);
}

COLD int tai_owed_reply_failed(struct channel *channel, uint64_t token, const ta_method *method);

/* As a caller's `reply`, with the dialect's writer. */
static ALWAYS_INLINE int owed_reply(struct channel *channel, uint64_t token,
                                    const ta_method *method, const void *value,
                                    write_reply_fn *write)
{
    owed_answered(channel);
    if (unlikely(channel->output_lost || write(channel, token, method->result, value) != TA_OK))
        return tai_owed_reply_failed(channel, token, method);
    channel_queued(channel);
    return TA_OK;
}

/* For a call that is not counted as owed. A token of 0 is a tell's. */
void tai_owed_send_error(struct channel *channel, uint64_t token, const ta_error *error,
                         bool is_refusal);

/* For a call that waits encoded. The second gives whether it has been canceled since the first. */
bool tai_owed_begin_waiting(struct channel *channel, uint64_t token);
bool tai_owed_end_waiting(struct channel *channel, uint64_t token);

/* Gives a stream credit; or, for 0, cancels the call. */
void tai_owed_signal(struct channel *channel, uint64_t token, size_t credit);

/* Visits each pending reply. `visit` may end it, and others. */
void tai_owed_each(struct channel *channel,
                   void (*visit)(ta_ctx *cx, struct promise *promise, uint64_t word),
                   uint64_t word);

/* Ends the watches, and perhaps the streams, which would keep the channel from ever ending. */
void tai_owed_dismiss(struct channel *channel, bool streams_too);

/* The caller has gone. */
void tai_owed_cancel_all(struct channel *channel);

#endif
