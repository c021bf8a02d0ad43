/*
 * Accepting connections at a listening socket, and distributing them over the loops.
 */
#ifndef SERVER_ACCEPT_H
#define SERVER_ACCEPT_H

#include "server/listening_socket.h"

void tai_accept_start(struct listening_socket *socket);

/* An acceptor's `ready`. Its owner is the listening socket. */
void tai_accept_on_ready(void *owner);

#endif
