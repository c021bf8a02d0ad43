/*
 * The heap: every block that tellask allocates comes from here, and yours can too.
 *
 * A freed block is erased and held in quarantine, and its address comes back at a time that cannot
 * be predicted. A double or invalid free, or a write to a freed block, is reported on standard
 * error and stops the process. docs/security.md says what this does and does not prevent.
 *
 * Under a sanitizer or Valgrind, blocks come from malloc instead, so that the tool sees each one.
 * Any thread may call these, and so may the child of a fork.
 */
#ifndef TELLASK_HEAP_H
#define TELLASK_HEAP_H

#include <tellask/detail/compiler.h>

TA_BEGIN_

/* A block aligned for any type, with unspecified contents; NULL when memory runs out. */
TA_API void *ta_alloc(size_t size) __attribute__((malloc, alloc_size(1)));

/* Frees a block from ta_alloc, on any thread. NULL is ignored. */
TA_API void ta_free(void *block);

/* Zero means the default. */
typedef struct ta_heap_options {
    size_t quarantine_bytes; /* 64 MiB, or a sixteenth of a runtime's memory_budget */
    bool no_quarantine;
    bool no_erase; /* then nothing can be checked either */
    bool no_check; /* for writes to freed blocks; double and invalid frees are always found */
} ta_heap_options;

/*
 * Sets the heap's options, best before anything is allocated; NULL restores the defaults. What
 * TELLASK_HEAP sets in the environment overrides them: "off", or any of
 * "budget=4M,erase=0,check=0".
 */
TA_API void ta_heap_configure(const ta_heap_options *options);

typedef struct ta_heap_stats {
    size_t block_size; /* 0 in the total; SIZE_MAX for large blocks */
    size_t held_blocks;
    size_t held_bytes;
    uint64_t released_blocks; /* that have left the quarantine */
    uint64_t released_bytes;
} ta_heap_stats;

/*
 * Gives the quarantine's totals, and one entry for each size, smallest first, as far as `capacity`
 * allows. Returns the number of sizes. The last is for large blocks, of which only the addresses
 * are held; the totals leave it out. Other threads' latest frees may not be counted yet.
 */
TA_API size_t ta_heap_statistics(ta_heap_stats *total, ta_heap_stats *by_size, size_t capacity);

/*
 * Checks the free and quarantined blocks, and gives their pages back to the system. Nothing leaves
 * the quarantine early. It takes some tens of milliseconds if the quarantine is full. A running
 * loop does the same in short slices once the process is idle, so only a program that leaves its
 * loops alone needs this.
 */
TA_API void ta_heap_purge(void);

/* Checks and releases all that is in quarantine, and gives free memory back to the system. */
TA_API void ta_heap_drain(void);

/*
 * An allocator of your own. Both functions must be thread-safe, and neither may throw. `free` never
 * gets NULL.
 */
typedef struct ta_allocator {
    void *(*alloc)(void *user, size_t size);
    void (*free)(void *user, void *block);
    void *user;
} ta_allocator;

/*
 * Sends all allocation to `allocator`, which is copied; NULL restores the built-in one.
 * Call it only while no block is allocated and no other thread uses tellask.
 */
TA_API void ta_set_allocator(const ta_allocator *allocator);

TA_END_

#endif
