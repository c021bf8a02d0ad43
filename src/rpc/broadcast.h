/*
 * Broadcasts: a published value is encoded once for all the endpoints that write it alike.
 *
 * - Endpoints write it alike if they have the same format and options, and have given its shapes
 * the same numbers. Past a few such numberings, the other endpoints share one without shapes.
 * - A value that holds a reference is encoded for each endpoint, since the numbers are its own.
 * - A value that cannot be written for an endpoint is left out there, and counted as undelivered.
 * So no publisher can end a subscription, and no subscriber can make publishing fail.
 */
#ifndef RPC_BROADCAST_H
#define RPC_BROADCAST_H

#include "actor/stream/publication.h"
#include "rpc/endpoint.h"

/* These are as a caller's `publication`, on an endpoint that has room, and its `can_take`. */
ptrdiff_t tai_broadcast_put(struct endpoint *endpoint, uint64_t token,
                            struct publication *publication);
bool tai_broadcast_can_take(void *owner, struct publication *publication);

/* As a caller's `run`. It takes those that have been encoded for such an endpoint already. */
struct topic_batch;
ptrdiff_t tai_broadcast_put_batch(struct endpoint *endpoint, uint64_t token,
                                  struct topic_batch *run, size_t room);

#endif
