/*
 * Comparing values: for ta_equal, and to find a key that comes twice. Both come down to sorting,
 * so no choice of keys can make them slower than n log n.
 */
#ifndef VALUE_COMPARE_H
#define VALUE_COMPARE_H

#include "value/arena.h"
#include "value/identity.h"
#include "value/walk.h"

/* A dynamic leaf as a format's reader will see it. False if memory runs out. */
typedef bool respell_fn(ta_value *leaf, bool is_key, struct arena *scratch);

/*
 * Fails if a set or a map, of two items or more, holds an item or a key twice.
 *
 * `census` is NULL for one that has been decoded. For one that has been written, it has what was
 * written as shared; the rest of each key must have no cycle.
 */
bool tai_compare_check_unique(const ta_type *type, struct sequence all, struct identities *census,
                              struct error *error);

/* The same, for a format in which different dynamic values can be read back as one. */
bool tai_compare_check_respelled(const ta_type *type, struct sequence all,
                                 struct identities *census, respell_fn *respell,
                                 struct error *error);

#endif
