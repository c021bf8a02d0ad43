/*
 * Answers to our calls: replies, and the items of streams.
 *
 * Taking an answer is inline, so that a dialect runs a batch of steps in one loop.
 */
#ifndef RPC_ANSWERS_H
#define RPC_ANSWERS_H

#include "actor/stream/stream.h"
#include "rpc/coding.h"

/* Returns true if the body can be decoded now, as the ask's result or item. `ask` may be NULL. */
bool tai_answer_await(struct endpoint *endpoint, const struct ask *ask, struct body body,
                      bool is_item);

void tai_answer_end_stream(struct endpoint *endpoint, struct future *future, struct body body);

/* The slow path of answer_take, for a result that failed to decode or contains references. */
void tai_answer_finish(struct endpoint *endpoint, struct future *future, void *storage, int status);

/* Completes a pending future. `is_bare` is a constant, and may be true only if future_is_bare. */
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
    void *storage = future_result_storage(cx, future);
    int status = likely(storage) ? endpoint_decode(endpoint, body, future->type, storage)
                                 : tai_error_no_memory(&rpc->error);
    if (unlikely(status != TA_OK || rpc->handles.has_any))
        tai_answer_finish(endpoint, future, storage, status);
    else
        future_arrived(cx, future, storage, serial, is_bare);
}

/* As answer_take, but out of line, and the future may have ended. */
void tai_answer_take(struct endpoint *endpoint, ta_handle handle, struct body body);

void tai_answer_take_item(struct endpoint *endpoint, ta_handle handle, struct body body,
                          size_t cost);

#endif
