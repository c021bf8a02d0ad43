/*
 * Quick proofs that the keys of a set or a map all differ, in linear time.
 *
 * They never prove that two are equal: false means that they cannot tell. Keys that were chosen to
 * collide only make them give up, after a bounded number of steps.
 */
#ifndef VALUE_DISTINCT_H
#define VALUE_DISTINCT_H

#include "value/walk.h"

/* Each item has `size` bytes, and begins with a string. A few mostly differ in their first two. */
static ALWAYS_INLINE bool distinct_by_initials(struct sequence all, size_t size)
{
    uint64_t seen = 0;
    const char *item = all.items;
    for (size_t left = all.count; left > 0; left--, item += size) {
        const uint8_t *text = load_pointer(item);
        if (unlikely(!text || !*text))
            return false;
        uint64_t bit = (uint64_t)1 << (text[0] + 5U * text[1]) % 64;
        if (seen & bit)
            return false;
        seen |= bit;
    }
    return true;
}

/* For keys that are leaves of any kind: how many of the first are certainly distinct. */
size_t tai_distinct_by_hashing(const ta_type *key, struct sequence all, size_t size);

#endif
