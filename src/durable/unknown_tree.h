/*
 * An index of an encoded value: where each part lies, what its type is, and whether it is unknown.
 *
 * - A tree points into the bytes that it was read from.
 * - Digests are comparable only between values that this program has encoded. Two such values of
 *   one type have the same digest if they are equal. The order of a set or a map has no effect.
 */
#ifndef DURABLE_UNKNOWN_TREE_H
#define DURABLE_UNKNOWN_TREE_H

#include "base/error.h"
#include "base/span.h"
#include "value/arena.h"

#include <tellask/types.h>

/* It has 128 bits, so that values with the same digest need not be compared. */
struct unknown_digest {
    uint64_t halves[2];
};

struct unknown_node {
    /* For an optional or a variant, the type that it holds. NULL for a value that is unknown. */
    const ta_type *type;
    const ta_field *field; /* in a struct: the field, if it is a declared one */
    struct span name;      /* in a struct: the encoded key */
    struct span bytes;
    struct unknown_node *children; /* a struct's values, a list's items, a map's keys and values */
    size_t count;
    struct unknown_digest digest;
    bool is_map;      /* it is encoded as a map */
    bool has_unknown; /* it is unknown, or something inside it is */
};

/* Reads one value into nodes in `arena`. If that is NULL, only `root->has_unknown` is valid. */
int tai_unknown_tree_read(const ta_type *type, struct span bytes, struct arena *arena,
                          struct unknown_node *root, struct error *error);

static inline int unknown_order(const struct unknown_node *one, const struct unknown_node *other)
{
    return memcmp(&one->digest, &other->digest, sizeof one->digest);
}

#endif
