/*
 * The clients' state for one loop: the list of those that exist.
 */
#ifndef CLIENT_STATE_H
#define CLIENT_STATE_H

#include "loop/loop.h"

struct client_loop {
    struct list clients;
};

static inline struct client_loop *client_loop(const ta_ctx *cx)
{
    return cx->extensions[EXTENSION_CLIENT].state;
}

#endif
