/*
 * Spans: aligned runs of 256 KiB, each cut into blocks of one size.
 *
 * - All that is known of a block lies outside it: a state byte and a free bit, in its span's
 * record.
 * - Records are in mappings of their own, and any address leads to its record through a map.
 * - A span whose blocks are all free goes back to the system, or to another size.
 */
#ifndef HEAP_SPANS_H
#define HEAP_SPANS_H

#include "base/list.h"
#include "heap/settings.h"
#include "heap/sizes.h"

enum { SPAN_BITS = 18, LEAF_BITS = 15, ROOT_BITS = 48 - SPAN_BITS - LEAF_BITS };

#define SPAN_BYTES ((size_t)1 << SPAN_BITS)

enum block_state {
    BLOCK_FRESH, /* zeros, with no need of a check */
    BLOCK_LIVE,
    BLOCK_ERASED,
    BLOCK_DIRTY, /* freed, and not erased */
};

struct span {
    struct list link; /* among its size's spans that have free blocks, or among the spares */
    char *base;
    uint64_t *free_bits;
    uint32_t free_count;
    uint32_t capacity;
    uint64_t reciprocal; /* of the block size, times 2^40 */
    uint32_t block_size;
    uint32_t size_class;
    uint32_t purged_in; /* the last slice of purging that it was in */
    atomic_uchar states[];
};

/* A free block, with its state at hand. */
struct spare_block {
    char *block;
    atomic_uchar *state;
};

typedef _Atomic(struct span *) span_entry;
extern _Atomic(span_entry *) tai_span_map[1 << ROOT_BITS] __attribute__((visibility("hidden")));

/* NULL if the address is in no span. */
static ALWAYS_INLINE struct span *span_of(const void *address)
{
    uintptr_t number = (uintptr_t)address >> SPAN_BITS;
    if (unlikely(number >> (ROOT_BITS + LEAF_BITS)))
        return NULL;
    span_entry *leaf =
        atomic_load_explicit(&tai_span_map[number >> LEAF_BITS], memory_order_acquire);
    return likely(leaf)
               ? atomic_load_explicit(&leaf[number % (1 << LEAF_BITS)], memory_order_acquire)
               : NULL;
}

static ALWAYS_INLINE size_t span_index(const struct span *span, const void *address)
{
    return (size_t)((uintptr_t)address % SPAN_BYTES * span->reciprocal >> 40);
}

static ALWAYS_INLINE struct spare_block spare_block_at(char *block)
{
    struct span *span = span_of(block);
    return (struct spare_block){block, &span->states[span_index(span, block)]};
}

/* Stops the process unless the block is all zeros. */
void tai_block_check(const char *block, size_t size);

/* Takes up to `most` free blocks, with the lowest address last. 0 if memory runs out. */
size_t tai_spans_take(unsigned size_class, struct spare_block *blocks, size_t most);

/* Checks blocks that have left the quarantine, and puts them back. */
void tai_spans_return(unsigned size_class, const struct spare_block *blocks, size_t count);

/* Of the blocks that have been taken, and not returned. */
size_t tai_spans_taken_bytes(unsigned size_class);

/* Free bytes of this size that the system has not got back since they last changed hands. */
size_t tai_spans_idle_bytes(unsigned size_class);

/*
 * Gives back each page on which every block is free or among the `count` in `held`, which nobody
 * may release meanwhile. Those are checked first, since purging would hide a write to them.
 * A call does a slice of the spans, so that it is short; the bytes count as idle until all are
 * done.
 */
void tai_spans_purge(unsigned size_class, char *const *held, size_t count);

/* Unmaps every span that is free. */
void tai_spans_trim(void);
size_t tai_spans_spare_bytes(void);

/* Zeroed memory for the heap's own records, which is never freed; NULL if it runs out. */
void *tai_records_alloc(size_t size);

void tai_spans_start(void);
void tai_spans_lock_all(bool locked);

#endif
