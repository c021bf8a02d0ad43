/*
 * What the metrics server keeps for each loop.
 */
#ifndef OBSERVE_STATE_H
#define OBSERVE_STATE_H

#include "loop/loop.h"

struct observe_loop {
    struct listener *metrics_listener;   /* or NULL */
    char *(*variable)(const char *name); /* reads the environment; NULL in the simulator */
};

static inline struct observe_loop *observe_loop(const ta_ctx *cx)
{
    return cx->extensions[EXTENSION_OBSERVE].state;
}

#endif
