/*
 * WebSocket as a layer. A plain dialect uses its messages; to the native one they are only bytes.
 */
#ifndef TRANSPORT_WEBSOCKET_PIPE_H
#define TRANSPORT_WEBSOCKET_PIPE_H

#include "transport/layer.h"

/* Takes over the pipe of an HTTP connection that has been upgraded. NULL if memory runs out. */
struct pipe *tai_websocket_pipe(struct layer *upgraded, bool is_server, bool compresses);

/* The answer to a Sec-WebSocket-Key. It is empty on failure. */
struct phrase tai_websocket_accept(struct span key);

/* A new key. */
struct phrase tai_websocket_key(struct host *host);

#endif
