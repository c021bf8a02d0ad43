/*
 * A stable sort. It takes O(n log n) time for any input, so a peer cannot make it slow.
 */
#ifndef BASE_SORT_H
#define BASE_SORT_H

#include "base/compiler.h"

typedef int order_fn(void *context, const void *left, const void *right);

/*
 * Returns pointers to the `count` items of `size` bytes, in sorted order. The array is from
 * ta_alloc, and is NULL if memory runs out.
 */
const void **tai_sort(const void *items, size_t count, size_t size, order_fn *order, void *context);

#endif
