/*
 * Replies to the peer's calls: sending them, and finding or canceling those that are pending.
 */
#ifndef RPC_REPLIES_H
#define RPC_REPLIES_H

#include "rpc/output.h"

/*
 * The token of a tell from an HTTP request. The request waits for its tells, so that they run while
 * their caller still exists. Nothing is written for this token.
 */
enum { SILENT_TOKEN = 2 };

/* Implements a dialect's `reply` with its `write_reply`. */
caller_reply_fn tai_replies_send;

/* After an answer: wakes the waiting calls, and the review of an endpoint that is ending. */
void tai_replies_wake(struct endpoint *endpoint);

/* Returns false if the answer cannot be written, because the output is lost. */
static ALWAYS_INLINE bool replies_count_answer(struct endpoint *endpoint)
{
    endpoint->calls.unanswered--;
    if (endpoint_is_open(endpoint) && likely(!endpoint_has_waiting_calls(endpoint)))
        return true;
    tai_replies_wake(endpoint);
    return !endpoint->output_lost;
}

COLD int tai_replies_send_failed(struct endpoint *endpoint, uint64_t token,
                                 const ta_method *method);

/* Implements a caller's `reply` with the given writer. */
static ALWAYS_INLINE int replies_send(struct endpoint *endpoint, uint64_t token,
                                      const ta_method *method, const void *value,
                                      write_reply_fn *write)
{
    if (unlikely(!replies_count_answer(endpoint) ||
                 write(endpoint, token, method->result, value) != TA_OK))
        return tai_replies_send_failed(endpoint, token, method);
    endpoint_committed(endpoint);
    return TA_OK;
}

/* Writes an error, and does not change `calls.unanswered`. The token of a tell is 0. */
void tai_replies_send_error(struct endpoint *endpoint, uint64_t token, const ta_error *error,
                            bool is_refusal);

/*
 * Mark a call as it enters and leaves a backlog. The first returns false if memory runs out. The
 * second returns whether the call was canceled in between.
 */
bool tai_replies_begin_waiting(struct endpoint *endpoint, uint64_t token);
bool tai_replies_end_waiting(struct endpoint *endpoint, uint64_t token);

/* Gives a stream credit; or, for 0, cancels the call. */
void tai_replies_signal(struct endpoint *endpoint, uint64_t token, size_t credit);

/* Visits each pending reply. `visit` may end it, and others. */
void tai_replies_each(struct endpoint *endpoint,
                      void (*visit)(ta_ctx *cx, struct promise *promise, uint64_t argument),
                      uint64_t argument);

/* Cancels the pending replies, because the caller has gone. */
void tai_replies_cancel_all(struct endpoint *endpoint);

/*
 * For an endpoint that is ending: fails the watches, which would otherwise keep it open. Streams
 * are canceled too if the peer's session has ended, or if no more credit can come.
 */
void tai_replies_end_watches_and_streams(struct endpoint *endpoint);

#endif
