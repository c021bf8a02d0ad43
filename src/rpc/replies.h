/*
 * What an endpoint owes its peer: the answers to its calls, as the endpoint's caller gives them.
 */
#ifndef RPC_REPLIES_H
#define RPC_REPLIES_H

#include "rpc/output.h"

/* An exchange waits for its tells, so that they run while their caller is still known. */
enum { SILENT_TOKEN = 2 };

/* As a dialect's `reply`, with its `write_reply`. */
caller_reply_fn tai_replies_send;

/* An answer may be what the endpoint's end or its waiting calls were waiting for. */
void tai_replies_wake(struct endpoint *endpoint);

static ALWAYS_INLINE void replies_count_answer(struct endpoint *endpoint)
{
    endpoint->calls.unanswered--;
    if (!endpoint_is_open(endpoint) || unlikely(endpoint_has_waiting_calls(endpoint)))
        tai_replies_wake(endpoint);
}

COLD int tai_replies_send_failed(struct endpoint *endpoint, uint64_t token,
                                 const ta_method *method);

/* As a caller's `reply`, with the dialect's writer. */
static ALWAYS_INLINE int replies_send(struct endpoint *endpoint, uint64_t token,
                                      const ta_method *method, const void *value,
                                      write_reply_fn *write)
{
    replies_count_answer(endpoint);
    if (unlikely(endpoint->output_lost || write(endpoint, token, method->result, value) != TA_OK))
        return tai_replies_send_failed(endpoint, token, method);
    endpoint_committed(endpoint);
    return TA_OK;
}

/* For a call that is not counted as owed. A token of 0 is a tell's. */
void tai_replies_send_error(struct endpoint *endpoint, uint64_t token, const ta_error *error,
                            bool is_refusal);

/* For a call that waits encoded. The second gives whether it has been canceled since the first. */
bool tai_replies_begin_waiting(struct endpoint *endpoint, uint64_t token);
bool tai_replies_end_waiting(struct endpoint *endpoint, uint64_t token);

/* Gives a stream credit; or, for 0, cancels the call. */
void tai_replies_signal(struct endpoint *endpoint, uint64_t token, size_t credit);

/* Visits each pending reply. `visit` may end it, and others. */
void tai_replies_each(struct endpoint *endpoint,
                      void (*exchange)(ta_ctx *cx, struct promise *promise, uint64_t word),
                      uint64_t word);

/* The caller has gone. */
void tai_replies_cancel_all(struct endpoint *endpoint);

/*
 * For an endpoint that is to end: fails the watches, which would keep it from that. Streams are
 * canceled too if the peer's session has ended, or if no more credit can come.
 */
void tai_replies_end_endless(struct endpoint *endpoint);

#endif
