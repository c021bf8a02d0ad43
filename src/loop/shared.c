#include "loop/shared.h"

#include <stdalign.h>
#include <tellask/heap.h>

void *tai_shared_new(const ta_ctx *cx, size_t head_size, size_t size)
{
    unsigned loop_count = atomic_load(&cx->runtime->loop_count);
    size_t start = head_size + loop_count * sizeof(uint32_t);
    start += (0 - start) % alignof(max_align_t);
    char *block = ta_alloc(size_add(start, size));
    if (!block)
        return NULL;
    struct shared *shared = memset(block, 0, start);
    atomic_init(&shared->references, 1);
    shared->bytes = block + start;
    shared->size = size;
    shared->holds = (uint32_t *)(void *)(block + head_size);
    shared->loop_count = loop_count;
    return shared;
}
