/*
 * Reads JSON-RPC 2.0 messages. A message may span lines, or share a line with others.
 *
 * - A batch is first checked as a whole, since none of it may run if it is malformed. Its requests
 *   are then read one by one, so that it can wait for room between any two.
 * - A client answers only messages that name a method, and none over POST. Any other message may
 *   itself be an answer, and the two sides would answer each other for ever.
 */
#ifndef RPC_JSONRPC_READ_H
#define RPC_JSONRPC_READ_H

#include "rpc/endpoint.h"

/* For the dialect's table. */
size_t tai_jsonrpc_read(struct endpoint *endpoint, const uint8_t *bytes, size_t size);
void tai_jsonrpc_read_remains(struct endpoint *endpoint, const uint8_t *bytes, size_t size);

#endif
