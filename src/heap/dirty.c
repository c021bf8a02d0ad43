#include "heap/dirty.h"

#include "heap/system.h"

/* Less than this is not worth waking a process for. */
#define MIN_DIRTY_BYTES (2 * MIB)

struct purge_requests tai_purge_requests;

static atomic_size_t dirty_bytes;

void tai_dirty_count(size_t count, size_t block_size)
{
    /* Before the first purge, blocks lie side by side. After it, each may have dirtied a page. */
    unsigned served = relaxed_load(&tai_purge_requests.served);
    size_t bytes = count * size_max(block_size, served > 0 ? tai_heap_page_size() : 0);
    if (atomic_fetch_add(&dirty_bytes, bytes) + bytes >= MIN_DIRTY_BYTES)
        atomic_compare_exchange_strong(&tai_purge_requests.latest, &served, served + 1);
}

unsigned tai_dirty_reset(void)
{
    unsigned served = atomic_load(&tai_purge_requests.served);
    unsigned latest = atomic_load(&tai_purge_requests.latest);
    atomic_store(&dirty_bytes, 0);

    /* If this fails, another thread has stored a number that is at least as recent. */
    atomic_compare_exchange_strong(&tai_purge_requests.served, &served, latest);
    return latest;
}
