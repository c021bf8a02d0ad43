#include "heap/purge.h"

#include "heap/cache.h"
#include "heap/large.h"

uint64_t tai_heap_freed_bytes(void)
{
    ta_heap_stats large = tai_large_statistics();
    return tai_quarantine_admitted_bytes() + large.held_bytes + large.released_bytes;
}

void tai_heap_count_frees(bool counts)
{
    if (tai_cache)
        tai_cache->is_purging = !counts;
}

void tai_purge_begin(struct purge *purge)
{
    tai_cache_leave(tai_cache_enter()); /* initializes the heap if needed */
    *purge = (struct purge){.request = tai_dirty_reset()};
}

/* The steps of a size class are limited in advance, because other threads may keep adding work. */
bool tai_purge_step(struct purge *purge)
{
    if (purge->size_class == CLASSES) {
        tai_large_unmap_spares();
        return tai_slabs_purge_spare();
    }
    if (purge->steps_left == 0) {
        tai_cache_flush_for_purge(purge->size_class);
        purge->steps_left = tai_quarantine_purge_steps(purge->size_class);
    } else if (!tai_quarantine_purge_step(purge->size_class) || --purge->steps_left == 0) {
        *purge = (struct purge){.request = purge->request, .size_class = purge->size_class + 1};
    }
    return true;
}

void ta_heap_purge(void)
{
    struct purge purge;
    tai_purge_begin(&purge);
    while (tai_purge_step(&purge))
        continue;
}
