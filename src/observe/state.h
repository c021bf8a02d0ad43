/*
 * What the metrics server and the notifier keep for each loop.
 */
#ifndef OBSERVE_STATE_H
#define OBSERVE_STATE_H

#include "observe/notifier.h"

struct observe_loop {
    struct listener *metrics_listener;   /* or NULL */
    char *(*variable)(const char *name); /* reads the environment; NULL in the simulator */
    struct notifier notifier;
};

static inline struct observe_loop *observe_loop(const ta_ctx *cx)
{
    return cx->extensions[EXTENSION_OBSERVE].state;
}

#endif
