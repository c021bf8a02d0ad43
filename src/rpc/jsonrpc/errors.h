/*
 * Converts the `error` of a JSON-RPC response, which may come from any server, to a ta_error.
 */
#ifndef RPC_JSONRPC_ERRORS_H
#define RPC_JSONRPC_ERRORS_H

#include "loop/loop.h"

/* The result's strings are in the loop's arena. */
ta_error tai_jsonrpc_read_error(ta_ctx *cx, ta_value error);

#endif
