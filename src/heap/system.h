/*
 * The system services that the heap uses. None of them allocates or changes errno.
 */
#ifndef HEAP_SYSTEM_H
#define HEAP_SYSTEM_H

#include "base/error.h"

/* The bits in the addresses that the kernel gives out, unless it is asked for higher ones. */
enum { ADDRESS_BITS = sizeof(void *) == 4 ? 32 : 48 };

size_t tai_heap_page_size(void);

/* Zeroed pages; NULL on failure. `alignment` is 0, or a power of two. */
void *tai_heap_map(size_t size, size_t alignment);
bool tai_heap_unmap(void *pages, size_t size);

/* Maps pages with a guard page at each end, so that no overflow reaches the heap's tables. */
void *tai_heap_map_fenced(size_t size);
void tai_heap_unmap_fenced(void *pages, size_t size);

/* Faults the pages in with one call, if the kernel supports that. */
void tai_heap_populate(void *pages, size_t size);

/* Otherwise the kernel may merge the pages into huge ones, and so fill those that were purged. */
void tai_heap_refuse_huge_pages(void *pages, size_t size);

/* Releases the pages' memory. They then read as zeros. Returns false if that is not certain. */
bool tai_heap_purge(void *pages, size_t size);

/* Releases the pages' memory and keeps the addresses reserved, so that any access faults. */
bool tai_heap_fence(void *pages, size_t size);

/* Reserves addresses that were just unmapped, unless another mapping has taken them. */
bool tai_heap_fence_vacated(void *pages, size_t size);

/* Resizes a mapping, and may move it; NULL on failure. */
void *tai_heap_remap(void *pages, size_t size, size_t new_size);

/*
 * Moves the memory to new addresses, and leaves the old ones mapped and empty. It needs Linux 5.7.
 */
void *tai_heap_move_pages(void *pages, size_t size);

/* A buffer of random numbers from the system's generator. A zeroed struct is ready for use. */
struct rng {
    size_t left;
    uint32_t numbers[512];
};

void tai_rng_refill(struct rng *rng);

/* Returns a random number below `bound`, which must be below 2^32. */
static inline size_t rng_below(struct rng *rng, size_t bound)
{
    if (unlikely(rng->left == 0))
        tai_rng_refill(rng);
    uint64_t number = rng->numbers[--rng->left];
    rng->numbers[rng->left] = 0;
    return (size_t)(number * bound >> 32);
}

/* Writes one line to standard error. */
COLD void tai_heap_log(const char *format, ...) PRINTF(1, 2);

/*
 * Prints "<fault> at <address>: <detail>" and aborts. `block` is NULL if no block has the address.
 */
COLD _Noreturn void tai_heap_fault(const char *fault, const void *address, const void *block,
                                   size_t size);

#endif
