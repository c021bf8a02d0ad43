/*
 * The handshake: one plain request, rpc.hello, and its answer. By it two peers agree to switch to
 * the native dialect, show a token or a session, and resume an earlier connection. A plain client
 * skips it, or only shows a token with rpc.auth.
 */
#ifndef RPC_NATIVE_HANDSHAKE_H
#define RPC_NATIVE_HANDSHAKE_H

#include "transport/connection.h"

/* For the options of each connection. */
extern const struct handshake tai_handshake;

/* For a client. `old` is the connection to resume, or NULL. If it needs none, it is opened. */
void tai_handshake_send(struct connection *connection, struct connection *old);

#endif
