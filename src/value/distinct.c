/*
 * Proves that keys are distinct by putting their hashes in a temporary table.
 */
#include "value/distinct.h"

#include <math.h>
#include <tellask/heap.h>

enum { SLOTS_ON_STACK = 512, PROBES_A_KEY = 4 };

static uint64_t mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

static ALWAYS_INLINE uint64_t hash_bytes(const uint8_t *bytes, size_t size)
{
    uint64_t hash = mix(0, size);
    if (size < 4)
        return size ? mix(hash, bytes[0] + 256U * bytes[size / 2] + 65536U * bytes[size - 1])
                    : hash;
    if (size < 8)
        return mix(hash, load_le32(bytes) | (uint64_t)load_le32(bytes + size - 4) << 32);
    for (size_t at = 0; at + 8 < size; at += 8)
        hash = mix(hash, load_le64(bytes + at));
    return mix(hash, load_le64(bytes + size - 8));
}

static uint64_t hash_real(double real)
{
    return isnan(real) ? 0 : mix(0, load_le64(&real));
}

/* Keys that compare as equal have the same hash. */
static ALWAYS_INLINE uint64_t hash_leaf(const ta_type *type, const void *key)
{
    switch (type->kind) {
    case TA_KIND_FLOAT:
        return hash_real(*(const float *)key);
    case TA_KIND_DOUBLE:
        return hash_real(*(const double *)key);
    case TA_KIND_STRING:
        key = load_pointer(key);
        return hash_bytes(key, key ? strlen(key) : 0);
    case TA_KIND_CHARS:
        return hash_bytes(key, strnlen(key, type->size));
    case TA_KIND_BYTES:
        return hash_bytes(((const ta_bytes *)key)->data, ((const ta_bytes *)key)->size);
    case TA_KIND_TIME:
        return mix(mix(0, (uint64_t)((const ta_time *)key)->seconds),
                   ((const ta_time *)key)->nanoseconds);
    default:
        return hash_bytes(key, type->size);
    }
}

/* One half of a hash selects the slot, and the slot stores the other half. */
static size_t fill(uint32_t *slots, size_t mask, const ta_type *key, struct sequence all,
                   size_t size)
{
    size_t probes = PROBES_A_KEY * all.count;
    const char *item = all.items;
    for (size_t left = all.count; left > 0; left--, item += size) {
        uint64_t hash = mix(0, hash_leaf(key, item));
        uint32_t tag = (uint32_t)hash | 1;
        size_t at = (size_t)(hash >> 32) & mask;
        for (; slots[at]; at = (at + 1) & mask)
            if (slots[at] == tag || probes-- == 0)
                return all.count - left;
        slots[at] = tag;
    }
    return all.count;
}

size_t tai_distinct_by_hashing(const ta_type *key, struct sequence all, size_t size)
{
    uint32_t few[SLOTS_ON_STACK];
    size_t count = 32;
    while (count / 2 < all.count)
        count *= 2;
    uint32_t *slots = count <= SLOTS_ON_STACK ? few : ta_alloc(count * sizeof *slots);
    if (!slots)
        return 0;
    memset(slots, 0, count * sizeof *slots);
    size_t distinct = fill(slots, count - 1, key, all, size);
    if (slots != few)
        ta_free(slots);
    return distinct;
}
