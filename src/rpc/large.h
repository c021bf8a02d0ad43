/*
 * Large bodies are decoded on the pool, so that no message holds a loop for long.
 *
 * - The reader of such a message waits, and then reads it again. That time, endpoint_decode finds
 * the value ready. A value that is not claimed at once is thrown away.
 * - A loop has one such job at a time, so they take no more than max_decoded_bytes together.
 * - The job touches nothing of the endpoint, which may end meanwhile. It keeps the input's block.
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

/* Whether the pool has decoded these bytes. */
bool tai_large_is_ready(const struct rpc_loop *rpc, struct span bytes);

/*
 * These give true if the body can be decoded now. Otherwise the caller must stall the lane, whose
 * task will run; or, for an answer, the endpoint has stopped reading until then.
 */
bool tai_large_await_call(struct endpoint *endpoint, struct export *lane, const struct body *body,
                          const ta_type *type);
bool tai_large_await_answer(struct endpoint *endpoint, const struct body *body,
                            const ta_type *type);

/* As endpoint_decode, whose decoder is set. */
int tai_large_decode(struct endpoint *endpoint, const struct body *body, const ta_type *type,
                     void *value);

/* Work on a text of a plain dialect. It gives a block from ta_alloc; or NULL, with the error set.
 */
typedef void *large_fn(struct decoder *decoder, struct span text);

/* Waits as for an answer, and gives TA_LATER then. An error is the hub's. */
int tai_large_run(struct endpoint *endpoint, struct span text, large_fn *work, void **result);

void tai_large_close(struct rpc_loop *rpc);

#endif
