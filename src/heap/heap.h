/*
 * The hardened heap. These functions bypass any allocator that the program has set for ta_alloc.
 *
 * A small block moves from its slab (slabs.c) to a thread's cache (cache.c), which allocates it.
 * Freeing erases the block and adds it to a batch for the quarantine (quarantine.c). The quarantine
 * later releases it to the cache of the releasing thread, or to its slab. The block is checked for
 * writes when it is allocated again or returns to its slab.
 *
 * A large block is a separate mapping (large.c). An idle process purges the pages of free and
 * quarantined blocks (purge.c).
 */
#ifndef HEAP_HEAP_H
#define HEAP_HEAP_H

#include "base/compiler.h"

/* These return NULL if memory runs out. */
void *tai_heap_alloc(size_t size);
void *tai_heap_alloc_zeroed(size_t size);

/* `alignment` is a power of two. */
void *tai_heap_alloc_aligned(size_t size, size_t alignment);

/* `block` must not be NULL. A failed resize leaves it unchanged. */
void *tai_heap_resize(void *block, size_t size);
size_t tai_heap_usable_size(const void *block);
void tai_heap_free(void *block);

/*
 * Like realloc, for a block from ta_alloc. A large block of this heap is remapped, and not copied.
 * `old_size` is at most the block's size, and is 0 for NULL. A failure leaves the block unchanged.
 */
void *tai_alloc_resize(void *block, size_t old_size, size_t size);

/* Whether the program runs under AddressSanitizer or Valgrind, which report a use after free. */
bool tai_alloc_is_checked(void);

/* Predicts this thread's next block of this size, for prefetching. It may return NULL. */
const void *tai_alloc_upcoming(size_t size);

/* Hints that all of a new block from ta_alloc is about to be written. */
void tai_alloc_will_fill(void *block, size_t size);

/*
 * For a thread that may now sleep for long. It gives up its cache, so that a purge can reach the
 * blocks in it. The thread's next allocation takes a cache again.
 */
void tai_heap_release_cache(void);

/* Returns the bytes in blocks that are allocated, cached or quarantined. */
size_t tai_heap_taken_bytes(void);

/* Scales the quarantine's default budget to a runtime's memory budget. */
void tai_heap_suggest_budget(size_t memory_budget);

#endif
