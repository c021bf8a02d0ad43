/*
 * Large bodies are decoded on the thread pool, so that no message blocks a loop for long.
 *
 * - The reader of such a message waits, and then reads it again. This time, endpoint_decode finds
 *   the value ready. A value that is not claimed at once is discarded.
 * - A loop runs one such job at a time, so the jobs never take more than max_decoded_bytes.
 * - The job never touches the endpoint, which may end meanwhile. It keeps the input's block alive.
 * - An answer that has a reference inside a collection, or behind a pointer, is decoded on the loop
 *   after all. See late_handles.h.
 */
#ifndef RPC_LARGE_H
#define RPC_LARGE_H

#include "base/host.h"
#include "codec/decoder.h"

#define LARGE_BODY (2 * MIB)

struct body;
struct endpoint;
struct export;
struct rpc_loop;

/* Whether the thread pool has finished decoding these bytes. */
bool tai_large_body_is_ready(const struct rpc_loop *rpc, struct span bytes);

/*
 * These return true if the body can be decoded now. Otherwise, for a call, the caller must stall
 * the lane, whose task runs when the body is ready. For an answer, the input is already stalled.
 */
bool tai_large_body_await_call(struct endpoint *endpoint, struct export *lane,
                               const struct body *body, const ta_type *type);
bool tai_large_body_await_answer(struct endpoint *endpoint, const struct body *body,
                                 const ta_type *type);

/* The part of endpoint_decode for large bodies. The decoder must be set up. */
int tai_large_body_decode(struct endpoint *endpoint, const struct body *body, const ta_type *type,
                          void *value);

/* Parses a plain dialect's text. Returns memory from ta_alloc; or NULL, with the error set. */
typedef void *large_fn(struct decoder *decoder, struct span text);

/*
 * Runs `work` on the thread pool, and returns TA_LATER with the input stalled. Call it again for
 * the result. A failure sets rpc_loop's error.
 */
int tai_large_body_run(struct endpoint *endpoint, struct span text, large_fn *work, void **result);

void tai_large_body_close(struct rpc_loop *rpc);

#endif
