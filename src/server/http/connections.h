/*
 * All the HTTP connections of a loop, for closing them and for load shedding.
 */
#ifndef SERVER_HTTP_CONNECTIONS_H
#define SERVER_HTTP_CONNECTIONS_H

#include "server/http_server.h"

extern const struct http_server tai_http_server;

void tai_http_close_all(ta_ctx *cx);

#endif
