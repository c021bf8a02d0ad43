/*
 * A hardened memory allocator. Every block that tellask allocates comes from this heap, and your
 * program can use it too.
 *
 * A freed block is erased and held in quarantine, which delays its reuse. Its address is reused at
 * a time that cannot be predicted. The heap detects a double free, an invalid free, and a write to
 * a freed block. It reports them on standard error, and stops the process. docs/security.md says
 * what this does and does not prevent.
 *
 * Under a sanitizer or Valgrind, blocks come from malloc instead, so that the tool sees each one.
 *
 * Any thread may call these functions, and so may the child of a fork.
 */
#ifndef TELLASK_HEAP_H
#define TELLASK_HEAP_H

#include <tellask/detail/compiler.h>

TA_BEGIN_

/*
 * Allocates a block that is aligned for any type. Its contents are unspecified. Free it with
 * ta_free. Returns NULL if memory runs out.
 */
TA_API void *ta_alloc(size_t size) __attribute__((malloc, alloc_size(1)));

/* Frees a block from ta_alloc. Any thread may free any block. NULL is ignored. */
TA_API void ta_free(void *block);

/* The options of ta_heap_configure. A field that is zero takes its default. */
typedef struct ta_heap_options {
    /* The size of the quarantine. Default: 64 MiB, or a sixteenth of a runtime's memory_budget. */
    size_t quarantine_bytes;

    /* If true, freed blocks are not held in quarantine. Default: false. */
    bool no_quarantine;

    /* If true, freed blocks are not erased, so writes to them cannot be found. Default: false. */
    bool no_erase;

    /*
     * If true, the heap does not check for writes to freed blocks. It still finds double and
     * invalid frees. Default: false.
     */
    bool no_check;
} ta_heap_options;

/*
 * Sets the heap's options. It is best to call this before anything is allocated. NULL restores the
 * defaults.
 *
 * The environment variable TELLASK_HEAP overrides these options. Its value is "off", or any of the
 * settings in "budget=4M,erase=0,check=0".
 */
TA_API void ta_heap_configure(const ta_heap_options *options);

/* The quarantine's counters, for one block size or in total. */
typedef struct ta_heap_stats {
    size_t block_size;        /* It is 0 in the total, and SIZE_MAX for large blocks. */
    size_t held_blocks;       /* The number of blocks that are in quarantine now. */
    size_t held_bytes;        /* The total size of those blocks. */
    uint64_t released_blocks; /* The number of blocks that have left the quarantine. */
    uint64_t released_bytes;  /* The total size of those blocks. */
} ta_heap_stats;

/*
 * Stores the quarantine's totals in `*total`, unless that is NULL. Stores one entry for each block
 * size in `by_size`, smallest first, up to `capacity` entries. Returns the number of block sizes.
 *
 * The last entry is for large blocks. The quarantine holds only their addresses, so the totals
 * leave them out. The latest frees of other threads may not be counted yet.
 */
TA_API size_t ta_heap_statistics(ta_heap_stats *total, ta_heap_stats *by_size, size_t capacity);

/*
 * Checks the free and quarantined blocks, and gives their pages back to the system. No block leaves
 * the quarantine early. With a full quarantine, this takes some tens of milliseconds.
 *
 * A running loop does the same work in short slices once the process is idle. So you need this
 * function only if your program does not keep its loops running.
 */
TA_API void ta_heap_purge(void);

/* Checks and releases every quarantined block, and gives free memory back to the system. */
TA_API void ta_heap_drain(void);

/*
 * An allocator of your own, for ta_set_allocator. Both functions must be thread-safe, and neither
 * may throw.
 */
typedef struct ta_allocator {
    void *(*alloc)(void *user, size_t size); /* Returns a block, or NULL on failure. */
    void (*free)(void *user, void *block);   /* Frees a block. It never gets NULL. */
    void *user;                              /* The first argument of both functions. */
} ta_allocator;

/*
 * Makes tellask allocate all memory from `allocator`. The struct is copied. NULL restores the
 * built-in heap. Call this only while no block is allocated and no other thread uses tellask.
 */
TA_API void ta_set_allocator(const ta_allocator *allocator);

TA_END_

#endif
