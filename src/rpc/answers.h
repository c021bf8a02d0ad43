/*
 * What comes back for our calls: replies, and the items of streams. Taking one is inline, so that a
 * dialect runs a batch of steps in one loop.
 */
#ifndef RPC_ANSWERS_H
#define RPC_ANSWERS_H

#include "actor/stream/stream.h"
#include "rpc/coding.h"

/* Whether the body can be read now, as a result or an item for this ask, which may be NULL. */
bool tai_answer_await(struct endpoint *endpoint, const struct ask *ask, struct body body,
                      bool is_item);

void tai_answer_end_stream(struct endpoint *endpoint, struct future *future, struct body body);

/* For a result that could not be read, or that has references in it. */
void tai_answer_conclude(struct endpoint *endpoint, struct future *future, void *place, int status);

/* Ends the future, which is pending. `is_bare` is a constant, true only if future_is_bare. */
static ALWAYS_INLINE void answer_take(struct endpoint *endpoint, struct future *future,
                                      const struct body *body, bool is_bare)
{
    ta_ctx *cx = endpoint->cx;
    struct rpc_loop *rpc = rpc_loop(cx);
    if (!is_bare && unlikely(future->flags & FUTURE_STREAM)) {
        tai_answer_end_stream(endpoint, future, *body);
        return;
    }
    size_t serial = cx->arena.serial;
    rpc->handles.has_any = false;
    void *place = future_result_storage(cx, future);
    int status = likely(place) ? endpoint_decode(endpoint, body, future->type, place)
                               : tai_error_no_memory(&rpc->error);
    if (unlikely(status != TA_OK || rpc->handles.has_any))
        tai_answer_conclude(endpoint, future, place, status);
    else
        future_arrived(cx, future, place, serial, is_bare);
}

/* The same, out of line, for a future that may have ended. */
void tai_answer_take(struct endpoint *endpoint, ta_handle handle, struct body body);

void tai_answer_take_item(struct endpoint *endpoint, ta_handle handle, struct body body,
                          size_t cost);

#endif
