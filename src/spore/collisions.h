/*
 * Crowding: foreseeing that a table would take long to grow.
 *
 * Lua moves all of a table's keys at once, in quadratic time if they collide, and how it hashes
 * numbers is no secret. No hook runs meanwhile, so the last chance to stop it is when it asks for
 * the new block.
 *
 * - Only this file knows how Lua 5.4 lays out and hashes keys; its API does not tell.
 * - A block is known by its size alone and may hold anything, so no pointer in it is followed.
 */
#ifndef SPORE_COLLISIONS_H
#define SPORE_COLLISIONS_H

#include "base/buffer.h"

struct table_node {
    uint64_t value;
    uint8_t value_tag;
    uint8_t key_tag;
    int next; /* in its chain, from here; or 0 */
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

/* The live blocks of such sizes. */
struct collisions {
    struct buffer blocks;
};

/* False if memory runs out. */
bool tai_collisions_add(struct collisions *collisions, const void *block, size_t size);
void tai_collisions_remove(struct collisions *collisions, const void *block);

/* Whether a table would take too long to move into this new block, which it overwrites. */
bool tai_collisions_too_many(const struct collisions *collisions, void *block, size_t size,
                             uint64_t *work);

#endif
