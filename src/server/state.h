/*
 * What the server keeps for each loop, and for the runtime.
 */
#ifndef SERVER_STATE_H
#define SERVER_STATE_H

#include "loop/loop.h"

struct server_loop {
    struct list listeners;
    struct list http_connections;
    const struct http_server *http_server;
    size_t accepted_endpoints; /* except those over inproc */
    bool listen_failed;
};

static inline struct server_loop *server_loop(const ta_ctx *cx)
{
    return cx->extensions[EXTENSION_SERVER].state;
}

struct server_runtime {
    struct list inprocs;     /* listeners; guarded by LOCK_TABLES */
    atomic_uint unreachable; /* instances and gateways without a NATS server */
};

static inline struct server_runtime *server_runtime(const ta_ctx *cx)
{
    return cx->runtime->extensions[EXTENSION_SERVER];
}

#endif
