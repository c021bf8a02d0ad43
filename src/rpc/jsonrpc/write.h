/*
 * Writes JSON-RPC 2.0 messages. Each message is one line.
 */
#ifndef RPC_JSONRPC_WRITE_H
#define RPC_JSONRPC_WRITE_H

#include "rpc/dialect.h"

/* For the dialect's table. */
write_call_fn tai_jsonrpc_write_call;
write_reply_fn tai_jsonrpc_write_reply;
int tai_jsonrpc_write_error(struct endpoint *endpoint, uint64_t token, const ta_error *error,
                            bool is_refusal);

/* These write stream items for a dialect. Each item is one line of JSON, with no envelope. */
ptrdiff_t tai_jsonrpc_write_line(struct endpoint *endpoint, uint64_t token, const ta_type *type,
                                 const void *value);
ptrdiff_t tai_jsonrpc_write_shared_lines(struct endpoint *endpoint, uint64_t token,
                                         struct shared_items items);

/* Answers a message that is not a valid call. `number` is a JSON-RPC error code. */
COLD void tai_jsonrpc_refuse(struct endpoint *endpoint, struct span id, int number,
                             const ta_error *error);

#endif
