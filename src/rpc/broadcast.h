/*
 * Broadcasts: a published value is encoded once for all the channels that write it alike.
 *
 * - Channels write it alike if they have the same format and options, and have given its shapes the
 *   same numbers. Past a few such numberings, the other channels share one without shapes.
 * - A value that holds a reference is encoded for each channel, since the numbers are its own.
 * - A value that cannot be written for a channel is left out there, and counted as undelivered. So
 *   no publisher can end a subscription, and no subscriber can make publishing fail.
 */
#ifndef RPC_BROADCAST_H
#define RPC_BROADCAST_H

#include "actor/stream/publication.h"
#include "rpc/channel.h"

/* These are as a caller's `publication`, on a channel that has room, and its `can_take`. */
ptrdiff_t tai_broadcast_put(struct channel *channel, uint64_t token,
                            struct publication *publication);
bool tai_broadcast_can_take(void *owner, struct publication *publication);

/* As a caller's `run`. It takes those that have been encoded for such a channel already. */
struct topic_batch;
ptrdiff_t tai_broadcast_put_run(struct channel *channel, uint64_t token, struct topic_batch *run,
                                size_t room);

#endif
