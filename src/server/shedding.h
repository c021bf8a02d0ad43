/*
 * Relief: whom a loop ends when its endpoints and connections together pass max_buffer_bytes,
 * and when the process has run out of descriptors.
 */
#ifndef SERVER_SHEDDING_H
#define SERVER_SHEDDING_H

#include "loop/loop.h"
#define HOLDER_IS_GOING UINT64_MAX

/* Something that holds buffers for a peer. */
struct holder {
    struct list *node;
    size_t bytes;
    uint64_t silence; /* 0 for one that is to go last; or HOLDER_IS_GOING */
    const char *address;
    size_t shared; /* the size of the shared blocks that it refers to */
};

struct holder_kind {
    struct holder (*describe)(struct list *node, uint64_t now);
    void (*end)(struct list *node, const ta_error *why);
};

/* The silence of a holder that last spoke `then`. It is never 0, so that it can be scaled down. */
uint64_t tai_shedding_silence(uint64_t then, uint64_t now);

/* The `shed_load` hook. */
bool tai_shedding_run(ta_ctx *cx);

/* Has every loop close the oldest of its connections that have never sent a message. */
void tai_shedding_free_descriptors(ta_ctx *cx);

#endif
