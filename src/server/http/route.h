/*
 * Routes: actors that take plain HTTP. A request is one call of ta_http.serve, and its answer is
 * the response. For a body in pieces, the handler is asked again when the last piece has left.
 */
#ifndef SERVER_HTTP_ROUTE_H
#define SERVER_HTTP_ROUTE_H

#include "server/http/connection.h"

void tai_route_begin(struct http_connection *http);

#endif
