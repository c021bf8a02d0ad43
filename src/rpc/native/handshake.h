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

/*
 * Starts a client's handshake. `old` is the connection to resume, or NULL. A connection that needs
 * no handshake opens at once.
 */
void tai_handshake_send(struct connection *connection, struct connection *old);

#endif
