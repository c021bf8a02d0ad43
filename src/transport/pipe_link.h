/*
 * The link over a pipe: moves bytes between the pipe and a connection.
 */
#ifndef TRANSPORT_PIPE_LINK_H
#define TRANSPORT_PIPE_LINK_H

#include "transport/connection.h"

/* A new connection that owns the pipe. If memory runs out: NULL, and the pipe is closed. */
struct connection *tai_pipe_link_open(ta_ctx *cx, struct pipe *pipe, const struct pipe_peer *peer,
                                      struct endpoint_owner *owner,
                                      struct connection_options options);

/* Has the link count as a connection of this quota, in which it has been entered. */
void tai_pipe_link_count(struct connection *connection, uint32_t quota);

/* Takes the pipe, and its place in a quota, back from a connection that is about to go. */
SHARED struct pipe *tai_pipe_link_take(struct connection *connection, uint32_t *quota);

#endif
