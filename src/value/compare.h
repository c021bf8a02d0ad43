/*
 * Comparing values: for ta_equal, and to find a key that comes twice. Both come down to sorting,
 * so no choice of keys can make them slower than n log n.
 */
#ifndef VALUE_COMPARE_H
#define VALUE_COMPARE_H

#include "value/identity.h"
#include "value/walk.h"

/*
 * Fails if a set or a map, of two items or more, holds an item or a key twice.
 *
 * `census` is NULL for one that has been decoded. For one that has been written, it has what was
 * written as shared; the rest of each key must have no cycle.
 */
bool tai_compare_check_unique(const ta_type *type, struct sequence all, struct identities *census,
                              struct error *error);

#endif
