/*
 * Long polling on the client: a pipe made of two HTTP clients. One receives with GET, and the other
 * sends with POST.
 *
 * Each has at most one request under way. The next GET starts only when all input has been read.
 */
#ifndef CLIENT_POLL_H
#define CLIENT_POLL_H

#include "client/http_client.h"

/* Takes the HTTP client. If memory runs out, it returns NULL and the caller keeps that. */
struct pipe *tai_poll_pipe_open(struct http_client *http, const struct secret *link);

#endif
