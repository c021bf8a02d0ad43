/*
 * Creating, reusing and purging slabs.
 *
 * - Each size class has its own lock, which is taken before the lock of the free pool.
 */
#include "heap/spans.h"

#include "heap/lock.h"
#include "heap/settings.h"
#include "heap/system.h"

#include <stdalign.h>

/* This many free slabs keep their memory, for the next size class that needs one. */
enum { WARM_SPARES = 8 };

#define PURGE_SLICE_BYTES (4 * MIB)
#define RECORDS_MAPPING (256 * KIB)

/* The slabs of one size class. */
struct shelf {
    alignas(64) lock lock;
    struct list partial;
    size_t spans_made;
    size_t taken_blocks;
    size_t free_blocks;
    atomic_size_t idle_blocks; /* about how many free blocks are resident */
    uint32_t slice;            /* counts the calls to purge */
    uint32_t round_began;      /* the `slice` at which this round of purging began */
};

/* The free slabs and the records. Its lock is taken after a size class's. */
struct stock {
    lock lock;
    struct list warm; /* free slabs, each with its last record */
    struct list cold; /* free slabs that have been purged */
    size_t warm_count;
    size_t cold_count;
    struct list unused_records[CLASSES];
    char *records;
    size_t records_left;
};

_Atomic(span_entry *) tai_span_map[1 << ROOT_BITS];
static struct shelf shelves[CLASSES];
static struct stock stock;

void tai_spans_start(void)
{
    for (size_t i = 0; i < CLASSES; i++) {
        lock_init(&shelves[i].lock);
        list_init(&shelves[i].partial);
        list_init(&stock.unused_records[i]);
    }
    lock_init(&stock.lock);
    list_init(&stock.warm);
    list_init(&stock.cold);
}

void tai_spans_lock_all(bool locked)
{
    for (size_t i = 0; i < CLASSES; i++)
        lock_set(&shelves[i].lock, locked);
    lock_set(&stock.lock, locked);
}

void tai_block_check(const char *block, size_t size)
{
    /* If the first 64 bytes are zeros and each byte equals the one 64 later, all are. */
    static const char zeros[64];
    size_t head = size_min(size, sizeof zeros);
    if (likely(memcmp(block, zeros, head) == 0 && memcmp(block, block + head, size - head) == 0))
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
    if (size > stock.records_left) {
        size_t room = size_max(size, RECORDS_MAPPING);
        char *pages = tai_heap_map_fenced(room);
        if (!pages)
            return NULL;
        stock.records = pages;
        stock.records_left = room;
    }
    stock.records += size;
    stock.records_left -= size;
    return stock.records - size;
}

void *tai_records_alloc(size_t size)
{
    lock_take(&stock.lock);
    void *record = records_alloc(size);
    lock_release(&stock.lock);
    return record;
}

static bool set_in_map(const char *base, struct span *span)
{
    uintptr_t number = (uintptr_t)base >> SPAN_BITS;
    if (number >> (ROOT_BITS + LEAF_BITS))
        return false;
    span_entry *leaf = relaxed_load(&tai_span_map[number >> LEAF_BITS]);
    if (!leaf && !(leaf = records_alloc(sizeof *leaf << LEAF_BITS)))
        return false;
    atomic_store(&tai_span_map[number >> LEAF_BITS], leaf);
    atomic_store(&leaf[number % (1 << LEAF_BITS)], span);
    return true;
}

static struct span *record_new(unsigned size_class)
{
    struct span *span = (struct span *)list_take(&stock.unused_records[size_class]);
    if (span)
        return span;
    size_t size = size_of_class(size_class);
    size_t capacity = SPAN_BYTES / size;
    size_t bits_at = size_round_up(sizeof *span + capacity, sizeof(uint64_t));
    span = records_alloc(bits_at + size_round_up(capacity, 64) / 8);
    if (!span)
        return NULL;
    span->free_bits = (uint64_t *)(void *)((char *)span + bits_at);
    span->capacity = (uint32_t)capacity;
    span->reciprocal = (((uint64_t)1 << 40) + size - 1) / size;
    span->block_size = (uint32_t)size;
    span->size_class = size_class;
    return span;
}

static void record_free(struct span *span)
{
    list_append(&stock.unused_records[span->size_class], &span->link);
}

/* Returns the pages of a free slab, or new pages. `*state` describes their contents. */
static char *take_pages(enum block_state *state)
{
    struct span *spare = (struct span *)list_take(&stock.warm);
    *state = spare ? BLOCK_DIRTY : BLOCK_FRESH;
    stock.warm_count -= spare != NULL;
    if (!spare && (spare = (struct span *)list_take(&stock.cold)))
        stock.cold_count--;
    if (!spare)
        return tai_heap_map(SPAN_BYTES, SPAN_BYTES);
    record_free(spare);
    return spare->base;
}

static void make_all_free(struct span *span, enum block_state state)
{
    memset((void *)span->states, (int)state, span->capacity);
    memset(span->free_bits, 0xff, size_round_up(span->capacity, 64) / 8);
    if (span->capacity % 64 != 0)
        span->free_bits[span->capacity / 64] = ((uint64_t)1 << span->capacity % 64) - 1;
    span->free_count = span->capacity;
}

static struct span *span_new(unsigned size_class)
{
    enum block_state state;
    lock_take(&stock.lock);
    struct span *span = record_new(size_class);
    char *base = span ? take_pages(&state) : NULL;
    if (base) {
        span->base = base;
        make_all_free(span, state);
        if (!set_in_map(base, span)) {
            tai_heap_unmap(base, SPAN_BYTES);
            base = NULL;
        }
    }
    if (span && !base)
        record_free(span);
    lock_release(&stock.lock);
    return base ? span : NULL;
}

static void reduce_idle(struct shelf *shelf, size_t count)
{
    size_t idle = relaxed_load(&shelf->idle_blocks);
    relaxed_store(&shelf->idle_blocks, idle - size_min(idle, count));
}

/* A free slab stays in the map with its last record, so a late double free is still reported. */
static void retire(struct shelf *shelf, struct span *span)
{
    reduce_idle(shelf, span->capacity);
    list_remove(&span->link);
    shelf->free_blocks -= span->capacity;
    lock_take(&stock.lock);
    bool cold = stock.warm_count >= (memory_is_scarce() ? 1 : WARM_SPARES) &&
                tai_heap_purge(span->base, SPAN_BYTES);
    list_append(cold ? &stock.cold : &stock.warm, &span->link);
    ++*(cold ? &stock.cold_count : &stock.warm_count);
    lock_release(&stock.lock);
}

static size_t take_from(struct span *span, struct spare_block *end, size_t most)
{
    size_t count = size_min(most, span->free_count);
    uint64_t *word = span->free_bits;
    for (size_t i = 0; i < count; i++) {
        while (*word == 0)
            word++;
        size_t index = (size_t)(word - span->free_bits) * 64 + (size_t)__builtin_ctzll(*word);
        *word &= *word - 1;
        *--end = (struct spare_block){span->base + index * span->block_size, &span->states[index]};
    }
    span->free_count -= (uint32_t)count;
    if (span->free_count == 0)
        list_remove(&span->link);
    return count;
}

size_t tai_spans_take(unsigned size_class, struct spare_block *blocks, size_t most)
{
    struct shelf *shelf = &shelves[size_class];
    lock_take(&shelf->lock);
    struct span *fresh = shelf->free_blocks == 0 ? span_new(size_class) : NULL;
    if (fresh) {
        list_append(&shelf->partial, &fresh->link);
        shelf->free_blocks = fresh->capacity;

        /* A size class that has filled one slab will probably fill the next. */
        if (shelf->spans_made++ > 0 && !memory_is_scarce())
            tai_heap_populate(fresh->base, (size_t)fresh->capacity * fresh->block_size);
    }
    size_t count = size_min(most, shelf->free_blocks);
    for (size_t left = count; left > 0;)
        left -= take_from((struct span *)shelf->partial.next, blocks + left, left);
    shelf->free_blocks -= count;
    shelf->taken_blocks += count;
    reduce_idle(shelf, count);
    lock_release(&shelf->lock);
    return count;
}

static void put_back(struct shelf *shelf, struct spare_block spare)
{
    struct span *span = span_of(spare.block);
    size_t index = (size_t)(spare.state - span->states);
    uint64_t bit = (uint64_t)1 << index % 64;

    /* Two threads that free one block at the same instant can both see it live. */
    if (unlikely((span->free_bits[index / 64] & bit) || relaxed_load(spare.state) == BLOCK_LIVE))
        tai_heap_fault("double free", spare.block, spare.block, span->block_size);
    span->free_bits[index / 64] |= bit;
    shelf->free_blocks++;
    if (span->free_count++ == 0)
        list_append(&shelf->partial, &span->link);
    if (span->free_count == span->capacity && shelf->free_blocks >= (size_t)span->capacity * 2)
        retire(shelf, span);
}

void tai_spans_return(unsigned size_class, const struct spare_block *blocks, size_t count)
{
    size_t size = size_of_class(size_class);
    for (size_t i = 0; setting(checks) && i < count; i++) {
        __builtin_prefetch(blocks[size_min(i + 8, count - 1)].block);
        if (relaxed_load(blocks[i].state) == BLOCK_ERASED)
            tai_block_check(blocks[i].block, size);
    }
    struct shelf *shelf = &shelves[size_class];
    lock_take(&shelf->lock);
    relaxed_store(&shelf->idle_blocks, relaxed_load(&shelf->idle_blocks) + count);
    shelf->taken_blocks -= count;
    for (size_t i = 0; i < count; i++)
        put_back(shelf, blocks[i]);
    lock_release(&shelf->lock);
}

size_t tai_spans_taken_bytes(unsigned size_class)
{
    struct shelf *shelf = &shelves[size_class];
    lock_take(&shelf->lock);
    size_t blocks = shelf->taken_blocks;
    lock_release(&shelf->lock);
    return blocks * size_of_class(size_class);
}

size_t tai_spans_idle_bytes(unsigned size_class)
{
    return relaxed_load(&shelves[size_class].idle_blocks) * size_of_class(size_class);
}

static void flip_free_bits(char *const *blocks, size_t count, uint32_t slice, bool checks)
{
    for (size_t i = 0; i < count; i++) {
        struct span *span = span_of(blocks[i]);
        if (span->purged_in != slice)
            continue;
        size_t index = span_index(span, blocks[i]);
        if (checks && relaxed_load(&span->states[index]) == BLOCK_ERASED)
            tai_block_check(blocks[i], span->block_size);
        span->free_bits[index / 64] ^= (uint64_t)1 << index % 64;
    }
}

static bool page_is_free(const struct span *span, size_t at, size_t page)
{
    size_t end = size_min((at + page - 1) / span->block_size + 1, span->capacity);
    for (size_t index = at / span->block_size; index < end; index++)
        if (!(span->free_bits[index / 64] >> index % 64 & 1))
            return false;
    return true;
}

static void purge_free_pages(const struct span *span)
{
    size_t page = tai_heap_page_size();
    for (size_t start = 0, end; start < SPAN_BYTES; start = end + page) {
        for (end = start; end < SPAN_BYTES && page_is_free(span, end, page);)
            end += page;
        if (end > start)
            tai_heap_purge(span->base + start, end - start);
    }
}

/* These blocks were checked on return. Checking again would cost a second fault a page. */
static void mark_free_as_fresh(struct span *span)
{
    for (size_t index = 0; index < span->capacity; index++)
        if ((span->free_bits[index / 64] >> index % 64 & 1) &&
            relaxed_load(&span->states[index]) == BLOCK_ERASED)
            relaxed_store(&span->states[index], BLOCK_FRESH);
}

void tai_spans_purge(unsigned size_class, char *const *held, size_t count)
{
    struct shelf *shelf = &shelves[size_class];
    struct span *chosen[PURGE_SLICE_BYTES / SPAN_BYTES];
    size_t chosen_count = 0;
    lock_take(&shelf->lock);
    uint32_t slice = ++shelf->slice;
    list_each (node, &shelf->partial) {
        struct span *span = (struct span *)node;
        if (span->purged_in - shelf->round_began - 1 < slice - shelf->round_began - 1)
            continue;
        span->purged_in = slice;
        mark_free_as_fresh(chosen[chosen_count++] = span);
        if (chosen_count == count_of(chosen))
            break;
    }
    flip_free_bits(held, count, slice, setting(checks));
    for (size_t i = 0; i < chosen_count; i++)
        purge_free_pages(chosen[i]);
    flip_free_bits(held, count, slice, false);
    if (chosen_count < count_of(chosen)) {
        shelf->round_began = slice;
        relaxed_store(&shelf->idle_blocks, 0);
    }
    lock_release(&shelf->lock);
}

static void unmap_spares(struct list *spares, size_t *count)
{
    for (struct list *node = spares->next; node != spares;) {
        struct span *span = (struct span *)node;
        node = node->next;

        /* Remove it from the map first. Once unmapped, a large block may take the addresses. */
        set_in_map(span->base, NULL);
        if (!tai_heap_unmap(span->base, SPAN_BYTES))
            continue;
        list_remove(&span->link);
        record_free(span);
        --*count;
    }
}

void tai_spans_trim(void)
{
    for (struct shelf *shelf = shelves; shelf < shelves + CLASSES; shelf++) {
        lock_take(&shelf->lock);
        for (struct list *node = shelf->partial.next; node != &shelf->partial;) {
            struct span *span = (struct span *)node;
            node = node->next;
            if (span->free_count == span->capacity)
                retire(shelf, span);
        }
        lock_release(&shelf->lock);
    }
    lock_take(&stock.lock);
    unmap_spares(&stock.warm, &stock.warm_count);
    unmap_spares(&stock.cold, &stock.cold_count);
    lock_release(&stock.lock);
}

size_t tai_spans_spare_bytes(void)
{
    lock_take(&stock.lock);
    size_t count = stock.warm_count + stock.cold_count;
    lock_release(&stock.lock);
    return count * SPAN_BYTES;
}
