/*
 * The router: finds the listener for a request by its path, and then the service for it.
 */
#ifndef SERVER_HTTP_ROUTER_H
#define SERVER_HTTP_ROUTER_H

#include "server/http/connection.h"

/* Call it when the head has been read. Afterwards the request has a response or a service. */
void tai_router_dispatch(struct http_connection *http);

#endif
