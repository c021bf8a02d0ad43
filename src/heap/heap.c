/*
 * The one way in to memory: the user's allocator if there is one, and otherwise the C library's.
 */
#include <stdlib.h>
#include <tellask/heap.h>

static ta_allocator custom;

void ta_set_allocator(const ta_allocator *allocator)
{
    custom = allocator ? *allocator : (ta_allocator){0};
}

void *ta_alloc(size_t size)
{
    if (size > PTRDIFF_MAX)
        return NULL;
    size += size == 0;
    return custom.alloc ? custom.alloc(custom.user, size) : malloc(size);
}

void ta_free(void *block)
{
    if (!block)
        return;
    if (custom.free)
        custom.free(custom.user, block);
    else
        free(block);
}
