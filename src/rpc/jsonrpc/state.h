/*
 * The state of the JSON-RPC dialect, and the error codes of its specification.
 */
#ifndef RPC_JSONRPC_STATE_H
#define RPC_JSONRPC_STATE_H

#include "codec/json/scan.h"
#include "rpc/endpoint.h"

enum {
    JSONRPC_PARSE_ERROR = -32700,
    JSONRPC_INVALID_REQUEST = -32600,
    JSONRPC_NO_METHOD = -32601,
    JSONRPC_INVALID_PARAMS = -32602,
    JSONRPC_INTERNAL_ERROR = -32603,
    JSONRPC_APPLICATION_ERROR = -32000,
};

struct jsonrpc {
    struct json_scan scan;  /* of the message at the front */
    struct envelope *large; /* that message, or the batch's next, while a large one waits */
    struct batch *batch;    /* the one being read */
    struct list saved_ids;
    struct list batches;
    uint8_t scanned; /* what `scan` has found: an enum json_scanned */
    bool has_begun;
};

static inline struct jsonrpc *jsonrpc_of(const struct endpoint *endpoint)
{
    return endpoint->dialect_state;
}

#endif
