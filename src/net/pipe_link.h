/*
 * The link over a byte pipe: moves bytes between the pipe and a channel.
 */
#ifndef NET_PIPE_LINK_H
#define NET_PIPE_LINK_H

#include "rpc/channel.h"

/* A new channel that owns the pipe. If memory runs out: NULL, and the pipe is closed. */
struct channel *tai_pipe_link_open(ta_ctx *cx, struct pipe *pipe, struct channel_owner *owner,
                                   struct channel_options options);

#endif
