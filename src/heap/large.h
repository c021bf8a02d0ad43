/*
 * Large blocks. Each is a separate mapping.
 *
 * - Freeing a block returns its memory to the system at once.
 * - Its addresses stay reserved, so any use faults. When too many are reserved, a random one from
 *   the older half is unmapped.
 * - The pages of a few fully resident blocks are instead erased, moved to new addresses and reused.
 */
#ifndef HEAP_LARGE_H
#define HEAP_LARGE_H

#include "base/compiler.h"

#include <tellask/heap.h>

/* Returns zeroed memory, or NULL if memory runs out. */
void *tai_large_alloc(size_t size, size_t alignment);

/* These abort the process if `block` is not a live large block. */
void tai_large_fill(void *block); /* faults in all its pages */
void tai_large_free(void *block);
void *tai_large_resize(void *block, size_t size);
size_t tai_large_size(const void *block);

void tai_large_unmap_spares(void);
void tai_large_drain(void);
size_t tai_large_live_bytes(void);
ta_heap_stats tai_large_statistics(void);

void tai_large_start(void);
void tai_large_lock(bool locked);

/* Call it in the child of a fork, which must not repeat its parent's random numbers. */
void tai_large_reseed(void);

#endif
