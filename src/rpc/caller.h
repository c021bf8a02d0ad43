/*
 * Implements the caller interface for an endpoint. Through it, actors answer the peer, stream to
 * it, and log it in.
 */
#ifndef RPC_CALLER_H
#define RPC_CALLER_H

#include "actor/future/caller.h"

/* Their `owner` is the endpoint. */
extern const struct caller_ops tai_endpoint_caller_ops;

#endif
