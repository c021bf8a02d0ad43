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

struct parked_call {
    struct task task;
    struct export *lane; /* pinned */
    ta_handle target;
    struct record_queue call;
    size_t charge;
    struct list waiting; /* the task that resumes the lane */
    struct timer check;  /* for an ask: whether its caller has given up */
    uint32_t check_ms;   /* doubles with each check */
};

/* As `deliver`, for a target that is not an actor of this loop. It may be keyed. */
void tai_keyed_calls_deliver(struct endpoint *endpoint, struct export *lane, ta_handle to,
                             struct incoming_call call);

/* Drops the lane's parked call, if it has one. */
void tai_keyed_calls_drop(struct export *lane);

#endif
