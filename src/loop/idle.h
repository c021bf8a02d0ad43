/*
 * Giving memory back to the system once the process has gone idle.
 *
 * - A loop does nothing here until the heap requests a purge. It then measures how much the process
 *   frees, until an interval has been quiet. Then it frees its own spare memory, and purges the
 * heap.
 * - Each loop serves each request, because only its thread can flush its cache.
 * - The work is done in slices, when the loop has no tasks. It does not keep the loop alive.
 * - A simulated loop takes no part, because the heap is shared with whatever else the process does.
 */
#ifndef LOOP_IDLE_H
#define LOOP_IDLE_H

#include "heap/purge.h"

#include <tellask/types.h>

enum idle_stage { IDLE_UNARMED, IDLE_MEASURING, IDLE_TRIMMING, IDLE_PURGING };

struct idle {
    unsigned served; /* the heap's last request that this loop has served */
    enum idle_stage stage;
    uint64_t due;          /* by the host's coarse clock */
    uint64_t freed_before; /* tai_heap_freed_bytes, when the interval or the work began */
    struct purge purge;
};

static inline void idle_init(struct idle *idle)
{
    idle->served = relaxed_load(&tai_purge_requests.served);
}

static inline bool idle_is_requested(const struct idle *idle)
{
    return relaxed_load(&tai_purge_requests.latest) != idle->served;
}

/*
 * Call these only while a purge is requested. They take the timeout of the loop's next wait, or -1
 * for none. They return it shortened, so that it ends when the next slice is due.
 */
int tai_idle_limit_timeout(ta_ctx *cx, int timeout_ms);
int tai_idle_run(ta_ctx *cx, int timeout_ms); /* first does a slice, if one is due */

#endif
