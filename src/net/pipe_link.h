/*
 * The link over a pipe: moves bytes between the pipe and a channel.
 */
#ifndef NET_PIPE_LINK_H
#define NET_PIPE_LINK_H

#include "rpc/channel.h"

/* A new channel that owns the pipe. If memory runs out: NULL, and the pipe is closed. */
struct channel *tai_pipe_link_open(ta_ctx *cx, struct pipe *pipe, const struct pipe_peer *peer,
                                   struct channel_owner *owner, struct channel_options options);

/* Has the link count as a connection of this quota, in which it has been entered. */
void tai_pipe_link_count(struct channel *channel, uint32_t quota);

/* Takes the pipe, and its place in a quota, back from a channel that is about to go. */
SHARED struct pipe *tai_pipe_link_take(struct channel *channel, uint32_t *quota);

/* The size of the plain message that this output begins with. A message lies in one piece. */
size_t tai_link_message_size(const struct channel *channel, struct span bytes);

#endif
