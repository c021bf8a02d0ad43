/*
 * Slabs: aligned runs of 256 KiB, each divided into blocks of one size class.
 *
 * - A block's metadata is outside the block: a state byte and two bits in its slab's record.
 * - Records are in separate mappings. A two-level map leads from an address to its record.
 * - A slab whose blocks are all free returns to the system, or is reused for another size class.
 */
#ifndef HEAP_SLABS_H
#define HEAP_SLABS_H

#include "base/list.h"
#include "heap/settings.h"
#include "heap/sizes.h"
#include "heap/system.h"

enum {
    SLAB_BITS = 18,
    LEAF_BITS = (ADDRESS_BITS - SLAB_BITS) / 2,
    ROOT_BITS = ADDRESS_BITS - SLAB_BITS - LEAF_BITS,
};

#define SLAB_BYTES ((size_t)1 << SLAB_BITS)

enum block_state {
    BLOCK_FRESH, /* zeroed, and needs no check */
    BLOCK_LIVE,
    BLOCK_DIRTY, /* freed, and not erased */
    BLOCK_ERASED,
    BLOCK_PURGED, /* erased, and its pages were then given back to the system */
};

/* Whether a block in this state must be all zeros. */
static ALWAYS_INLINE bool was_erased(unsigned state)
{
    return state >= BLOCK_ERASED;
}

struct slab {
    struct list link; /* in its size class's list of partly free slabs, or in the free pool */
    char *base;
    uint64_t *free_bits;
    uint64_t *held_bits;  /* blocks known to be in quarantine; their queue's lock guards these */
    struct list unpurged; /* linked if it may have pages to purge */
    uint32_t free_count;
    uint32_t capacity;
    uint64_t reciprocal; /* of the block size, times 2^40 */
    uint32_t block_size;
    uint32_t size_class;
    uint32_t purged_in; /* the last tai_slabs_purge_partial that covered it */
    atomic_uchar states[];
};

/* A free block, and a pointer to its state byte. */
struct spare_block {
    char *block;
    atomic_uchar *state;
};

typedef _Atomic(struct slab *) slab_entry;
extern _Atomic(slab_entry *) tai_slab_map[1 << ROOT_BITS] __attribute__((visibility("hidden")));

/* Returns NULL if the address is in no slab. */
static ALWAYS_INLINE struct slab *slab_of(const void *address)
{
    uintptr_t number = (uintptr_t)address >> SLAB_BITS;
    if (unlikely(number >> (ROOT_BITS + LEAF_BITS)))
        return NULL;
    slab_entry *leaf =
        atomic_load_explicit(&tai_slab_map[number >> LEAF_BITS], memory_order_acquire);
    return likely(leaf)
               ? atomic_load_explicit(&leaf[number % (1 << LEAF_BITS)], memory_order_acquire)
               : NULL;
}

static ALWAYS_INLINE size_t slab_index(const struct slab *slab, const void *address)
{
    return (size_t)((uintptr_t)address % SLAB_BYTES * slab->reciprocal >> 40);
}

static ALWAYS_INLINE struct spare_block spare_block_at(char *block)
{
    struct slab *slab = slab_of(block);
    return (struct spare_block){block, &slab->states[slab_index(slab, block)]};
}

/* Aborts the process unless the block is all zeros. */
void tai_block_check(const char *block, size_t size);

/* Takes up to `max` free blocks, with the lowest address last. Returns 0 if memory runs out. */
size_t tai_slabs_take(unsigned size_class, struct spare_block *blocks, size_t max);

/* Checks blocks that have left the quarantine, and returns them to their slabs. */
void tai_slabs_return(unsigned size_class, const struct spare_block *blocks, size_t count);

/* Returns the bytes in blocks that were taken and not yet returned. */
size_t tai_slabs_taken_bytes(unsigned size_class);

/* Returns the free bytes of this size class that have not been purged since they were freed. */
size_t tai_slabs_idle_bytes(unsigned size_class);

size_t tai_slabs_count(unsigned size_class);

/*
 * The next four need the lock of the size class's quarantine queue.
 *
 * These two mark blocks as held in quarantine, or remove the mark. They return how many changed.
 */
size_t tai_slabs_mark(unsigned size_class, char *const *blocks, size_t count);
size_t tai_slabs_unmark(char *const *blocks, size_t count);

/*
 * These two purge each page whose blocks are all free or marked. Such blocks are checked first,
 * because purging would hide a write to them.
 *
 * The first covers some of the partly free slabs. Their bytes count as idle until all are covered.
 * The second covers one slab that has changed since its last purge, or returns false.
 */
void tai_slabs_purge_partial(unsigned size_class);
bool tai_slabs_purge_next(unsigned size_class);

/* Purges one free slab. Returns false if it could not, or if none was resident. */
bool tai_slabs_purge_spare(void);

/* Unmaps every free slab. */
void tai_slabs_trim(void);
size_t tai_slabs_spare_bytes(void);

/* Allocates zeroed memory for the heap's metadata. It is never freed. It may return NULL. */
void *tai_records_alloc(size_t size);

void tai_slabs_start(void);
void tai_slabs_lock_all(bool locked);

#endif
