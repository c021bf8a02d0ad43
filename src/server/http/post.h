/*
 * Calls over POST. The body is one message, or batch, of JSON-RPC or MessagePack-RPC.
 *
 * A JSON client that accepts application/x-ndjson gets each item of a stream as a line, as it
 * comes. An error before the first item is an ordinary answer. A later error is the last line.
 */
#ifndef SERVER_HTTP_POST_H
#define SERVER_HTTP_POST_H

#include "server/http/connection.h"

void tai_post_begin(struct http_connection *http, ta_format format);

#endif
