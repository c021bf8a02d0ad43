/*
 * Compares values, for ta_equal and to find duplicate keys.
 *
 * - Both rely on sorting, so no choice of keys makes them slower than O(n log n).
 */
#ifndef VALUE_COMPARE_H
#define VALUE_COMPARE_H

#include "value/arena.h"
#include "value/identity.h"
#include "value/walk.h"

/* Converts a dynamic leaf to what a format's reader will see. Returns false if memory runs out. */
typedef bool normalize_fn(ta_value *leaf, bool is_key, struct arena *scratch);

/*
 * Fails if a set or a map has a duplicate item or key. It must have at least two items.
 *
 * `shared` is NULL for a decoded value. For an encoded value, it lists what was written as shared.
 * The rest of each key must have no cycle.
 */
bool tai_compare_check_unique(const ta_type *type, struct sequence all, struct identities *shared,
                              struct error *error);

/* The same check, for a format in which different dynamic values can be read back as equal. */
bool tai_compare_check_normalized(const ta_type *type, struct sequence all,
                                  struct identities *shared, normalize_fn *normalize,
                                  struct error *error);

#endif
