/*
 * The JavaScript client, which an actor's listener offers as tellask.js under its path. It holds no
 * secret and a script tag can show no token, so it needs none.
 */
#ifndef SERVER_HTTP_SCRIPT_H
#define SERVER_HTTP_SCRIPT_H

#include "server/http/connection.h"

void tai_script_serve(struct http_connection *http);

#endif
