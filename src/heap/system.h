/*
 * What the heap needs from the system. None of it allocates, or changes errno.
 */
#ifndef HEAP_SYSTEM_H
#define HEAP_SYSTEM_H

#include "base/error.h"

size_t tai_heap_page_size(void);

/* Zeroed pages; NULL on failure. `alignment` is 0, or a power of two. */
void *tai_heap_map(size_t size, size_t alignment);
bool tai_heap_unmap(void *pages, size_t size);

/* For the heap's own tables: a page at each end is fenced off, so that no overflow runs into them.
 */
void *tai_heap_map_fenced(size_t size);
void tai_heap_unmap_fenced(void *pages, size_t size);

/* Brings the pages in at once, where the system can: that is cheaper than a fault for each. */
void tai_heap_populate(void *pages, size_t size);

/* Gives the memory back and keeps the pages, which read as zeros. False if they may not. */
bool tai_heap_purge(void *pages, size_t size);

/* Gives the memory back and keeps the addresses, so that any access faults. */
bool tai_heap_fence(void *pages, size_t size);

/* The same for addresses that were just unmapped, unless something else has taken them. */
bool tai_heap_fence_vacated(void *pages, size_t size);

/* Resizes a mapping, and may move it; NULL on failure. */
void *tai_heap_remap(void *pages, size_t size, size_t new_size);

/* Gives the memory new addresses; the old ones stay mapped, and empty. NULL before Linux 5.7. */
void *tai_heap_move_pages(void *pages, size_t size);

/* Random numbers from the system's generator, fetched in bulk. All zeros is ready for use. */
struct dice {
    size_t left;
    uint32_t numbers[512];
};

void tai_dice_refill(struct dice *dice);

/* A number below `bound`, which is below 2^32. */
static inline size_t dice_roll(struct dice *dice, size_t bound)
{
    if (unlikely(dice->left == 0))
        tai_dice_refill(dice);
    uint64_t number = dice->numbers[--dice->left];
    dice->numbers[dice->left] = 0;
    return (size_t)(number * bound >> 32);
}

/* One line to standard error. */
COLD void tai_heap_say(const char *format, ...) PRINTF(1, 2);

/* "<fault> at <address>: <detail>", and then SIGABRT. `block` is NULL if the address is in none. */
COLD _Noreturn void tai_heap_fault(const char *fault, const void *address, const void *block,
                                   size_t size);

#endif
