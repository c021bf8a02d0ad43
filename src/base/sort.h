/*
 * Sorting: stable, and never worse than n log n, whatever a peer chooses to send.
 */
#ifndef BASE_SORT_H
#define BASE_SORT_H

#include "base/compiler.h"

typedef int order_fn(void *context, const void *left, const void *right);

/*
 * The addresses of `count` items of `size` bytes, in order, in a block from ta_alloc; NULL if
 * memory runs out.
 */
const void **tai_sort(const void *items, size_t count, size_t size, order_fn *order, void *context);

#endif
