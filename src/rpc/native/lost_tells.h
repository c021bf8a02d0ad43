/*
 * Tells of ours that a native peer will never run: they are counted, logged, reported by ta_flush,
 * and at a relay passed back to their sender.
 */
#ifndef RPC_NATIVE_LOST_TELLS_H
#define RPC_NATIVE_LOST_TELLS_H

#include "rpc/endpoint.h"

/* The peer has refused so many. */
void tai_tells_lost(struct endpoint *endpoint, size_t count, const ta_error *why);

/* The peer has said its last, so those that it has not acknowledged are lost. */
void tai_tells_lose_unconfirmed(struct endpoint *endpoint);

#endif
