/*
 * The table of large blocks, their quarantine of addresses, and the spare mappings.
 *
 * - One lock guards all three.
 */
#include "heap/large.h"

#include "heap/dirty.h"
#include "heap/lock.h"
#include "heap/settings.h"
#include "heap/system.h"

enum {
    /* Each may count as a kernel mapping, and a process gets about 65,000. */
    MAX_HELD = 4096,

    /* Reserved addresses cost no memory, so they may total this many times the budget. */
    ADDRESS_FACTOR = 16,

    /* The spare mappings together take at most 1/SPARE_FRACTION of the budget. */
    SPARES = 8,
    SPARE_FRACTION = 8,
};

/* A 32-bit process needs its addresses for stacks, files and malloc, which cannot drain the heap.
 */
#define MAX_HELD_BYTES (ADDRESS_BITS == 32 ? 256 * MIB : SIZE_MAX)

struct mapping {
    char *block; /* NULL if the entry is free */
    size_t size;
    bool freed;
    bool is_full; /* all its pages are in memory */
};

/* This has its own hash table, because base/table.h allocates from the heap. */
static struct {
    lock lock;
    struct mapping *table;
    size_t capacity;
    size_t count;

    struct mapping spares[SPARES]; /* erased, and at new addresses */
    size_t next_spare;
    ta_heap_stats stats;
    struct rng rng;
    size_t head;
    char *held[MAX_HELD + 1]; /* last, so that starting touches none of its pages */
} large;

void tai_large_start(void)
{
    lock_init(&large.lock);
    large.stats.block_size = SIZE_MAX;
}

void tai_large_lock(bool locked)
{
    lock_set(&large.lock, locked);
}

void tai_large_reseed(void)
{
    large.rng.left = 0;
}

static size_t home_of(const void *block)
{
    return (size_t)((uintptr_t)block * 0x9e3779b97f4a7c15U >> 36) & (large.capacity - 1);
}

static struct mapping *probe(const void *block)
{
    size_t index = home_of(block);
    while (large.table[index].block && large.table[index].block != block)
        index = (index + 1) & (large.capacity - 1);
    return &large.table[index];
}

static bool make_room(void)
{
    if (large.count < large.capacity / 2)
        return true;
    struct mapping *old = large.table;
    size_t old_capacity = large.capacity;
    size_t capacity = size_max(old_capacity * 2, 512);
    struct mapping *table = tai_heap_map_fenced(capacity * sizeof *table);
    if (!table)
        return false;
    large.table = table;
    large.capacity = capacity;
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].block)
            *probe(old[i].block) = old[i];
    tai_heap_unmap_fenced(old, old_capacity * sizeof *old);
    return true;
}

static void add(char *block, size_t size, bool is_full)
{
    *probe(block) = (struct mapping){block, size, false, is_full};
    large.count++;
}

/* Later entries shift back, so that the gap does not end a probe early. */
static void forget(struct mapping *mapping)
{
    size_t mask = large.capacity - 1;
    size_t gap = (size_t)(mapping - large.table);
    for (size_t next = (gap + 1) & mask; large.table[next].block; next = (next + 1) & mask) {
        if (((next - home_of(large.table[next].block)) & mask) < ((next - gap) & mask))
            continue;
        large.table[gap] = large.table[next];
        gap = next;
    }
    large.table[gap].block = NULL;
    large.count--;
}

static COLD _Noreturn void refuse(const char *address)
{
    for (size_t i = 0; large.table && i < large.capacity; i++) {
        struct mapping mapping = large.table[i];
        if (!mapping.block || (uintptr_t)address - (uintptr_t)mapping.block >= mapping.size)
            continue;
        lock_release(&large.lock);
        tai_heap_fault(address == mapping.block ? "double free" : "invalid free", address,
                       mapping.block, mapping.size);
    }
    lock_release(&large.lock);
    tai_heap_fault("invalid free", address, NULL, 0);
}

static struct mapping *lock_and_find(const void *block)
{
    lock_take(&large.lock);
    struct mapping *mapping = large.table ? probe(block) : NULL;
    if (!mapping || !mapping->block || mapping->freed)
        refuse(block);
    return mapping;
}

static char **held_at(size_t age)
{
    return &large.held[(large.head + age) % count_of(large.held)];
}

static void release_one(void)
{
    char **chosen = held_at(rng_below(&large.rng, (large.stats.held_blocks + 1) / 2));
    struct mapping *mapping = probe(*chosen);
    *chosen = *held_at(0);
    large.head = (large.head + 1) % count_of(large.held);
    large.stats.held_blocks--;
    large.stats.held_bytes -= mapping->size;
    large.stats.released_blocks++;
    large.stats.released_bytes += mapping->size;
    tai_heap_unmap(mapping->block, mapping->size);
    forget(mapping);
}

/* Quarantines a block's addresses. The newest entry is always kept, up to MAX_HELD_BYTES of it. */
static void hold(struct mapping *mapping)
{
    size_t kept = size_min(mapping->size, MAX_HELD_BYTES);
    if (tai_heap_unmap(mapping->block + kept, mapping->size - kept))
        mapping->size = kept;
    mapping->freed = true;
    *held_at(large.stats.held_blocks++) = mapping->block;
    large.stats.held_bytes += mapping->size;
    size_t most_bytes = size_min(size_multiply(setting(budget), ADDRESS_FACTOR), MAX_HELD_BYTES);
    while (large.stats.held_blocks > MAX_HELD ||
           (large.stats.held_blocks > 1 && large.stats.held_bytes > most_bytes))
        release_one();
}

static size_t whole_pages(size_t size)
{
    return size_round_up(size_max(size, 1), tai_heap_page_size());
}

/* Spare mappings. Erasing and moving pages costs a third as much as faulting in new ones. */

static void keep_spare(char *block, size_t size)
{
    char *moved = tai_heap_move_pages(block, size);
    if (!moved)
        return;
    memset(moved, 0, size);
    lock_take(&large.lock);
    struct mapping *place = &large.spares[large.next_spare++ % SPARES];
    struct mapping oldest = *place;
    *place = (struct mapping){.block = moved, .size = size};
    lock_release(&large.lock);
    tai_heap_unmap(oldest.block, oldest.size);
    dirty_add(1, size);
}

/* Returns NULL if no spare is close to that size. */
static char *take_spare(size_t size)
{
    struct mapping *best = NULL;
    lock_take(&large.lock);
    for (struct mapping *each = large.spares; each < large.spares + SPARES; each++)
        if (each->size >= size && each->size - size <= size / 4 &&
            (!best || each->size < best->size))
            best = each;
    struct mapping taken = best ? *best : (struct mapping){0};
    if (best)
        *best = (struct mapping){0};
    lock_release(&large.lock);
    if (best)
        tai_heap_unmap(taken.block + size, taken.size - size);
    return taken.block;
}

void tai_large_fill(void *block)
{
    struct mapping *mapping = lock_and_find(block);
    size_t missing = mapping->is_full ? 0 : mapping->size;
    mapping->is_full = true;
    lock_release(&large.lock);
    if (missing > 0)
        tai_heap_populate(block, missing);
}

void *tai_large_alloc(size_t size, size_t alignment)
{
    size = whole_pages(size);
    char *spare = alignment <= tai_heap_page_size() ? take_spare(size) : NULL;
    char *block = spare || size > PTRDIFF_MAX ? spare : tai_heap_map(size, alignment);
    if (!block)
        return NULL;
    lock_take(&large.lock);
    bool added = make_room();
    if (added)
        add(block, size, spare);
    lock_release(&large.lock);
    if (!added)
        tai_heap_unmap(block, size);
    return added ? block : NULL;
}

void tai_large_free(void *block)
{
    /* Releasing much memory is slow, so it is done outside the lock. */
    struct mapping *mapping = lock_and_find(block);
    size_t size = mapping->size;
    bool is_kept = mapping->is_full && size <= setting(budget) / SPARE_FRACTION / SPARES;
    mapping->freed = true;
    lock_release(&large.lock);
    if (is_kept)
        keep_spare(block, size);
    bool fenced = setting(budget) > 0 && tai_heap_fence(block, size);

    lock_take(&large.lock);
    if (fenced)
        hold(probe(block));
    else
        forget(probe(block));
    lock_release(&large.lock);
    if (!fenced && !tai_heap_unmap(block, size))
        tai_heap_purge(block, size);
}

void *tai_large_resize(void *block, size_t size)
{
    size = whole_pages(size);
    size_t old_size = lock_and_find(block)->size;
    char *moved = size <= PTRDIFF_MAX && make_room() ? tai_heap_remap(block, old_size, size) : NULL;
    if (moved == block) {
        *probe(block) = (struct mapping){.block = block, .size = size};
    } else if (moved) {
        if (setting(budget) > 0 && tai_heap_fence_vacated(block, old_size))
            hold(probe(block));
        else
            forget(probe(block));
        add(moved, size, false);
    }
    lock_release(&large.lock);
    return moved;
}

size_t tai_large_size(const void *block)
{
    size_t size = lock_and_find(block)->size;
    lock_release(&large.lock);
    return size;
}

void tai_large_unmap_spares(void)
{
    for (size_t i = 0; i < SPARES; i++) {
        lock_take(&large.lock);
        struct mapping spare = large.spares[i];
        large.spares[i] = (struct mapping){0};
        lock_release(&large.lock);
        tai_heap_unmap(spare.block, spare.size);
    }
}

void tai_large_drain(void)
{
    lock_take(&large.lock);
    while (large.stats.held_blocks > 0)
        release_one();
    lock_release(&large.lock);
    tai_large_unmap_spares();
}

size_t tai_large_live_bytes(void)
{
    size_t bytes = 0;
    lock_take(&large.lock);
    for (size_t i = 0; i < large.capacity; i++)
        bytes += large.table[i].block && !large.table[i].freed ? large.table[i].size : 0;
    lock_release(&large.lock);
    return bytes;
}

ta_heap_stats tai_large_statistics(void)
{
    lock_take(&large.lock);
    ta_heap_stats stats = large.stats;
    lock_release(&large.lock);
    return stats;
}
