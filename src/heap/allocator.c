/*
 * ta_alloc and ta_free. They use the program's allocator if one is set, malloc under a sanitizer or
 * Valgrind, and the hardened heap otherwise.
 */
#include "heap/cache.h"
#include "heap/heap.h"
#include "heap/large.h"
#include "heap/settings.h"
#include "heap/sizes.h"

#include <stdlib.h>
#include <tellask/heap.h>

enum allocator_kind { SOURCE_UNKNOWN, SOURCE_HEAP, SOURCE_MALLOC, SOURCE_CUSTOM };

static _Atomic(enum allocator_kind) source;
static ta_allocator custom;

/* Every sanitizer that has an allocator defines this, whether or not we were built with it. */
extern size_t __sanitizer_get_allocated_size(const volatile void *block) __attribute__((weak));

/* Only AddressSanitizer defines this. */
extern int __asan_address_is_poisoned(const volatile void *address) __attribute__((weak));

/* Valgrind's tools that replace malloc load a library of their own, after vgpreload_core. */
static bool under_valgrind(void)
{
    const char *preloaded = secure_getenv("LD_PRELOAD");
    const char *core = preloaded ? strstr(preloaded, "/vgpreload_") : NULL;
    return core && strstr(core + 1, "/vgpreload_");
}

bool tai_alloc_is_checked(void)
{
    return __asan_address_is_poisoned || under_valgrind();
}

static enum allocator_kind current_source(void)
{
    if (relaxed_load(&source) == SOURCE_UNKNOWN)
        relaxed_store(&source, __sanitizer_get_allocated_size || under_valgrind() ? SOURCE_MALLOC
                                                                                  : SOURCE_HEAP);
    return relaxed_load(&source);
}

void ta_set_allocator(const ta_allocator *allocator)
{
    custom = allocator ? *allocator : (ta_allocator){0};
    relaxed_store(&source, allocator ? SOURCE_CUSTOM : SOURCE_UNKNOWN);
}

void *ta_alloc(size_t size)
{
    if (likely(current_source() == SOURCE_HEAP))
        return tai_heap_alloc(size);
    if (size > PTRDIFF_MAX)
        return NULL;
    size += size == 0;
    return custom.alloc ? custom.alloc(custom.user, size) : malloc(size);
}

const void *tai_alloc_upcoming(size_t size)
{
    struct cache *cache = tai_cache;
    if (current_source() != SOURCE_HEAP || !cache || size > LARGEST_SMALL)
        return NULL;
    const struct bin *bin = &cache->bins[class_of_size(size)];
    bool has_one = bin->ready_count > 0 || tai_cache_refill(cache, class_of_size(size));
    return has_one ? bin->ready[bin->ready_count - 1].block : NULL;
}

void tai_alloc_will_fill(void *block, size_t size)
{
    if (size > LARGEST_SMALL && current_source() == SOURCE_HEAP)
        tai_large_fill(block);
}

void *tai_alloc_resize(void *block, size_t old_size, size_t size)
{
    size_t kept = size_min(old_size, size);
    void *resized = kept > LARGEST_SMALL && size <= PTRDIFF_MAX && current_source() == SOURCE_HEAP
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

void ta_free(void *block)
{
    if (!block)
        return;
    if (likely(current_source() == SOURCE_HEAP))
        tai_heap_free(block);
    else if (custom.free)
        custom.free(custom.user, block);
    else
        free(block);
}
