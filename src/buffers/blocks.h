/*
 * Blocks: the memory for input and output.
 *
 * - A loop's block pool keeps freed blocks for reuse.
 * - Each block is charged to an *account*, such as an endpoint's.
 * - No handler ever gets a pointer into a block.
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

/* The capacities that are reused. A larger block is allocated at its exact size. */
#define TINY_BLOCK (512 - BLOCK_OVERHEAD)
#define LITTLE_BLOCK (2 * KIB - BLOCK_OVERHEAD)
#define SMALL_BLOCK (8 * KIB - BLOCK_OVERHEAD)
#define MEDIUM_BLOCK (64 * KIB - BLOCK_OVERHEAD)
#define LARGE_BLOCK (256 * KIB - BLOCK_OVERHEAD)

struct block_pool {
    ta_ctx *cx;
    struct list spare[BLOCK_CLASSES];
    size_t spare_bytes;
    size_t counted_bytes; /* the sum of the accounts that are `counted` */
    struct block *in_job; /* a large block that a job reads; NULL once the job must free it */
};

struct account {
    struct block_pool *pool;
    size_t bytes;
    uint32_t transport_bytes; /* the part that the transport itself uses */
    bool counted;
};

void tai_block_pool_init(struct block_pool *pool, ta_ctx *cx);
void tai_block_pool_free(struct block_pool *pool);

/* Frees one spare block. Returns false if there was none. */
bool tai_block_pool_trim(struct block_pool *pool);

/* Returns an empty block of at least this capacity, or NULL if memory runs out. */
struct block *tai_block_take(struct account *account, size_t capacity);

/* Returns the block to the pool, and removes it from any list. NULL is ignored. */
void tai_block_return(struct account *account, struct block *block);

/* Returns all the memory that counts against max_buffer_bytes. */
static inline size_t block_pool_bytes(const struct block_pool *pool)
{
    return pool->counted_bytes + pool->cx->memory.shared_bytes;
}

static inline void block_pool_check(struct block_pool *pool)
{
    if (unlikely(block_pool_bytes(pool) > pool->cx->options.limits.max_buffer_bytes))
        tai_memory_overflow(pool->cx);
}

/* Charges memory to the account. Taking a block does that itself. */
static inline void account_charge(struct account *account, size_t bytes)
{
    struct block_pool *pool = account->pool;
    account->bytes += bytes;
    pool->counted_bytes += account->counted ? bytes : 0;
    block_pool_check(pool);
}

static inline void account_refund(struct account *account, size_t bytes)
{
    account->bytes -= bytes;
    account->pool->counted_bytes -= account->counted ? bytes : 0;
}

/* Replaces the amount that is charged for the transport's own memory. */
void tai_account_set_transport_bytes(struct account *account, size_t bytes);

#endif
