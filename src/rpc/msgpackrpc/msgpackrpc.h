/*
 * The MessagePack-RPC dialect. It writes exactly what the specification says, and reads what real
 * clients send.
 *
 *     [0, id, method, params]    [1, id, error, result]    [2, method, params]
 */
#ifndef RPC_MSGPACKRPC_MSGPACKRPC_H
#define RPC_MSGPACKRPC_MSGPACKRPC_H

#include "rpc/dialect.h"

extern const struct dialect tai_msgpackrpc_dialect;

#endif
