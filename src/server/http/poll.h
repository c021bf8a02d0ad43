/*
 * Long polling, on the server: a pipe that reads the bodies of POSTs, and writes responses to GETs.
 *
 * - Each request says how many bytes came before it. If one was lost or repeated, the pipe breaks.
 *   A native connection then resumes on a new link.
 * - A request may reach any loop. Its HTTP connection then moves to the pipe's loop.
 * - A browser has six connections for all its tabs, so its sixth GET is held only briefly.
 */
#ifndef SERVER_HTTP_POLL_H
#define SERVER_HTTP_POLL_H

#include "server/http/connection.h"

/* Serves a request that has the header Tellask-Link. */
void tai_poll_begin(struct http_connection *http);

#endif
