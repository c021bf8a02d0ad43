/*
 * Linear-time proofs that the keys of a set or a map are all distinct.
 *
 * - They never prove that two keys are equal. A negative result is inconclusive.
 * - Keys that were chosen to collide make them give up after a bounded number of steps.
 */
#ifndef VALUE_DISTINCT_H
#define VALUE_DISTINCT_H

#include "value/walk.h"

/*
 * Compares the first two bytes of a few strings. Each item has `size` bytes, and starts with one.
 */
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

/* For leaf keys of any kind. Returns how many of the first keys are certainly distinct. */
size_t tai_distinct_by_hashing(const ta_type *key, struct sequence all, size_t size);

#endif
