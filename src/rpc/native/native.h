/*
 * The native dialect: binary frames with credit, acknowledgements, streams and references. It runs
 * only on a connection, whose handshake switches to it.
 */
#ifndef RPC_NATIVE_NATIVE_H
#define RPC_NATIVE_NATIVE_H

#include "rpc/dialect.h"

extern const struct dialect tai_native_dialect;

#endif
