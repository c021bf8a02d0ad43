/*
 * What the sessions keep for each loop.
 */
#ifndef SESSION_STATE_H
#define SESSION_STATE_H

#include "loop/loop.h"

struct session_loop {
    uint64_t salt;      /* the first loop's serves the registry */
    struct timer sweep; /* ends the sessions that have expired */
    uint64_t sweep_due;
};

static inline struct session_loop *session_loop(const ta_ctx *cx)
{
    return cx->extensions[EXTENSION_SESSION].state;
}

#endif
