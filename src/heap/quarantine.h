/*
 * The quarantine delays the reuse of freed small blocks. Each size class has a queue, and all share
 * one budget.
 *
 * - The younger half of a queue is first in, first out, which guarantees a minimum delay. Blocks
 *   leave at random from the older half.
 * - Over budget, the size class that holds the most is evicted from. So no class can push another
 *   below its fair share, and a shrinking queue keeps its youngest blocks.
 */
#ifndef HEAP_QUARANTINE_H
#define HEAP_QUARANTINE_H

#include "heap/slabs.h"
#include "heap/system.h"

#include <tellask/heap.h>

/* The most blocks that move at once. */
enum { BATCH = 128 };

/* Freed blocks for the quarantine, and an array for the blocks that it releases in return. */
struct quarantine_batch {
    unsigned size_class;
    char *const *freed;
    size_t freed_count;
    struct spare_block *released;
    size_t released_count; /* in: the array's capacity; out: the number released */
    struct rng *rng;
    bool is_for_purge; /* so it does not count as activity */
};

/* Without `must`, it does nothing and returns false if another thread holds the lock. */
bool tai_quarantine_exchange(struct quarantine_batch *exchange, bool must);

/* Purges a little of a size class. Returns false if nothing was left to purge. */
bool tai_quarantine_purge_step(unsigned size_class);

/* Returns a number of steps that is enough to purge all that a size class has now. */
size_t tai_quarantine_purge_steps(unsigned size_class);

uint64_t tai_quarantine_admitted_bytes(void);
void tai_quarantine_drain(struct rng *rng);
size_t tai_quarantine_bytes(void);
ta_heap_stats tai_quarantine_statistics(unsigned size_class);

void tai_quarantine_lock_all(bool locked);

#endif
