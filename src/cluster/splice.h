/*
 * A splice: a gateway's caller, joined to a tunnel byte for byte. The channel is between the caller
 * and the instance alone, so it resumes through any gateway.
 */
#ifndef CLUSTER_SPLICE_H
#define CLUSTER_SPLICE_H

#include "rpc/channel.h"

/* As a channel_owner's `pass_on`, for a gateway's channel that holds a greeting. */
void tai_splice_open(struct channel_owner *owner, struct channel *channel, unsigned loop);

#endif
