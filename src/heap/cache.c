/*
 * Refilling and flushing thread caches, and starting the heap.
 *
 * - A thread's cache is reused after the thread ends or releases it.
 * - All the heap's locks are held across a fork.
 */
#include "heap/cache.h"

#include "heap/heap.h"
#include "heap/large.h"
#include "heap/lock.h"

/* The largest batch. It keeps thread caches small compared with the quarantine's budget. */
#define BATCH_BYTES (32 * KIB)

/* One batch of every size class adds up to at most 3,388 blocks. */
enum { BLOCKS_A_CACHE = 3400 };

struct cache_storage {
    struct cache cache;
    struct spare_block ready[FETCH_AHEAD + 2 * BLOCKS_A_CACHE];
    char *freed[2 * BLOCKS_A_CACHE];
};

HEAP_THREAD_LOCAL struct cache *tai_cache;
static HEAP_THREAD_LOCAL bool is_ending;

static lock caches_lock; /* guards the next two; taken before any other lock */
static struct cache *unused_caches;
static struct cache_storage shared; /* initialized at its first use, which is rare */
static pthread_key_t ending_key;
static bool has_key;

static struct cache *cache_init(struct cache_storage *stocked)
{
    size_t batch_bytes =
        size_min(BATCH_BYTES, setting(budget) > 0 ? setting(budget) / 1024 : SIZE_MAX);
    size_t used = 0;
    for (unsigned size_class = 0; size_class < CLASSES; size_class++) {
        size_t size = size_of_class(size_class);
        size_t batch = size_max(size_min(batch_bytes / size, BATCH), 1);
        stocked->cache.bins[size_class] = (struct bin){.batch = (uint32_t)batch,
                                                       .block_size = (uint32_t)size,
                                                       .ready = stocked->ready + FETCH_AHEAD + used,
                                                       .freed = stocked->freed + used};
        used += 2 * batch;
    }
    return &stocked->cache;
}

bool tai_cache_refill(struct cache *cache, unsigned size_class)
{
    struct bin *bin = &cache->bins[size_class];
    bin->ready_count = (uint32_t)tai_slabs_take(size_class, bin->ready, bin->batch);
    return bin->ready_count > 0;
}

/* Returns the oldest ready blocks to their slabs, until `room` more fit. */
static void make_room(struct bin *bin, unsigned size_class, size_t room)
{
    size_t max = 2 * (size_t)bin->batch - room;
    if (bin->ready_count <= max)
        return;
    size_t count = bin->ready_count - max;
    tai_slabs_return(size_class, bin->ready, count);
    memmove(bin->ready, bin->ready + count, max * sizeof *bin->ready);
    bin->ready_count = (uint32_t)max;
}

static void quarantine_freed(struct cache *cache, unsigned size_class, bool must)
{
    struct bin *bin = &cache->bins[size_class];
    make_room(bin, size_class, bin->freed_count);
    struct quarantine_batch exchange = {size_class,
                                        bin->freed,
                                        bin->freed_count,
                                        bin->ready + bin->ready_count,
                                        2 * (size_t)bin->batch - bin->ready_count,
                                        &cache->rng,
                                        cache->is_purging};
    if (setting(budget) == 0 && tai_quarantine_bytes() == 0) {
        for (size_t i = 0; i < bin->freed_count; i++)
            exchange.released[i] = spare_block_at(bin->freed[i]);
        exchange.released_count = bin->freed_count;
    } else if (!tai_quarantine_exchange(&exchange, must)) {
        return;
    }
    bin->freed_count = 0;
    bin->ready_count += (uint32_t)exchange.released_count;
    for (size_t i = 1; i <= size_min(exchange.released_count, FETCH_AHEAD); i++)
        bin_fetch(bin, i);
}

/* If another thread holds the queue's lock, this tries again a quarter of a batch later. */
void tai_cache_quarantine(struct cache *cache, unsigned size_class)
{
    const struct bin *bin = &cache->bins[size_class];
    bool full = bin->freed_count == 2 * bin->batch;
    if (full || (bin->freed_count - bin->batch) % (bin->batch / 4 + 1) == 0)
        quarantine_freed(cache, size_class, full);
}

static void flush_bin(struct cache *cache, unsigned size_class, bool ready_too)
{
    struct bin *bin = &cache->bins[size_class];
    if (bin->freed_count > 0)
        quarantine_freed(cache, size_class, true);
    if (ready_too)
        make_room(bin, size_class, 2 * (size_t)bin->batch);
}

void tai_cache_flush(struct cache *cache, bool ready_too)
{
    for (unsigned size_class = 0; size_class < CLASSES; size_class++)
        flush_bin(cache, size_class, ready_too);
}

static void flush_bin_for_purge(struct cache *cache, unsigned size_class)
{
    cache->is_purging = true;
    flush_bin(cache, size_class, true);
    cache->is_purging = false;
}

void tai_cache_flush_for_purge(unsigned size_class)
{
    if (tai_cache)
        flush_bin_for_purge(tai_cache, size_class);
    lock_take(&caches_lock);
    for (struct cache *cache = unused_caches; cache; cache = cache->next)
        flush_bin_for_purge(cache, size_class);
    flush_bin_for_purge(&shared.cache, size_class);
    lock_release(&caches_lock);
}

static void add_unused(struct cache *cache)
{
    lock_take(&caches_lock);
    cache->next = unused_caches;
    unused_caches = cache;
    lock_release(&caches_lock);
}

void tai_heap_release_cache(void)
{
    struct cache *cache = tai_cache;
    if (!cache)
        return;
    tai_cache = NULL;
    pthread_setspecific(ending_key, NULL);
    add_unused(cache);
}

static void on_thread_end(void *own)
{
    is_ending = true;
    tai_cache = NULL;
    tai_cache_flush(own, true);
    add_unused(own);
}

/* Keeps a fork from taking the other locks while they are being initialized. */
static lock starting = {PTHREAD_MUTEX_INITIALIZER};
static bool has_started;

/* An unused heap takes no locks, because ThreadSanitizer stops a program that holds over 64. */
static void lock_everything(bool locked)
{
    if (!has_started)
        return;
    lock_set(&caches_lock, locked);
    tai_quarantine_lock_all(locked);
    tai_slabs_lock_all(locked);
    tai_large_lock(locked);
}

static void before_fork(void)
{
    lock_take(&starting);
    lock_everything(true);
}

static void in_parent(void)
{
    lock_everything(false);
    lock_release(&starting);
}

/* The child leaks the caches of the parent's other threads, with the few blocks in them. */
static void in_child(void)
{
    if (tai_cache)
        tai_cache->rng.left = 0;
    for (struct cache *cache = unused_caches; cache; cache = cache->next)
        cache->rng.left = 0;
    shared.cache.rng.left = 0;
    tai_large_reseed();
    lock_everything(false);
    lock_release(&starting);
}

/* Nothing here may allocate. */
static void start(void)
{
    lock_take(&starting);
    tai_settings_start();
    tai_slabs_start();
    tai_large_start();
    lock_init(&caches_lock);
    has_key = pthread_key_create(&ending_key, on_thread_end) == 0;
    has_started = true;
    lock_release(&starting);
}

static struct cache *take_own(void)
{
    lock_take(&caches_lock);
    struct cache *cache = unused_caches;
    if (cache)
        unused_caches = cache->next;
    lock_release(&caches_lock);
    if (cache)
        return cache;
    struct cache_storage *stocked = tai_records_alloc(sizeof *stocked);
    return stocked ? cache_init(stocked) : NULL;
}

/* This runs at load, because one thread may fork while another makes the first allocation. */
__attribute__((constructor)) static void register_fork_handlers(void)
{
    static atomic_flag knows = ATOMIC_FLAG_INIT;
    if (!atomic_flag_test_and_set(&knows))
        pthread_atfork(before_fork, in_parent, in_child);
}

struct cache *tai_cache_enter(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (likely(tai_cache))
        return tai_cache;
    pthread_once(&once, start);
    struct cache *cache = has_key && !is_ending ? take_own() : NULL;
    if (!cache) {
        lock_take(&caches_lock);
        return shared.cache.bins[0].batch > 0 ? &shared.cache : cache_init(&shared);
    }

    /* The next two calls may allocate, which works once the cache is set. */
    tai_cache = cache;
    pthread_setspecific(ending_key, cache);
    register_fork_handlers();
    return cache;
}

void tai_cache_leave(struct cache *cache)
{
    if (unlikely(cache == &shared.cache))
        lock_release(&caches_lock);
}
