/*
 * What the transports keep for each loop.
 */
#ifndef TRANSPORT_STATE_H
#define TRANSPORT_STATE_H

#include "loop/loop.h"

struct transport_loop {
    struct scratch *scratch;   /* once there has been a layer */
    struct list closing_pipes; /* pipes that wait to be closed */
    bool has_stdio;

    /* The transport plugin, while it has `cluster` on this loop. */
    const struct transport_plugin *plugin;
    struct cluster *cluster;

    /* Connects to an inproc listener. The server provides it. Call it only outside a turn. */
    int (*dial_inproc)(ta_ctx *cx, const char *name, struct pipe **pipe, struct error *error);
};

static inline struct transport_loop *transport_loop(const ta_ctx *cx)
{
    return cx->extensions[EXTENSION_TRANSPORT].state;
}

/* The pipe of standard input and output, which can be had once. */
int tai_transport_stdio(ta_ctx *cx, struct pipe **pipe, struct error *error);

#endif
