/*
 * A peer's calls to keyed actors.
 *
 * A call's key is known only once the call has been decoded, and then it can no longer wait in its
 * lane. So if its actor has no room, the decoded call is *parked*, and the lane waits behind it.
 *
 * - A lane has at most one parked call, whose memory is charged to the endpoint.
 * - A parked call counts as a waiting call. It is dropped if the endpoint fails.
 * - The calls behind it may be for other keys. So a parked ask is dropped soon after it is canceled
 *   or late.
 */
#ifndef RPC_KEYED_CALLS_H
#define RPC_KEYED_CALLS_H

#include "rpc/endpoint.h"

/* As `deliver`, for a target that is not an actor of this loop. It may be keyed. */
void tai_keyed_calls_deliver(struct endpoint *endpoint, struct export *lane, ta_handle to,
                             const struct incoming_call *call);

#endif
