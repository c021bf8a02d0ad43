/*
 * Slabs: aligned runs of 256 KiB, each divided into blocks of one size class.
 *
 * - A block's metadata is outside the block: a state byte and a free bit in its slab's record.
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
    BLOCK_ERASED,
    BLOCK_DIRTY, /* freed, and not erased */
};

struct slab {
    struct list link; /* in its size class's list of partly free slabs, or in the free pool */
    char *base;
    uint64_t *free_bits;
    uint32_t free_count;
    uint32_t capacity;
    uint64_t reciprocal; /* of the block size, times 2^40 */
    uint32_t block_size;
    uint32_t size_class;
    uint32_t purged_in; /* the last purge call that covered it */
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

/*
 * Purges each page whose blocks are all free or in `held`. The caller must keep the `held` blocks
 * from being released meanwhile. They are checked first, because purging would hide a write to
 * them.
 *
 * To stay short, one call covers only some slabs. The bytes count as idle until all are covered.
 */
void tai_slabs_purge(unsigned size_class, char *const *held, size_t count);

/* Unmaps every free slab. */
void tai_slabs_trim(void);
size_t tai_slabs_spare_bytes(void);

/* Allocates zeroed memory for the heap's metadata. It is never freed. It may return NULL. */
void *tai_records_alloc(size_t size);

void tai_slabs_start(void);
void tai_slabs_lock_all(bool locked);

#endif
