/*
 * The hardened heap itself, whatever allocator ta_alloc has been told to use.
 *
 * A small block's life: a span gives it to a thread's cache (cache.c), which hands it out. Freed,
 * it is erased and gathered into a batch for the quarantine (quarantine.c). Released, it goes to
 * the cache of whichever thread released it, or back to its span (spans.c). It is checked as it is
 * handed out or goes back. A large block is a mapping of its own (large.c).
 */
#ifndef HEAP_HEAP_H
#define HEAP_HEAP_H

#include "base/compiler.h"

/* Each gives NULL if memory runs out. */
void *tai_heap_alloc(size_t size);
void *tai_heap_alloc_zeroed(size_t size);

/* `alignment` is a power of two. */
void *tai_heap_alloc_aligned(size_t size, size_t alignment);

/* In these, `block` is not NULL. On failure it is untouched. */
void *tai_heap_resize(void *block, size_t size);
size_t tai_heap_usable_size(const void *block);
void tai_heap_free(void *block);

/* The block that this thread will probably get next for this size, to prefetch; or NULL. */
const void *tai_alloc_upcoming(size_t size);

/* A hint, for a new block from ta_alloc: all of it is about to be written. */
void tai_alloc_will_fill(void *block, size_t size);

/* Of the blocks that are allocated, in a thread's cache or in quarantine. */
size_t tai_heap_taken_bytes(void);

/* Scales the quarantine's default to a runtime's memory budget. */
void tai_heap_suggest_budget(size_t memory_budget);

#endif
