/*
 * Dirty memory: an estimate of the resident memory that was freed since the last purge.
 *
 * - Once there is enough of it, the heap requests a purge. It counts no more until a purge begins.
 * - Requests are numbered, so that each loop can serve each request once.
 */
#ifndef HEAP_DIRTY_H
#define HEAP_DIRTY_H

#include "heap/settings.h"

struct purge_requests {
    _Alignas(64) atomic_uint latest;
    atomic_uint served;
};

extern struct purge_requests tai_purge_requests __attribute__((visibility("hidden")));

void tai_dirty_count(size_t count, size_t block_size);

/* Call it for blocks that were freed and keep their memory. */
static inline void dirty_add(size_t count, size_t block_size)
{
    if (relaxed_load(&tai_purge_requests.latest) == relaxed_load(&tai_purge_requests.served))
        tai_dirty_count(count, block_size);
}

/* Starts the count again. Returns the number of the request that is now being served. */
unsigned tai_dirty_reset(void);

#endif
