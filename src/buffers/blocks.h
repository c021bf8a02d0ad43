/*
 * Blocks: the memory of input and output, reused within a loop and counted against its owner.
 * No handler ever points into one.
 */
#ifndef BUFFERS_BLOCKS_H
#define BUFFERS_BLOCKS_H

#include "loop/loop.h"
enum {
    BLOCK_CLASSES = 5,
    BLOCK_OVERREAD = 64, /* bytes past a block's capacity that may be loaded */
};

struct block {
    struct list link;
    size_t capacity;
    size_t size;
    uint8_t bytes[];
};

#define BLOCK_OVERHEAD (sizeof(struct block) + BLOCK_OVERREAD)

/* The capacities that are reused. A larger block is made to measure. */
#define TINY_BLOCK (512 - BLOCK_OVERHEAD)
#define LITTLE_BLOCK (2 * KIB - BLOCK_OVERHEAD)
#define SMALL_BLOCK (8 * KIB - BLOCK_OVERHEAD)
#define MEDIUM_BLOCK (64 * KIB - BLOCK_OVERHEAD)
#define LARGE_BLOCK (256 * KIB - BLOCK_OVERHEAD)

struct block_pool {
    ta_ctx *cx;
    struct list spare[BLOCK_CLASSES];
    size_t spare_bytes;
    size_t counted_bytes; /* held on peers' behalf */
    struct block *lent;   /* a large one that a job reads; NULL once it is the job's to free */
};

struct account {
    struct block_pool *pool;
    size_t bytes;
    uint32_t transport_bytes; /* the part that is a connection's own */
    bool counted;
};

void tai_pool_init(struct block_pool *pool, ta_ctx *cx);
void tai_pool_free(struct block_pool *pool);

/* An empty block of at least this capacity; NULL if memory runs out. */
struct block *tai_block_take(struct account *account, size_t capacity);

/* Also takes it out of any list. NULL is ignored. */
void tai_block_return(struct account *account, struct block *block);

/* All that counts against max_buffer_bytes. */
static inline size_t pool_bytes(const struct block_pool *pool)
{
    return pool->counted_bytes + pool->cx->memory.shared_bytes;
}

static inline void pool_check(struct block_pool *pool)
{
    if (unlikely(pool_bytes(pool) > pool->cx->options.limits.max_buffer_bytes))
        tai_memory_overflow(pool->cx);
}

/* Counts memory that is not in blocks. */
static inline void account_charge(struct account *account, size_t bytes)
{
    struct block_pool *pool = account->pool;
    account->bytes += bytes;
    pool->counted_bytes += account->counted ? bytes : 0;
    pool_check(pool);
}

static inline void account_refund(struct account *account, size_t bytes)
{
    account->bytes -= bytes;
    account->pool->counted_bytes -= account->counted ? bytes : 0;
}

/* Says what the owner's connection holds now, in place of what it held before. */
void tai_account_set_transport_bytes(struct account *account, size_t bytes);

#endif
