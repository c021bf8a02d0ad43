/*
 * Large blocks: each is a mapping of its own.
 *
 * Freeing one gives its memory back at once. Its addresses stay reserved, so that any use faults,
 * until enough others have followed; then one of the older half is let go, at random.
 * The pages of a few that were full are erased instead, and kept at new addresses for the next.
 */
#ifndef HEAP_LARGE_H
#define HEAP_LARGE_H

#include "base/compiler.h"

#include <tellask/heap.h>

/* Zeroed; NULL if memory runs out. */
void *tai_large_alloc(size_t size, size_t alignment);

/* Each stops the process if `block` is not a live large block. */
void tai_large_fill(void *block); /* brings its pages in, since all of it will be written */
void tai_large_free(void *block);
void *tai_large_resize(void *block, size_t size);
size_t tai_large_size(const void *block);

void tai_large_drain(void);
size_t tai_large_live_bytes(void);
ta_heap_stats tai_large_statistics(void);

void tai_large_start(void);
void tai_large_lock(bool locked);

/* In the child of a fork, which must not draw the same numbers as its parent. */
void tai_large_forget_dice(void);

#endif
