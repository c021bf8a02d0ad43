/*
 * The calling side that the plain dialects, JSON-RPC and MessagePack-RPC, have in common.
 *
 * - A plain peer grants no credit. The limit is on output that the driver has not taken.
 * - Any reference but the published one is called with its number before the name: "7.name".
 * - A reference is released by a call of rpc.release.
 */
#ifndef RPC_PLAIN_H
#define RPC_PLAIN_H

#include "rpc/endpoint.h"

/* These implement a dialect's `has_room`, `call` and `release`. */
bool tai_plain_has_room(const struct endpoint *endpoint, const struct target *target);
int tai_plain_call(struct endpoint *endpoint, struct target *target,
                   const struct outgoing_call *call);
void tai_plain_release(struct endpoint *endpoint, struct target *target, uint32_t count);

#endif
