/*
 * Assigning a request to its service, and rejecting a request that cannot be read to its end.
 */
#ifndef SERVER_HTTP_SERVICE_H
#define SERVER_HTTP_SERVICE_H

#include "server/http/connection.h"

/* Starts to read the body for this service, or rejects the request if the body is not allowed. */
void tai_service_begin(struct http_connection *http, const struct http_service *service,
                       size_t max_body);

/* Abandons a request that has not been read whole, and responds with this status. */
void tai_service_reject(struct http_connection *http, unsigned status, const char *problem);

#endif
