/*
 * Long polling, on the server: a pipe whose input is POSTs and whose output answers GETs.
 *
 * - Each request says how many bytes came before it. If one was lost or repeated the pipe breaks,
 *   and a native endpoint then resumes on another.
 * - A request may reach any loop; its connection then moves to the pipe's.
 * - A browser has six connections for all its tabs, so its sixth GET is held only briefly.
 */
#ifndef SERVER_HTTP_POLL_H
#define SERVER_HTTP_POLL_H

#include "server/http/connection.h"

/* For a request with the field Tellask-Link. */
void tai_poll_begin(struct http_connection *http);

#endif
