/*
 * What the transports keep for each loop.
 */
#ifndef TRANSPORT_STATE_H
#define TRANSPORT_STATE_H

#include "loop/loop.h"

struct transport_loop {
    struct scratch *scratch;   /* NULL until the first layer opens */
    struct list closing_pipes; /* see closing_pipe.h */
    bool has_stdio;

    /* The transport plugin and its state, once this loop has used it. */
    const struct transport_plugin *plugin;
    void *plugin_state;

    /* Connects to an inproc listener. The server provides it. Call it only outside a turn. */
    int (*dial_inproc)(ta_ctx *cx, const char *name, struct pipe **pipe, struct error *error);
};

static inline struct transport_loop *transport_loop(const ta_ctx *cx)
{
    return cx->extensions[EXTENSION_TRANSPORT].state;
}

/* Opens the pipe over standard input and output. It fails the second time. */
int tai_transport_stdio(ta_ctx *cx, struct pipe **pipe, struct error *error);

#endif
