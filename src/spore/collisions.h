/*
 * Collisions: predicting that a Lua table would take too long to grow.
 *
 * Lua rehashes all of a table's keys at once, in quadratic time if they collide, and anyone can
 * compute its hash of a number. No hook runs during a rehash. So the last chance to stop one is
 * when Lua allocates the new block.
 *
 * - Only this file knows how Lua 5.4 lays out and hashes keys. Its API does not reveal that.
 * - A block is recognized by its size alone and may hold anything, so no pointer in it is followed.
 */
#ifndef SPORE_COLLISIONS_H
#define SPORE_COLLISIONS_H

#include "base/buffer.h"

struct table_node {
    uint64_t value;
    uint8_t value_tag;
    uint8_t key_tag;
    int next; /* the offset of the next node in the chain, or 0 */
    union {
        uint64_t integer;
        double real;
    } key;
};

/* A smaller table grows in under 0.1 s, whatever its keys. */
enum { LEAST_WATCHED_NODES = 8192 };

static inline bool collisions_watch_size(size_t size)
{
    size_t count = size / sizeof(struct table_node);
    return size >= LEAST_WATCHED_NODES * sizeof(struct table_node) &&
           size % sizeof(struct table_node) == 0 && (count & (count - 1)) == 0;
}

/* The live blocks whose sizes are watched. */
struct collisions {
    struct buffer blocks;
};

/* Returns false if memory runs out. */
bool tai_collisions_add(struct collisions *collisions, const void *block, size_t size);
void tai_collisions_remove(struct collisions *collisions, const void *block);

/* Whether rehashing a table into this new block would take too long. It overwrites the block. */
bool tai_collisions_too_many(const struct collisions *collisions, void *block, size_t size,
                             uint64_t *work);

#endif
