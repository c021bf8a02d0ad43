/*
 * The per-thread cache. For each size class it has blocks that are ready for allocation, and blocks
 * that were freed since the last batch.
 *
 * - Allocating and freeing touch no shared state until a batch is empty or full.
 */
#ifndef HEAP_CACHE_H
#define HEAP_CACHE_H

#include "heap/quarantine.h"

struct bin {
    uint32_t ready_count;
    uint32_t freed_count;
    uint32_t batch;
    uint32_t block_size;
    struct spare_block *ready; /* room for two batches; so has `freed` */
    char **freed;
};

enum { FETCH_AHEAD = 2, FETCH_BYTES = 4608 };

/*
 * Prefetches the block that is `ahead` entries from the top, because a block from the quarantine is
 * cold. It may read up to FETCH_AHEAD entries before the array, whose values are harmless.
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
    struct rng rng;
    struct cache *next; /* in the list of caches that no thread has */
    bool is_purging;    /* what it frees is no sign that the process is busy */
};

/* glibc's general model may call malloc. musl's never does, and its dlopen refuses any other. */
#ifdef __GLIBC__
#define HEAP_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#else
#define HEAP_THREAD_LOCAL _Thread_local
#endif

/* NULL until the thread needs a cache, and again once it has released it or is exiting. */
extern HEAP_THREAD_LOCAL struct cache *tai_cache __attribute__((visibility("hidden")));

/*
 * Initializes the heap if needed, and returns the thread's cache. A thread that cannot have its own
 * gets a shared cache, locked.
 */
struct cache *tai_cache_enter(void);
void tai_cache_leave(struct cache *cache);

/* False if memory runs out. */
bool tai_cache_refill(struct cache *cache, unsigned size_class);

/* Sends the bin's freed blocks to the quarantine. Call it when they fill a batch. */
void tai_cache_quarantine(struct cache *cache, unsigned size_class);

/* Quarantines every freed block. With `ready_too`, ready blocks return to their slabs. */
void tai_cache_flush(struct cache *cache, bool ready_too);

/* Empties one size class of the thread's cache, and of the caches that no thread has. */
void tai_cache_flush_for_purge(unsigned size_class);

#endif
