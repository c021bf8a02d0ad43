/*
 * Outgoing calls, and the credit that they need.
 *
 * - A native call needs a positive balance, for its target and for the endpoint, and may overdraw
 *   it. Replies and control frames cost nothing, so two full peers cannot deadlock.
 * - A plain peer gives no credit, so what the link has not yet taken stands in for it.
 * - Metadata goes in a native frame, if the peer takes it, or in the headers of a POST. No other
 *   way has a place for it.
 */
#ifndef RPC_OUTGOING_H
#define RPC_OUTGOING_H

#include "actor/future/future.h"
#include "rpc/output.h"

/* Fails with TA_EFULL. For the published actor, it has the owner told when there is room. */
int tai_outgoing_refuse(struct endpoint *endpoint, const struct target *target);

COLD int tai_outgoing_failed(ta_ctx *cx, const struct outgoing_call *request);

/* As a proxy's `signal`. A plain peer is told nothing, but a POST is hung up on. */
void tai_outgoing_signal(struct endpoint *endpoint, const struct future *future, size_t credit);

/* Cancels our watches, for whose answers a drain would wait in vain. */
void tai_outgoing_end_watches(struct endpoint *endpoint);
void tai_outgoing_end_streams(struct endpoint *endpoint);

/* Before a call that has a context of its own is written. A failure sets ta_last_error. */
int tai_outgoing_check_context(struct endpoint *endpoint, const struct outgoing_call *request);

/*
 * On an open endpoint that has room, with the dialect's writer. `future` is the request's. A
 * failure sets ta_last_error.
 */
static ALWAYS_INLINE int outgoing_call(struct endpoint *endpoint, struct target *target,
                                       const struct outgoing_call *request, struct future *future,
                                       write_call_fn *write)
{
    struct ask *ask = future ? asks_prepare(&endpoint->asks) : NULL;
    if (unlikely(future && !ask))
        return tai_error_no_memory(&endpoint->cx->error);
    if (request->context.serial && tai_outgoing_check_context(endpoint, request) != TA_OK)
        return tai_outgoing_failed(endpoint->cx, request);

    if (ask) {
        ask->offset = endpoint->out.queue.committed;
        future->callee.ask_id = ask->id;
    }
    if (unlikely(write(endpoint, target, request, ask ? ask->id : 0) != TA_OK))
        return tai_outgoing_failed(endpoint->cx, request);
    if (ask)
        asks_commit(&endpoint->asks, ask, future);
    else
        endpoint->out.last_tell_end = endpoint->out.queue.committed;
    endpoint_committed(endpoint);
    return TA_OK;
}

/* Whether every call written so far has reached the peer, as far as the dialect can tell. */
bool tai_outgoing_is_flushed(const struct endpoint *endpoint);

#endif
