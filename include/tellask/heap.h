/*
 * The heap: every block that tellask allocates comes from here. Any thread may call these.
 */
#ifndef TELLASK_HEAP_H
#define TELLASK_HEAP_H

#include <tellask/detail/compiler.h>

TA_BEGIN_

/* A block aligned for any type, with unspecified contents; NULL when memory runs out. */
TA_API void *ta_alloc(size_t size) __attribute__((malloc, alloc_size(1)));

/* Frees a block from ta_alloc. NULL is ignored. */
TA_API void ta_free(void *block);

/* An allocator of your own. Both functions must be thread-safe; `free` never gets NULL. */
typedef struct ta_allocator {
    void *(*alloc)(void *user, size_t size);
    void (*free)(void *user, void *block);
    void *user;
} ta_allocator;

/*
 * Sends all allocation to `allocator`, which is copied; NULL restores the built-in one.
 * Call it only while no block is allocated and no other thread uses tellask.
 */
TA_API void ta_set_allocator(const ta_allocator *allocator);

TA_END_

#endif
