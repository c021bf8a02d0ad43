#include "buffers/blocks.h"

#include <tellask/heap.h>

/* Spare blocks may take max_buffer_bytes divided by this. */
enum { SPARE_FRACTION = 128 };

static const size_t capacities[BLOCK_CLASSES] = {TINY_BLOCK, LITTLE_BLOCK, SMALL_BLOCK,
                                                 MEDIUM_BLOCK, LARGE_BLOCK};

/* The most common class is tested first: a link reads into a medium block. */
static ALWAYS_INLINE size_t class_of(size_t capacity)
{
    if (capacity > SMALL_BLOCK)
        return capacity <= MEDIUM_BLOCK ? 3 : capacity <= LARGE_BLOCK ? 4 : BLOCK_CLASSES;
    return capacity <= TINY_BLOCK ? 0 : capacity <= LITTLE_BLOCK ? 1 : 2;
}

void tai_block_pool_init(struct block_pool *pool, ta_ctx *cx)
{
    pool->cx = cx;
    for (size_t i = 0; i < BLOCK_CLASSES; i++)
        list_init(&pool->spare[i]);
}

bool tai_block_pool_trim(struct block_pool *pool)
{
    for (size_t i = 0; i < BLOCK_CLASSES; i++) {
        struct block *block = (struct block *)list_take(&pool->spare[i]);
        if (block) {
            pool->spare_bytes -= capacities[i];
            ta_free(block);
            return true;
        }
    }
    return false;
}

void tai_block_pool_free(struct block_pool *pool)
{
    while (tai_block_pool_trim(pool))
        continue;
}

void tai_account_set_transport_bytes(struct account *account, size_t bytes)
{
    account_refund(account, account->transport_bytes);
    account->transport_bytes = (uint32_t)size_min(bytes, UINT32_MAX);
    if (account->transport_bytes > 0)
        account_charge(account, account->transport_bytes);
}

struct block *tai_block_take(struct account *account, size_t capacity)
{
    struct block_pool *pool = account->pool;
    size_t class = class_of(capacity);
    struct block *block = NULL;
    if (class < BLOCK_CLASSES) {
        capacity = capacities[class];
        block = (struct block *)list_take(&pool->spare[class]);
        pool->spare_bytes -= block ? capacity : 0;
    }
    if (!block)
        block = ta_alloc(size_add(BLOCK_OVERHEAD, capacity));
    if (!block)
        return NULL;
    block->link.next = NULL;
    block->capacity = capacity;
    block->size = 0;
    account_charge(account, capacity);
    return block;
}

void tai_block_return(struct account *account, struct block *block)
{
    if (!block)
        return;
    struct block_pool *pool = account->pool;
    list_remove(&block->link);
    account_refund(account, block->capacity);

    size_t class = class_of(block->capacity);
    size_t most = size_max(pool->cx->options.limits.max_buffer_bytes / SPARE_FRACTION, 512 * KIB);
    if (class == BLOCK_CLASSES || pool->spare_bytes + block->capacity > most) {
        if (block == pool->in_job)
            pool->in_job = NULL;
        else
            ta_free(block);
        return;
    }
    /* Insert at the front, since the block that was used last is still in the cache. */
    list_append(pool->spare[class].next, &block->link);
    pool->spare_bytes += block->capacity;
}
