/*
 * A quick proof that the keys of a large set or map all differ, in linear time.
 *
 * It never proves that two are equal. Keys that were chosen to collide only make it give up, after
 * a bounded number of probes.
 */
#ifndef VALUE_DISTINCT_H
#define VALUE_DISTINCT_H

#include "value/walk.h"

/* Each item has `size` bytes, and begins with a key that is a leaf. False if it cannot tell. */
bool tai_distinct_by_hashing(const ta_type *key, struct sequence all, size_t size);

#endif
