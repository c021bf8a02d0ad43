/*
 * The dialect in which a connection starts, and in which an HTTP request is read.
 */
#ifndef TRANSPORT_PLAIN_DIALECT_H
#define TRANSPORT_PLAIN_DIALECT_H

#include "rpc/jsonrpc/jsonrpc.h"
#include "rpc/msgpackrpc/msgpackrpc.h"

static inline const struct dialect *plain_dialect(ta_format format)
{
    return format == TA_JSON ? &tai_jsonrpc_dialect : &tai_msgpackrpc_dialect;
}

#endif
