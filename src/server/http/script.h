/*
 * Serves the JavaScript client as tellask.js, under the path of an actor's listener.
 *
 * It needs no token: the script holds no secret, and a script tag cannot send one.
 */
#ifndef SERVER_HTTP_SCRIPT_H
#define SERVER_HTTP_SCRIPT_H

#include "server/http/connection.h"

void tai_script_serve(struct http_connection *http);

#endif
