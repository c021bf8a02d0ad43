/*
 * The JSON-RPC 2.0 dialect. docs/protocol.md says what we add to the specification.
 */
#ifndef RPC_JSONRPC_JSONRPC_H
#define RPC_JSONRPC_JSONRPC_H

#include "rpc/dialect.h"
#include "rpc/jsonrpc/write.h"

extern const struct dialect tai_jsonrpc_dialect;

#endif
