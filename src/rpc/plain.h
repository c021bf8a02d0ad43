/*
 * What the plain dialects, JSON-RPC and MessagePack-RPC, do alike when they call a peer.
 *
 * - A plain peer grants no credit. Output that the driver has not taken stands in for it.
 * - Any reference but the published one is called by its number before the name, as in "7.name".
 * - A reference is given back by a call of rpc.release.
 */
#ifndef RPC_PLAIN_H
#define RPC_PLAIN_H

#include "rpc/endpoint.h"

/* As a dialect's `has_room`, `call` and `release`. */
bool tai_plain_has_room(const struct endpoint *endpoint, const struct target *target);
int tai_plain_call(struct endpoint *endpoint, struct target *target,
                   const struct outgoing_call *request);
void tai_plain_release(struct endpoint *endpoint, struct target *target, uint32_t count);

#endif
