/*
 * Creating, reusing and purging slabs.
 *
 * - Each size class has its own lock, which is taken before the lock of the free pool.
 */
#include "heap/slabs.h"

#include "heap/lock.h"
#include "heap/settings.h"
#include "heap/system.h"

#include <stdalign.h>

/* This many free slabs keep their memory, for the next size class that needs one. */
enum { WARM_SPARES = 8 };

#define PURGE_SLICE_BYTES (4 * MIB)
#define RECORDS_MAPPING (256 * KIB)

/* The slabs of one size class. */
struct class_slabs {
    alignas(64) lock lock;
    struct list partial;
    struct list unpurged;
    size_t slabs_made;
    size_t taken_blocks;
    size_t free_blocks;
    atomic_size_t idle_blocks; /* about how many free blocks are resident */
    uint32_t slice;            /* counts the calls to purge */
    uint32_t round_began;      /* the `slice` at which this round of purging began */
};

/* The free slabs and the records. Its lock is taken after a size class's. */
struct slab_pool {
    lock lock;
    struct list warm; /* free slabs, each with its last record */
    struct list cold; /* free slabs that have been purged */
    size_t warm_count;
    size_t cold_count;
    struct list unused_records[CLASSES];
    char *records;
    size_t records_left;
};

_Atomic(slab_entry *) tai_slab_map[1 << ROOT_BITS];
static struct class_slabs classes[CLASSES];
static struct slab_pool pool;

void tai_slabs_start(void)
{
    for (size_t i = 0; i < CLASSES; i++) {
        lock_init(&classes[i].lock);
        list_init(&classes[i].partial);
        list_init(&classes[i].unpurged);
        list_init(&pool.unused_records[i]);
    }
    lock_init(&pool.lock);
    list_init(&pool.warm);
    list_init(&pool.cold);
}

void tai_slabs_lock_all(bool locked)
{
    for (size_t i = 0; i < CLASSES; i++)
        lock_set(&classes[i].lock, locked);
    lock_set(&pool.lock, locked);
}

#ifdef __GLIBC__
static bool is_zeros(const char *block, size_t size)
{
    /* If the first 64 bytes are zeros and each byte equals the one 64 later, all are. */
    static const char zeros[64];
    size_t head = size_min(size, sizeof zeros);
    return memcmp(block, zeros, head) == 0 && memcmp(block, block + head, size - head) == 0;
}
#else
/* musl's memcmp compares one byte at a time. */
static bool is_zeros(const char *block, size_t size)
{
    uint64_t seen[2] = {0, 0};
    for (size_t at = 0; at < size; at += MIN_ALIGNMENT) {
        seen[0] |= load_le64(block + at);
        seen[1] |= load_le64(block + at + 8);
    }
    return (seen[0] | seen[1]) == 0;
}
#endif

void tai_block_check(const char *block, size_t size)
{
    if (likely(is_zeros(block, size)))
        return;
    size_t at = 0;
    while (at + 1 < size && block[at] == 0)
        at++;
    tai_heap_fault("write after free", block + at, block, size);
}

/* Records and the address map. The pool's lock is held. */

static void *records_alloc(size_t size)
{
    size = size_round_up(size, 64);
    if (size > pool.records_left) {
        size_t room = size_max(size, RECORDS_MAPPING);
        char *pages = tai_heap_map_fenced(room);
        if (!pages)
            return NULL;
        pool.records = pages;
        pool.records_left = room;
    }
    pool.records += size;
    pool.records_left -= size;
    return pool.records - size;
}

void *tai_records_alloc(size_t size)
{
    lock_take(&pool.lock);
    void *record = records_alloc(size);
    lock_release(&pool.lock);
    return record;
}

static bool set_in_map(const char *base, struct slab *slab)
{
    uintptr_t number = (uintptr_t)base >> SLAB_BITS;
    if (number >> (ROOT_BITS + LEAF_BITS))
        return false;
    slab_entry *leaf = relaxed_load(&tai_slab_map[number >> LEAF_BITS]);
    if (!leaf && !(leaf = records_alloc(sizeof *leaf << LEAF_BITS)))
        return false;
    atomic_store(&tai_slab_map[number >> LEAF_BITS], leaf);
    atomic_store(&leaf[number % (1 << LEAF_BITS)], slab);
    return true;
}

static struct slab *record_new(unsigned size_class)
{
    struct slab *slab = (struct slab *)list_take(&pool.unused_records[size_class]);
    if (slab)
        return slab;
    size_t size = size_of_class(size_class);
    size_t capacity = SLAB_BYTES / size;
    size_t words = size_round_up(capacity, 64) / 64;

    /* The bits come first, so that what a new slab touches is contiguous. */
    size_t bits_size = size_round_up(2 * words * sizeof(uint64_t), 64);
    char *record = records_alloc(bits_size + sizeof *slab + capacity);
    if (!record)
        return NULL;
    slab = (struct slab *)(void *)(record + bits_size);
    slab->free_bits = (uint64_t *)(void *)slab - words;
    slab->held_bits = slab->free_bits - words;
    slab->capacity = (uint32_t)capacity;
    slab->reciprocal = (((uint64_t)1 << 40) + size - 1) / size;
    slab->block_size = (uint32_t)size;
    slab->size_class = size_class;
    return slab;
}

static void record_free(struct slab *slab)
{
    list_append(&pool.unused_records[slab->size_class], &slab->link);
}

/* Returns the pages of a free slab, or new pages. `*state` describes their contents. */
static char *take_pages(enum block_state *state)
{
    struct slab *spare = (struct slab *)list_take(&pool.warm);
    *state = spare ? BLOCK_DIRTY : BLOCK_FRESH;
    pool.warm_count -= spare != NULL;
    if (!spare && (spare = (struct slab *)list_take(&pool.cold)))
        pool.cold_count--;
    if (!spare) {
        char *pages = tai_heap_map(SLAB_BYTES, SLAB_BYTES);
        if (pages)
            tai_heap_refuse_huge_pages(pages, SLAB_BYTES);
        return pages;
    }
    record_free(spare);
    return spare->base;
}

static void make_all_free(struct slab *slab, char *base, enum block_state state)
{
    /* The states of a new record are BLOCK_FRESH already, and their pages can stay untouched. */
    if (slab->base || state != BLOCK_FRESH)
        memset((void *)slab->states, (int)state, slab->capacity);
    slab->base = base;
    memset(slab->free_bits, 0xff, size_round_up(slab->capacity, 64) / 8);
    if (slab->capacity % 64 != 0)
        slab->free_bits[slab->capacity / 64] = ((uint64_t)1 << slab->capacity % 64) - 1;
    slab->free_count = slab->capacity;
}

static struct slab *slab_new(unsigned size_class)
{
    enum block_state state;
    lock_take(&pool.lock);
    struct slab *slab = record_new(size_class);
    char *base = slab ? take_pages(&state) : NULL;
    if (base) {
        make_all_free(slab, base, state);
        if (!set_in_map(base, slab)) {
            tai_heap_unmap(base, SLAB_BYTES);
            base = NULL;
        }
    }
    if (slab && !base)
        record_free(slab);
    lock_release(&pool.lock);
    return base ? slab : NULL;
}

static void reduce_idle(struct class_slabs *slabs, size_t count)
{
    size_t idle = relaxed_load(&slabs->idle_blocks);
    relaxed_store(&slabs->idle_blocks, idle - size_min(idle, count));
}

static void note_unpurged(struct class_slabs *slabs, struct slab *slab)
{
    if (!list_is_linked(&slab->unpurged))
        list_append(&slabs->unpurged, &slab->unpurged);
}

/* A free slab stays in the map with its last record, so a late double free is still reported. */
static void retire(struct class_slabs *slabs, struct slab *slab)
{
    reduce_idle(slabs, slab->capacity);
    list_remove(&slab->link);
    list_remove(&slab->unpurged);
    slabs->free_blocks -= slab->capacity;
    lock_take(&pool.lock);
    bool cold = pool.warm_count >= (memory_is_scarce() ? 1 : WARM_SPARES) &&
                tai_heap_purge(slab->base, SLAB_BYTES);
    list_append(cold ? &pool.cold : &pool.warm, &slab->link);
    ++*(cold ? &pool.cold_count : &pool.warm_count);
    lock_release(&pool.lock);
}

static size_t take_from(struct slab *slab, struct spare_block *end, size_t max)
{
    size_t count = size_min(max, slab->free_count);
    uint64_t *word = slab->free_bits;
    for (size_t i = 0; i < count; i++) {
        while (*word == 0)
            word++;
        size_t index = (size_t)(word - slab->free_bits) * 64 + (size_t)__builtin_ctzll(*word);
        *word &= *word - 1;
        *--end = (struct spare_block){slab->base + index * slab->block_size, &slab->states[index]};
    }
    slab->free_count -= (uint32_t)count;
    if (slab->free_count == 0)
        list_remove(&slab->link);
    return count;
}

size_t tai_slabs_take(unsigned size_class, struct spare_block *blocks, size_t max)
{
    struct class_slabs *slabs = &classes[size_class];
    lock_take(&slabs->lock);
    struct slab *fresh = slabs->free_blocks == 0 ? slab_new(size_class) : NULL;
    if (fresh) {
        list_append(&slabs->partial, &fresh->link);
        note_unpurged(slabs, fresh);
        slabs->free_blocks = fresh->capacity;

        /* A size class that has filled one slab will probably fill the next. */
        if (slabs->slabs_made++ > 0 && !memory_is_scarce())
            tai_heap_populate(fresh->base, (size_t)fresh->capacity * fresh->block_size);
    }
    size_t count = size_min(max, slabs->free_blocks);
    for (size_t left = count; left > 0;)
        left -= take_from((struct slab *)slabs->partial.next, blocks + left, left);
    slabs->free_blocks -= count;
    slabs->taken_blocks += count;
    reduce_idle(slabs, count);
    lock_release(&slabs->lock);
    return count;
}

static void put_back(struct class_slabs *slabs, struct spare_block spare)
{
    struct slab *slab = slab_of(spare.block);
    size_t index = (size_t)(spare.state - slab->states);
    uint64_t bit = (uint64_t)1 << index % 64;

    /* Two threads that free one block at the same instant can both see it live. */
    if (unlikely((slab->free_bits[index / 64] & bit) || relaxed_load(spare.state) == BLOCK_LIVE))
        tai_heap_fault("double free", spare.block, spare.block, slab->block_size);
    slab->free_bits[index / 64] |= bit;
    slabs->free_blocks++;
    note_unpurged(slabs, slab);
    if (slab->free_count++ == 0)
        list_append(&slabs->partial, &slab->link);
    if (slab->free_count == slab->capacity && slabs->free_blocks >= (size_t)slab->capacity * 2)
        retire(slabs, slab);
}

void tai_slabs_return(unsigned size_class, const struct spare_block *blocks, size_t count)
{
    size_t size = size_of_class(size_class);
    for (size_t i = 0; setting(checks) && i < count; i++) {
        __builtin_prefetch(blocks[size_min(i + 8, count - 1)].block);
        if (was_erased(relaxed_load(blocks[i].state)))
            tai_block_check(blocks[i].block, size);
    }
    struct class_slabs *slabs = &classes[size_class];
    lock_take(&slabs->lock);
    relaxed_store(&slabs->idle_blocks, relaxed_load(&slabs->idle_blocks) + count);
    slabs->taken_blocks -= count;
    for (size_t i = 0; i < count; i++)
        put_back(slabs, blocks[i]);
    lock_release(&slabs->lock);
}

size_t tai_slabs_taken_bytes(unsigned size_class)
{
    struct class_slabs *slabs = &classes[size_class];
    lock_take(&slabs->lock);
    size_t blocks = slabs->taken_blocks;
    lock_release(&slabs->lock);
    return blocks * size_of_class(size_class);
}

size_t tai_slabs_idle_bytes(unsigned size_class)
{
    return relaxed_load(&classes[size_class].idle_blocks) * size_of_class(size_class);
}

size_t tai_slabs_count(unsigned size_class)
{
    struct class_slabs *slabs = &classes[size_class];
    lock_take(&slabs->lock);
    size_t blocks = slabs->taken_blocks + slabs->free_blocks;
    lock_release(&slabs->lock);
    return blocks / (SLAB_BYTES / size_of_class(size_class));
}

/* Purging. */

/* Returns whether the mark changed. */
static bool set_held(struct slab *slab, const char *block, bool is_held)
{
    size_t index = slab_index(slab, block);
    uint64_t *word = &slab->held_bits[index / 64];
    if ((*word >> index % 64 & 1) == is_held)
        return false;
    *word ^= (uint64_t)1 << index % 64;
    return true;
}

size_t tai_slabs_mark(unsigned size_class, char *const *blocks, size_t count)
{
    struct class_slabs *slabs = &classes[size_class];
    size_t changed = 0;
    lock_take(&slabs->lock);
    for (size_t i = 0; i < count; i++) {
        struct slab *slab = slab_of(blocks[i]);
        changed += set_held(slab, blocks[i], true);
        note_unpurged(slabs, slab);
    }
    lock_release(&slabs->lock);
    return changed;
}

size_t tai_slabs_unmark(char *const *blocks, size_t count)
{
    size_t changed = 0;
    for (size_t i = 0; i < count; i++)
        changed += set_held(slab_of(blocks[i]), blocks[i], false);
    return changed;
}

static bool is_unused(const struct slab *slab, size_t index)
{
    return (slab->free_bits[index / 64] | slab->held_bits[index / 64]) >> index % 64 & 1;
}

/* Returns a bit for each page that a block touches. A slab has at most 64 pages. */
static uint64_t pages_of(const struct slab *slab, size_t index, unsigned page_bits)
{
    size_t start = index * slab->block_size;
    return ((uint64_t)2 << ((start + slab->block_size - 1) >> page_bits)) -
           ((uint64_t)1 << (start >> page_bits));
}

static void purge_pages(const struct slab *slab, uint64_t pages, unsigned page_bits)
{
    size_t count = SLAB_BYTES >> page_bits;
    for (size_t start = 0, end; start < count; start = end + 1) {
        for (end = start; end < count && (pages >> end & 1);)
            end++;
        if (end > start)
            tai_heap_purge(slab->base + (start << page_bits), (end - start) << page_bits);
    }
}

/* A page whose blocks are all purged already is left alone, since checking it would fault it in. */
static void purge_slab(struct slab *slab)
{
    unsigned page_bits = (unsigned)__builtin_ctzl(tai_heap_page_size());
    uint64_t pinned = 0;
    uint64_t dirty = 0;
    uint64_t covered = 0;
    for (size_t index = 0; index < slab->capacity; index++) {
        uint64_t pages = pages_of(slab, index, page_bits);
        covered |= pages;
        if (!is_unused(slab, index))
            pinned |= pages;
        else if (relaxed_load(&slab->states[index]) != BLOCK_PURGED)
            dirty |= pages;
    }
    uint64_t chosen = (dirty | ~covered) & ~pinned;
    for (size_t index = 0; index < slab->capacity; index++) {
        uint64_t pages = pages_of(slab, index, page_bits);
        if (!(pages & chosen) || !was_erased(relaxed_load(&slab->states[index])))
            continue;
        if (setting(checks))
            tai_block_check(slab->base + index * slab->block_size, slab->block_size);
        if (!(pages & pinned))
            relaxed_store(&slab->states[index], BLOCK_PURGED);
    }
    purge_pages(slab, chosen, page_bits);
    list_remove(&slab->unpurged);
}

/* These blocks were checked on return. Checking again would cost a second fault a page. */
static void mark_free_as_fresh(struct slab *slab)
{
    for (size_t index = 0; index < slab->capacity; index++)
        if ((slab->free_bits[index / 64] >> index % 64 & 1) &&
            relaxed_load(&slab->states[index]) == BLOCK_ERASED)
            relaxed_store(&slab->states[index], BLOCK_FRESH);
}

void tai_slabs_purge_partial(unsigned size_class)
{
    struct class_slabs *slabs = &classes[size_class];
    size_t left = PURGE_SLICE_BYTES / SLAB_BYTES;
    lock_take(&slabs->lock);
    uint32_t slice = ++slabs->slice;
    list_each (node, &slabs->partial) {
        struct slab *slab = (struct slab *)node;
        if (slab->purged_in - slabs->round_began - 1 < slice - slabs->round_began - 1)
            continue;
        slab->purged_in = slice;
        mark_free_as_fresh(slab);
        purge_slab(slab);
        if (--left == 0)
            break;
    }
    if (left > 0) {
        slabs->round_began = slice;
        relaxed_store(&slabs->idle_blocks, 0);
    }
    lock_release(&slabs->lock);
}

bool tai_slabs_purge_next(unsigned size_class)
{
    struct class_slabs *slabs = &classes[size_class];
    lock_take(&slabs->lock);
    bool has_one = !list_is_empty(&slabs->unpurged);
    if (has_one)
        purge_slab(container_of(slabs->unpurged.next, struct slab, unpurged));
    else
        relaxed_store(&slabs->idle_blocks, 0);
    lock_release(&slabs->lock);
    return has_one;
}

bool tai_slabs_purge_spare(void)
{
    lock_take(&pool.lock);
    bool is_purged =
        pool.warm_count > 0 && tai_heap_purge(((struct slab *)pool.warm.next)->base, SLAB_BYTES);
    if (is_purged) {
        list_append(&pool.cold, list_take(&pool.warm));
        pool.warm_count--;
        pool.cold_count++;
    }
    lock_release(&pool.lock);
    return is_purged;
}

/* Unmapping. */

static void unmap_spares(struct list *spares, size_t *count)
{
    for (struct list *node = spares->next; node != spares;) {
        struct slab *slab = (struct slab *)node;
        node = node->next;

        /* Remove it from the map first. Once unmapped, a large block may take the addresses. */
        set_in_map(slab->base, NULL);
        if (!tai_heap_unmap(slab->base, SLAB_BYTES))
            continue;
        list_remove(&slab->link);
        record_free(slab);
        --*count;
    }
}

void tai_slabs_trim(void)
{
    for (struct class_slabs *slabs = classes; slabs < classes + CLASSES; slabs++) {
        lock_take(&slabs->lock);
        for (struct list *node = slabs->partial.next; node != &slabs->partial;) {
            struct slab *slab = (struct slab *)node;
            node = node->next;
            if (slab->free_count == slab->capacity)
                retire(slabs, slab);
        }
        lock_release(&slabs->lock);
    }
    lock_take(&pool.lock);
    unmap_spares(&pool.warm, &pool.warm_count);
    unmap_spares(&pool.cold, &pool.cold_count);
    lock_release(&pool.lock);
}

size_t tai_slabs_spare_bytes(void)
{
    lock_take(&pool.lock);
    size_t count = pool.warm_count + pool.cold_count;
    lock_release(&pool.lock);
    return count * SLAB_BYTES;
}
