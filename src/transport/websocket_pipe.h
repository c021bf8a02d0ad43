/*
 * WebSocket as a layer. A plain dialect uses its message boundaries. The native dialect treats it
 * as a stream of bytes.
 */
#ifndef TRANSPORT_WEBSOCKET_PIPE_H
#define TRANSPORT_WEBSOCKET_PIPE_H

#include "transport/layer.h"

/* Takes over the pipe of an upgraded HTTP connection. Returns NULL if memory runs out. */
struct pipe *tai_websocket_pipe(struct layer *upgraded, bool is_server, bool compresses);

/* Returns the Sec-WebSocket-Accept for a Sec-WebSocket-Key. It is empty on failure. */
struct phrase tai_websocket_accept(struct span key);

/* Returns a random Sec-WebSocket-Key. */
struct phrase tai_websocket_key(struct host *host);

#endif
