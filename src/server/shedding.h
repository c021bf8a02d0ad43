/*
 * Load shedding: which peers a loop drops when its buffers exceed max_buffer_bytes, and when the
 * process has run out of descriptors. A *holder* is an endpoint, an HTTP connection or a closing
 * pipe.
 *
 * - If any holder is large, the largest is closed.
 * - Otherwise there are many small holders, and the largest is probably an honest caller in the
 *   middle of a call. So holders are grouped by size. In the group that uses the most memory, those
 *   that have been idle longest are closed.
 * - That continues to well under the limit, so that one scan of all holders closes many.
 * - A shared block is counted once. It is divided among the endpoints by how much each refers to.
 * - Tasks free what a closed holder leaves behind, so input waits until those tasks have run.
 */
#ifndef SERVER_SHEDDING_H
#define SERVER_SHEDDING_H

#include "loop/loop.h"

#define HOLDER_IS_CLOSING UINT64_MAX

/* Something that holds buffers for a peer. */
struct holder {
    struct list *node;
    size_t bytes;
    uint64_t idle_score; /* the highest is closed first; or HOLDER_IS_CLOSING */
    const char *address;
    size_t shared; /* the size of the shared blocks that it refers to */
};

struct holder_kind {
    struct holder (*describe)(struct list *node, uint64_t now);
    void (*close)(struct list *node, const ta_error *why);
};

/* Returns the score of a holder last heard from at `then`. It is never 0, so it can be scaled. */
uint64_t tai_shedding_idle_score(uint64_t then, uint64_t now);

/* The `shed_load` hook. */
bool tai_shedding_run(ta_ctx *cx);

/* Makes every loop close the oldest of its connections that have never sent a message. */
void tai_shedding_free_descriptors(ta_ctx *cx);

#endif
