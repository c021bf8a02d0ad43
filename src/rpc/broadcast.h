/*
 * Broadcasts: a published value is encoded once, and shared by all endpoints that would write the
 * same bytes.
 *
 * - Endpoints share an encoding if they have the same format, options and shape numbers. After a
 *   few different numberings, the remaining endpoints share an encoding without shapes.
 * - A value that contains a reference is encoded for each endpoint, since reference numbers belong
 *   to one endpoint.
 * - A value that cannot be written for an endpoint is skipped there, and counted as undelivered. So
 *   no publisher can end a subscription, and no subscriber can make publishing fail.
 */
#ifndef RPC_BROADCAST_H
#define RPC_BROADCAST_H

#include "actor/stream/publication.h"
#include "rpc/endpoint.h"

/* These implement a caller's `publication`, for an endpoint that has room, and its `can_take`. */
ptrdiff_t tai_broadcast_put(struct endpoint *endpoint, uint64_t token,
                            struct publication *publication);
bool tai_broadcast_can_take(void *owner, struct publication *publication);

/* Implements a caller's `batch`. It takes only items that already have a suitable encoding. */
struct topic_batch;
ptrdiff_t tai_broadcast_put_batch(struct endpoint *endpoint, uint64_t token,
                                  struct topic_batch *batch, size_t room);

#endif
