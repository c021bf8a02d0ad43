#include "spore/collisions.h"

#include <lua.h>
#include <math.h>

/* The most steps along collision chains that a rehash may take. That is about 50 ms. */
enum { MAX_STEPS = 1 << 24 };

enum { TAG_INTEGER = LUA_TNUMBER, TAG_FLOAT = LUA_TNUMBER | 1 << 4, TYPE_OF_TAG = 15 };

struct node_block {
    const struct table_node *nodes;
    size_t count;
};

bool tai_collisions_add(struct collisions *collisions, const void *block, size_t size)
{
    struct node_block added = {block, size / sizeof *added.nodes};
    return tai_buffer_append(&collisions->blocks, &added, sizeof added);
}

void tai_collisions_remove(struct collisions *collisions, const void *block)
{
    struct node_block *blocks = buffer_items(&collisions->blocks, struct node_block);
    size_t count = buffer_count(&collisions->blocks, struct node_block);
    for (size_t i = 0; i < count; i++) {
        if (blocks[i].nodes == block) {
            blocks[i] = blocks[count - 1];
            collisions->blocks.size -= sizeof *blocks;
            return;
        }
    }
}

/* Only a table that has no unused node grows. */
static bool is_full(const struct node_block *block)
{
    for (size_t i = 0; i < block->count; i++)
        if (block->nodes[i].key_tag == LUA_TNIL)
            return false;
    return true;
}

/* These follow hashint and l_hashfloat in Lua's ltable.c. */
static size_t bucket_of(const struct table_node *node, size_t count)
{
    if (node->key_tag == TAG_INTEGER)
        return (size_t)(node->key.integer % (LUA_VERSION_RELEASE_NUM < 50404 ? count : count - 1));
    if (!isfinite(node->key.real))
        return 0;
    int exponent;
    int64_t mantissa = (int64_t)(frexp(node->key.real, &exponent) * 0x1p31);
    uint32_t hash = (uint32_t)exponent + (uint32_t)mantissa;
    return (hash <= INT32_MAX ? hash : ~hash) % (count - 1);
}

/* Other keys hash by a secret or an address, so their current chains predict their collisions. */
static uint64_t chain_after(const struct node_block *block, size_t at)
{
    uint64_t steps = 0;
    for (; at < block->count && block->nodes[at].next != 0 && steps < block->count; steps++)
        at += (size_t)block->nodes[at].next;
    return steps;
}

static uint64_t add_steps(uint64_t steps, const struct node_block *block, uint32_t *loads,
                          size_t count)
{
    /* With more keys than buckets, the block is another table's, or the array part takes them. */
    size_t fair_load = 2 * block->count / count;
    memset(loads, 0, count * sizeof *loads);
    for (size_t i = 0; i < block->count && steps <= MAX_STEPS; i++) {
        const struct table_node *node = &block->nodes[i];
        if ((node->value_tag & TYPE_OF_TAG) == LUA_TNIL)
            continue;
        if (node->key_tag != TAG_INTEGER && node->key_tag != TAG_FLOAT) {
            steps += chain_after(block, i);
            continue;
        }
        uint32_t load = loads[bucket_of(node, count)]++;
        steps += load > fair_load ? load : 0;
    }
    return steps;
}

bool tai_collisions_too_many(const struct collisions *collisions, void *block, size_t size,
                             uint64_t *work)
{
    const struct node_block *blocks = buffer_items(&collisions->blocks, struct node_block);
    uint64_t steps = 0;
    for (size_t i = 0; i < buffer_count(&collisions->blocks, struct node_block); i++) {
        if (is_full(&blocks[i])) {
            steps = add_steps(steps, &blocks[i], block, size / sizeof(struct table_node));
            *work += blocks[i].count;
        }
    }
    *work += steps;
    return steps > MAX_STEPS;
}
