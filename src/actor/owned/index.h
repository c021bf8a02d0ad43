/*
 * The index of a map or a set: a hash table from a key's hash to its item's position. It uses
 * linear probing, and has no tombstones. A zeroed struct is an empty index.
 *
 * - No hash is 0, which marks a free slot. At least a quarter of the slots are free.
 * - Up to INDEX_RUN keys may have consecutive hashes. A probe's step is longer than such a run, so
 *   the run's keys are far apart for any probe, and form no cluster.
 */
#ifndef ACTOR_OWNED_INDEX_H
#define ACTOR_OWNED_INDEX_H

#include "base/compiler.h"

enum { MAX_KEYS = 1 << 30, INDEX_RUN = 64, INDEX_STEP = INDEX_RUN + 1 };

#define INDEX_STEP_INVERSE 0xc0fc0fc1U
_Static_assert(INDEX_STEP *INDEX_STEP_INVERSE == 1, "the inverse of the step, modulo 2^32");

struct key_slot {
    uint32_t hash;
    uint32_t position;
};

struct key_index {
    struct key_slot *slots;
    size_t mask;
};

/* How many steps of a probe lead from one slot to another. */
static inline size_t index_steps(const struct key_index *index, size_t from, size_t to)
{
    return (to - from) * INDEX_STEP_INVERSE & index->mask;
}

/* The slot of an item that is in the index. */
static inline struct key_slot *index_slot(const struct key_index *index, uint32_t hash,
                                          uint32_t position)
{
    for (size_t at = hash;; at += INDEX_STEP) {
        struct key_slot *slot = &index->slots[at & index->mask];
        if (slot->position == position && slot->hash == hash)
            return slot;
    }
}

static inline bool index_has_room(const struct key_index *index, size_t count)
{
    return count <= index->mask - index->mask / 4;
}

/* The index must have room. */
static inline void index_add(const struct key_index *index, struct key_slot added)
{
    size_t at = added.hash & index->mask;
    while (index->slots[at].hash)
        at = (at + INDEX_STEP) & index->mask;
    index->slots[at] = added;
}

void tai_index_remove(const struct key_index *index, struct key_slot *slot);

/* Sizes the index for `count` keys. If memory runs out, it changes nothing and returns false. */
bool tai_index_resize(struct key_index *index, size_t count);

#endif
