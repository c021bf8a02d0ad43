/*
 * The link over a pipe: moves bytes between the pipe and a connection.
 */
#ifndef TRANSPORT_PIPE_LINK_H
#define TRANSPORT_PIPE_LINK_H

#include "transport/connection.h"

/* Opens a connection that owns the pipe. If memory runs out, closes the pipe and returns NULL. */
struct connection *tai_pipe_link_open(ta_ctx *cx, struct pipe *pipe, const struct pipe_peer *peer,
                                      struct endpoint_owner *owner,
                                      struct connection_options options);

/* The link already counts as a connection in this quota. It will leave the quota when it closes. */
void tai_pipe_link_set_quota(struct connection *connection, uint32_t quota);

/* Takes the pipe, and its place in a quota, back from a connection that is about to go. */
struct pipe *tai_pipe_link_take(struct connection *connection, uint32_t *quota);

#endif
