/*
 * The table through which the server calls up into server/http, which has the HTTP connections.
 */
#ifndef SERVER_HTTP_SERVER_H
#define SERVER_HTTP_SERVER_H

#include "server/shedding.h"

struct admission;
struct listening_socket;

struct http_server {
    /* Serves a new connection. It takes the pipe, and its place in the quota. */
    void (*accept)(ta_ctx *cx, struct listening_socket *socket, struct pipe *pipe,
                   const struct admission *admission);

    /* Closes the idle connections of a socket that has closed. */
    void (*close_idle)(ta_ctx *cx, const struct listening_socket *socket);

    /*
     * Closes at most `most` connections that have sent no request since that tick. Returns how
     * many.
     */
    size_t (*close_silent)(ta_ctx *cx, uint64_t since, size_t most);

    struct holder_kind holders;
};

#endif
