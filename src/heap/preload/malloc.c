/*
 * libtellask-malloc.so: the malloc family on the hardened heap, for LD_PRELOAD.
 * Where the standards leave a choice, it does as glibc does, since programs count on that.
 */
#include "heap/heap.h"
#include "heap/system.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <tellask/heap.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved */

/* These are from C23, and older headers lack them. */
void free_sized(void *block, size_t size);
void free_aligned_sized(void *block, size_t alignment, size_t size);

#ifndef __GLIBC__
void *pvalloc(size_t size);
int malloc_trim(size_t pad);
#endif

static void *or_errno(void *block)
{
    if (unlikely(!block))
        errno = ENOMEM;
    return block;
}

static bool is_power_of_two(size_t number)
{
    return number != 0 && (number & (number - 1)) == 0;
}

TA_API void *malloc(size_t size)
{
    return or_errno(tai_heap_alloc(size));
}

TA_API void *calloc(size_t count, size_t size)
{
    return or_errno(tai_heap_alloc_zeroed(size_multiply(count, size)));
}

TA_API void free(void *block)
{
    if (block)
        tai_heap_free(block);
}

TA_API void free_sized(void *block, size_t size)
{
    if (block && size > tai_heap_usable_size(block))
        tai_heap_fault("free with too large a size", block, block, tai_heap_usable_size(block));
    free(block);
}

TA_API void free_aligned_sized(void *block, size_t alignment, size_t size)
{
    (void)alignment;
    free_sized(block, size);
}

TA_API void *realloc(void *block, size_t size)
{
    if (!block)
        return or_errno(tai_heap_alloc(size));
    if (size > 0)
        return or_errno(tai_heap_resize(block, size));
    tai_heap_free(block);
    return NULL;
}

TA_API void *reallocarray(void *block, size_t count, size_t size)
{
    return realloc(block, size_multiply(count, size));
}

TA_API void *aligned_alloc(size_t alignment, size_t size)
{
    if (is_power_of_two(alignment))
        return or_errno(tai_heap_alloc_aligned(size, alignment));
    errno = EINVAL;
    return NULL;
}

TA_API int posix_memalign(void **block, size_t alignment, size_t size)
{
    if (!is_power_of_two(alignment) || alignment < sizeof(void *))
        return EINVAL;
    void *aligned = tai_heap_alloc_aligned(size, alignment);
    if (!aligned)
        return ENOMEM;
    *block = aligned;
    return 0;
}

/* memalign rounds the alignment up to a power of two. On overflow that gives 0, which fails. */
TA_API void *memalign(size_t alignment, size_t size)
{
    size_t power = 1;
    while (power != 0 && power < alignment)
        power *= 2;
    return aligned_alloc(power, size);
}

TA_API void *valloc(size_t size)
{
    return aligned_alloc(tai_heap_page_size(), size);
}

TA_API void *pvalloc(size_t size)
{
    return valloc(size_round_up(size, tai_heap_page_size()));
}

TA_API size_t malloc_usable_size(void *block)
{
    return block ? tai_heap_usable_size(block) : 0;
}

/* The result says that memory may have been released. */
TA_API int malloc_trim(size_t pad)
{
    (void)pad;
    ta_heap_purge();
    return 1;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
