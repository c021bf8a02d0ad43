/*
 * Reading the requests of an HTTP connection, and timing out those that come too slowly.
 */
#ifndef SERVER_HTTP_READING_H
#define SERVER_HTTP_READING_H

#include "server/http/connection.h"

/* Serves a new connection. It takes the pipe, and its place in the quota. */
void tai_http_accept(ta_ctx *cx, struct listening_socket *socket, struct pipe *pipe,
                     const struct admission *admission);

#endif
