/*
 * A splice: a gateway's caller, joined to a tunnel byte for byte. The connection is between the
 * caller and the instance alone, so it resumes through any gateway.
 */
#ifndef CLUSTER_SPLICE_H
#define CLUSTER_SPLICE_H

#include "rpc/endpoint.h"

/* As a endpoint_owner's `pass_on`, for a gateway's connection that holds a handshake. */
void tai_splice_open(struct endpoint_owner *owner, struct endpoint *endpoint, unsigned loop);

#endif
