/*
 * Comparing values: for ta_equal, and to find a key that comes twice. Both sort and never hash, so
 * no choice of keys can slow them.
 */
#ifndef VALUE_COMPARE_H
#define VALUE_COMPARE_H

#include "base/error.h"

#include <tellask/types.h>

/* Fails if a set or a map that has just been decoded holds an item or a key twice. */
bool tai_compare_check_unique(const ta_type *type, const void *value, struct error *error);

#endif
