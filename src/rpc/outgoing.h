/*
 * Outgoing calls, and the credit that they need.
 *
 * - A native call needs a positive balance, both for its target and for the connection, and may
 *   overdraw it. Replies and control frames cost nothing, so two full peers cannot deadlock.
 * - A plain peer grants no credit. The limit there is on output that the driver has not taken.
 * - Metadata goes in a native frame, if the peer accepts it, or in the headers of a POST. The plain
 *   dialects have no other place for it.
 */
#ifndef RPC_OUTGOING_H
#define RPC_OUTGOING_H

#include "actor/future/future.h"
#include "rpc/output.h"

/* Fails with TA_EFULL. For the published actor, the owner is told when there is room again. */
int tai_outgoing_refuse(struct endpoint *endpoint, const struct target *target);

COLD int tai_outgoing_failed(ta_ctx *cx, const struct outgoing_call *call);

/* Implements a proxy's `signal`. A plain peer is told nothing, but a canceled POST is closed. */
void tai_outgoing_signal(struct endpoint *endpoint, const struct future *future, size_t credit);

/* These cancel and fail our watches and our streams, which a drain could wait for in vain. */
void tai_outgoing_end_watches(struct endpoint *endpoint);
void tai_outgoing_end_streams(struct endpoint *endpoint);

/* Checks the metadata of a call that has its own context. A failure sets ta_last_error. */
int tai_outgoing_check_context(struct endpoint *endpoint, const struct outgoing_call *call);

/*
 * Writes a call with the dialect's writer. The endpoint must be open, and have room. `future` must
 * be the call's. A failure sets ta_last_error.
 */
static ALWAYS_INLINE int outgoing_call(struct endpoint *endpoint, struct target *target,
                                       const struct outgoing_call *call, struct future *future,
                                       write_call_fn *write)
{
    struct ask *ask = future ? asks_prepare(&endpoint->asks) : NULL;
    if (unlikely(future && !ask))
        return tai_error_no_memory(&endpoint->cx->error);
    if (call->context.serial && tai_outgoing_check_context(endpoint, call) != TA_OK)
        return tai_outgoing_failed(endpoint->cx, call);

    if (ask) {
        ask->offset = endpoint->out.queue.committed;
        future->callee.ask_id = ask->id;
    }
    if (unlikely(write(endpoint, target, call, ask ? ask->id : 0) != TA_OK))
        return tai_outgoing_failed(endpoint->cx, call);
    if (ask)
        asks_commit(&endpoint->asks, ask, future);
    else
        endpoint->out.last_tell_end = endpoint->out.queue.committed;
    endpoint_committed(endpoint);
    return TA_OK;
}

/* For an endpoint that has lost its peer. */
static inline bool outgoing_may_have_arrived(const struct endpoint *endpoint, const struct ask *ask)
{
    return ask->offset <
           (endpoint->peer_has_closed ? endpoint_confirmed(endpoint) : endpoint->out.written);
}

/* Whether every call written so far has reached the peer, as far as the dialect can tell. */
bool tai_outgoing_is_flushed(const struct endpoint *endpoint);

#endif
