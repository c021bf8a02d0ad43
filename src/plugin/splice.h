/*
 * A splice: copies bytes between a gateway's caller and a pipe to an instance. Only gateway.c uses
 * it; it is not part of the plugin's interface.
 *
 * - The connection is between the caller and the instance alone, so it can resume through any
 *   gateway.
 * - The splice changes only the token in the caller's handshake.
 * - It reads from one side only when all earlier bytes have been written to the other.
 */
#ifndef PLUGIN_SPLICE_H
#define PLUGIN_SPLICE_H

#include "rpc/endpoint.h"

/* A gateway's `pass_on`. It takes the link of a connection whose input begins with a handshake. */
void tai_splice_open(struct endpoint_owner *owner, struct endpoint *endpoint, unsigned loop);

#endif
