/*
 * Reports our tells that a native peer will never run. They are counted, logged, and reported by
 * ta_flush. A relay also tells their sender.
 */
#ifndef RPC_NATIVE_LOST_TELLS_H
#define RPC_NATIVE_LOST_TELLS_H

#include "rpc/endpoint.h"

/* Call this when the peer has refused `count` tells. */
void tai_native_report_lost_tells(struct endpoint *endpoint, size_t count, const ta_error *why);

/* Call this when the peer has closed. The tells that it has not acknowledged are lost. */
void tai_native_report_unconfirmed_tells(struct endpoint *endpoint);

#endif
