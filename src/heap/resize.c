#include "heap/resize.h"

#include "heap/heap.h"
#include "heap/large.h"
#include "heap/sizes.h"

#include <tellask/heap.h>

/* No other allocator can predict its next block. */
static bool uses_hardened_heap(void)
{
    return tai_alloc_upcoming(1) != NULL;
}

void *tai_alloc_resize(void *block, size_t old_size, size_t size)
{
    size_t kept = size_min(old_size, size);
    void *resized = kept > LARGEST_SMALL && size <= PTRDIFF_MAX && uses_hardened_heap()
                        ? tai_large_resize(block, size)
                        : NULL;
    if (resized)
        return resized;
    resized = ta_alloc(size);
    if (!resized)
        return NULL;
    if (kept > 0)
        memcpy(resized, block, kept);
    ta_free(block);
    return resized;
}
