/*
 * Allocating and freeing on the hardened heap.
 *
 * - A double free, an invalid free or a detected write after free aborts the process.
 * - An allocation fails only after the heap has released the memory that could satisfy it.
 */
#include "heap/heap.h"

#include "base/text.h"
#include "heap/cache.h"
#include "heap/large.h"

/* Up to this size, inline erasing and checking are faster than the C library. */
enum { INLINE_BYTES = 128 };

/* Reclaiming memory. */

static void drain(struct cache *cache)
{
    tai_large_drain();
    tai_cache_flush(cache, true);
    tai_quarantine_drain(&cache->rng);
    tai_slabs_trim();
}

/* A request for an impossible size must not flush the quarantine. */
static bool draining_could_help(size_t size)
{
    if (size > PTRDIFF_MAX)
        return false;
    size_t held = tai_quarantine_bytes() + tai_large_statistics().held_bytes +
                  tai_slabs_spare_bytes() + CLASSES * SLAB_BYTES;
    if (size <= held)
        return true;
    void *probe = tai_heap_map(size - held, 0);
    return probe && tai_heap_unmap(probe, size - held);
}

/* Each attempt gives up more protection than the last. Returns false when none is left. */
static COLD bool find_memory(struct cache *cache, size_t size, int attempt)
{
    if (attempt > 2 || !draining_could_help(size))
        return false;
    if (attempt == 0)
        tai_slabs_trim();
    else if (attempt == 1)
        tai_large_drain();
    else
        drain(cache);
    return true;
}

/* Allocating. */

static ALWAYS_INLINE bool is_erased(const char *block, size_t size)
{
    lanes seen = lanes_load(block);
    for (size_t at = sizeof seen; at < size; at += sizeof seen)
        seen |= lanes_load(block + at);
    return lanes_all(seen == 0);
}

static ALWAYS_INLINE void *take(struct bin *bin, bool zeroed)
{
    struct spare_block spare = bin->ready[--bin->ready_count];
    size_t size = bin->block_size;
    unsigned state = relaxed_load(spare.state);
    relaxed_store(spare.state, BLOCK_LIVE);
    bin_fetch(bin, FETCH_AHEAD);

    if (was_erased(state) && setting(checks)) {
        if (size > INLINE_BYTES || unlikely(!is_erased(spare.block, size)))
            tai_block_check(spare.block, size);
    } else if (unlikely(state == BLOCK_LIVE)) {
        tai_heap_fault("double free", spare.block, spare.block, size);
    } else if (zeroed && state != BLOCK_FRESH) {
        memset(spare.block, 0, size);
    }
    return spare.block;
}

static NOINLINE void *alloc_slowly(size_t size, size_t alignment, bool zeroed)
{
    struct cache *cache = tai_cache_enter();
    bool is_small = size <= LARGEST_SMALL && alignment <= MIN_ALIGNMENT;
    unsigned size_class = is_small ? class_of_size(size) : 0;
    void *block = NULL;
    for (int attempt = 0; !block; attempt++) {
        if (!is_small)
            block = tai_large_alloc(size, alignment);
        else if (cache->bins[size_class].ready_count > 0 || tai_cache_refill(cache, size_class))
            block = take(&cache->bins[size_class], zeroed);
        if (!block && !find_memory(cache, size_add(size, alignment), attempt))
            break;
    }
    tai_cache_leave(cache);
    return block;
}

static ALWAYS_INLINE void *alloc(size_t size, bool zeroed)
{
    struct cache *cache = tai_cache;
    if (unlikely(!cache || size > LARGEST_SMALL))
        return alloc_slowly(size, 0, zeroed);
    struct bin *bin = &cache->bins[class_of_size(size)];
    return likely(bin->ready_count > 0) ? take(bin, zeroed) : alloc_slowly(size, 0, zeroed);
}

void *tai_heap_alloc(size_t size)
{
    return alloc(size, false);
}

void *tai_heap_alloc_zeroed(size_t size)
{
    return alloc(size, true);
}

/* Slabs are aligned, so a block is aligned to any power of two that divides its size. */
void *tai_heap_alloc_aligned(size_t size, size_t alignment)
{
    if (size <= LARGEST_SMALL)
        for (unsigned size_class = class_of_size(size); size_class < CLASSES; size_class++)
            if (size_of_class(size_class) % alignment == 0)
                return tai_heap_alloc(size_of_class(size_class));
    return alloc_slowly(size, size_max(alignment, 2 * (size_t)MIN_ALIGNMENT), false);
}

/* Freeing. */

static COLD _Noreturn void refuse(const struct slab *slab, const char *address)
{
    size_t index = slab_index(slab, address);
    const char *block = index < slab->capacity ? slab->base + index * slab->block_size : NULL;
    bool again = address == block && relaxed_load(&slab->states[index]) != BLOCK_FRESH;
    tai_heap_fault(again ? "double free" : "invalid free", address, block, slab->block_size);
}

static ALWAYS_INLINE atomic_uchar *state_of_live(struct slab *slab, const void *block)
{
    size_t index = slab_index(slab, block);
    if (unlikely(index * slab->block_size != (uintptr_t)block % SLAB_BYTES ||
                 index >= slab->capacity || relaxed_load(&slab->states[index]) != BLOCK_LIVE))
        refuse(slab, block);
    return &slab->states[index];
}

static ALWAYS_INLINE void erase(char *block, size_t size)
{
    if (size > INLINE_BYTES) {
        memset(block, 0, size);
    } else if (size > 64) {
        memset(block, 0, 64);
        memset(block + size - 64, 0, 64);
    } else if (size > 32) {
        memset(block, 0, 32);
        memset(block + size - 32, 0, 32);
    } else {
        memset(block, 0, 16);
        memset(block + size - 16, 0, 16);
    }
}

static ALWAYS_INLINE void free_small(struct cache *cache, struct slab *slab, char *block)
{
    atomic_uchar *state = state_of_live(slab, block);
    bool erases = setting(erases);
    relaxed_store(state, erases ? BLOCK_ERASED : BLOCK_DIRTY);
    if (erases)
        erase(block, slab->block_size);

    struct bin *bin = &cache->bins[slab->size_class];
    if (unlikely(setting(budget) == 0) && bin->ready_count < 2 * bin->batch) {
        bin->ready[bin->ready_count++] = (struct spare_block){block, state};
        return;
    }
    bin->freed[bin->freed_count++] = block;
    if (unlikely(bin->freed_count >= bin->batch))
        tai_cache_quarantine(cache, slab->size_class);
}

static NOINLINE void free_slowly(struct slab *slab, void *block)
{
    struct cache *cache = tai_cache_enter();
    if (slab)
        free_small(cache, slab, block);
    else
        tai_large_free(block);
    tai_cache_leave(cache);
}

void tai_heap_free(void *block)
{
    struct slab *slab = slab_of(block);
    struct cache *cache = tai_cache;
    if (likely(slab && cache))
        free_small(cache, slab, block);
    else
        free_slowly(slab, block);
}

/* Resizing and statistics. */

size_t tai_heap_usable_size(const void *block)
{
    struct slab *slab = slab_of(block);
    if (slab) {
        state_of_live(slab, block);
        return slab->block_size;
    }
    tai_cache_leave(tai_cache_enter());
    return tai_large_size(block);
}

void *tai_heap_resize(void *block, size_t size)
{
    size_t usable = tai_heap_usable_size(block);
    if (size <= usable && size >= usable / 2)
        return block;
    void *moved = size > LARGEST_SMALL && !slab_of(block) ? tai_large_resize(block, size) : NULL;
    if (moved)
        return moved;

    moved = tai_heap_alloc(size);
    if (!moved)
        return size <= usable ? block : NULL;
    memcpy(moved, block, size_min(size, usable));
    tai_heap_free(block);
    return moved;
}

void ta_heap_drain(void)
{
    struct cache *cache = tai_cache_enter();
    drain(cache);
    tai_cache_leave(cache);
}

size_t tai_heap_taken_bytes(void)
{
    tai_cache_leave(tai_cache_enter()); /* initializes the heap if needed */
    size_t bytes = tai_large_live_bytes();
    for (unsigned size_class = 0; size_class < CLASSES; size_class++)
        bytes += tai_slabs_taken_bytes(size_class);
    return bytes;
}

size_t ta_heap_statistics(ta_heap_stats *total, ta_heap_stats *by_size, size_t capacity)
{
    struct cache *cache = tai_cache_enter();
    tai_cache_flush(cache, false);
    tai_cache_leave(cache);

    ta_heap_stats sum = {0};
    for (unsigned size_class = 0; size_class < CLASSES; size_class++) {
        ta_heap_stats stats = tai_quarantine_statistics(size_class);
        sum.held_blocks += stats.held_blocks;
        sum.held_bytes += stats.held_bytes;
        sum.released_blocks += stats.released_blocks;
        sum.released_bytes += stats.released_bytes;
        if (size_class < capacity)
            by_size[size_class] = stats;
    }
    if (CLASSES < capacity)
        by_size[CLASSES] = tai_large_statistics();
    if (total)
        *total = sum;
    return CLASSES + 1;
}
