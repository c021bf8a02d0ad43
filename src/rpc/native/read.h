/*
 * The native dialect: reading frames. A frame that breaks the protocol closes the connection. A
 * body that is wrong fails only its own call.
 */
#ifndef RPC_NATIVE_READ_H
#define RPC_NATIVE_READ_H

#include "rpc/native/state.h"

/* For the dialect's table. */
size_t tai_native_read(struct endpoint *endpoint, const uint8_t *bytes, size_t size);
void tai_native_read_remains(struct endpoint *endpoint, const uint8_t *bytes, size_t size);

#endif
