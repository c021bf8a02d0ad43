/*
 * The JSON-RPC 2.0 dialect. docs/protocol.md says what we add to the specification.
 */
#ifndef RPC_JSONRPC_JSONRPC_H
#define RPC_JSONRPC_JSONRPC_H

#include "rpc/dialect.h"

extern const struct dialect tai_jsonrpc_dialect;

/* As a dialect's writers of items. Each item is one line of JSON, with no envelope. */
ptrdiff_t tai_jsonrpc_write_line(struct endpoint *endpoint, uint64_t token, const ta_type *type,
                                 const void *value);
ptrdiff_t tai_jsonrpc_write_shared_lines(struct endpoint *endpoint, uint64_t token,
                                         struct shared_items items);

#endif
