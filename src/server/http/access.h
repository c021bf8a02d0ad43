/*
 * Access control for HTTP requests: proxies, hosts, origins, tokens and cookies.
 */
#ifndef SERVER_HTTP_ACCESS_H
#define SERVER_HTTP_ACCESS_H

#include "server/http/connection.h"

/* These return false if they have refused the request. */
bool tai_access_check_origin(struct http_connection *http);
bool tai_access_check_credentials(struct http_connection *http, bool may_wait_for_token);

/* Whether the request comes from a loopback peer, and shows no sign of a proxy. */
bool tai_access_is_local(const struct http_connection *http);

/* Adds the headers that set the session's id or, if `id` is NULL, that clear it. */
void tai_access_add_session(const struct http_connection *http, struct text *head,
                            const struct secret *id);

#endif
