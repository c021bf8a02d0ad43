/*
 * A thread's cache: for each size, blocks ready to hand out and blocks freed since the last batch.
 * Allocating and freeing touch nothing shared until a batch is used up or full.
 */
#ifndef HEAP_CACHE_H
#define HEAP_CACHE_H

#include "heap/quarantine.h"

struct bin {
    uint32_t ready_count;
    uint32_t freed_count;
    uint32_t batch;
    uint32_t block_size;
    struct spare_block *ready; /* room for two batches, as there is for the freed */
    char **freed;
};

enum { FETCH_AHEAD = 2, FETCH_BYTES = 4608 };

/*
 * A block that has been through the quarantine is cold, so it is fetched before its turn: this one
 * is `ahead` from the top. Up to FETCH_AHEAD places below the first may be read, and mean nothing.
 */
static ALWAYS_INLINE void bin_fetch(const struct bin *bin, size_t ahead)
{
    uintptr_t block = (uintptr_t)(bin->ready + bin->ready_count - ahead)->block;
    uintptr_t end = block + size_min(bin->block_size, FETCH_BYTES);
    for (uintptr_t line = block & ~(uintptr_t)63; line < end; line += 64)
        __builtin_prefetch((const void *)line, 1); /* NOLINT(performance-no-int-to-ptr) */
}

struct cache {
    struct bin bins[CLASSES];
    struct dice dice;
    struct cache *next; /* among those whose threads have ended */
};

/* NULL until the thread first needs one, and again once it is ending. */
extern _Thread_local struct cache *tai_cache
    __attribute__((tls_model("initial-exec"), visibility("hidden")));

/* Starts the heap if need be. A thread that can have no cache of its own gets a shared one, locked.
 */
struct cache *tai_cache_enter(void);
void tai_cache_leave(struct cache *cache);

/* False if memory runs out. */
bool tai_cache_refill(struct cache *cache, unsigned size_class);

/* Passes on the bin's freed blocks, once there is a batch of them. */
void tai_cache_pass_on(struct cache *cache, unsigned size_class);

/* Passes on every freed block; and, if `ready_too`, gives the ready ones back. */
void tai_cache_flush(struct cache *cache, bool ready_too);

#endif
