/*
 * POST on the client: a link on which each call is one HTTP request.
 *
 * - Requests go one at a time, which keeps them in order.
 * - A response ends its call. If it does not contain the answer, the ask fails with the status.
 * - An ask that is canceled or past its deadline is not sent, or its request is aborted.
 * - A tell counts as written only when its response has come, so ta_flush waits for that.
 */
#ifndef CLIENT_POST_H
#define CLIENT_POST_H

#include "client/http_client.h"
#include "transport/connection.h"

/* Takes the HTTP client, even on failure. Returns NULL if memory runs out. */
struct connection *tai_post_link_open(struct http_client *http, struct connection_options options);

/* The Content-Type header line for the URL's encoding. */
const char *tai_post_content_type(const struct url *url);

/* Whether the response comes from an RPC server that has handled the call. */
bool tai_post_is_answered(const struct http_client *http);

#endif
