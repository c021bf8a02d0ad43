/*
 * Opening and ending an endpoint. Only its driver calls these.
 */
#ifndef RPC_LIFETIME_H
#define RPC_LIFETIME_H

#include "rpc/endpoint.h"

/* The arguments of tai_endpoint_init. */
struct endpoint_setup {
    const struct pipe_peer *peer;
    struct endpoint_owner *owner;
    const struct endpoint_driver *driver;
    const struct dialect *dialect;
    struct endpoint_options options;
    size_t size; /* of the driver's struct, which contains the endpoint */
};

/* `endpoint` must be all zeros. Returns false if memory runs out; then there is nothing to free. */
bool tai_endpoint_init(struct endpoint *endpoint, ta_ctx *cx, const struct endpoint_setup *setup);

/* Sends TA_EVENT_CONNECTED to the owner, once. */
void tai_endpoint_announce(struct endpoint *endpoint);

/* Fails our asks in flight. Call it when no answer can come any more. */
void tai_endpoint_fail_asks(struct endpoint *endpoint);

/* Fails our asks, cancels the peer's calls, drops all references, and tells the owner. */
void tai_endpoint_end(struct endpoint *endpoint);

/* Call this after tai_endpoint_end. It leaves the session, and frees all but the struct itself. */
void tai_endpoint_free(struct endpoint *endpoint);

#endif
