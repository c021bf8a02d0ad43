/*
 * Purging: giving the pages of free and quarantined blocks back to the system, in short steps.
 *
 * - No block leaves the quarantine for it. A purged block still reads as zeros, and is still
 * checked.
 * - Any number of threads may purge at once, while others allocate and free.
 */
#ifndef HEAP_PURGE_H
#define HEAP_PURGE_H

#include "heap/dirty.h"

/* The position of one thread's purge. */
struct purge {
    unsigned request; /* the one that it serves */
    unsigned size_class;
    size_t steps_left; /* for this size class; 0 before the first */
};

/* Returns the bytes ever freed, as of each thread's last batch. It shows how busy the process is.
 */
uint64_t tai_heap_freed_bytes(void);

/* While this is off, the thread's frees neither count as freed bytes nor request a purge. */
void tai_heap_count_frees(bool counts);

void tai_purge_begin(struct purge *purge);

/* Does about one slab's worth of work. Returns false when the purge is complete. */
bool tai_purge_step(struct purge *purge);

#endif
