/*
 * Merge sort on an array of pointers. The items themselves do not move.
 */
#include "base/sort.h"

#include <tellask/heap.h>

static void merge(const void **run, size_t middle, size_t count, const void **spare,
                  order_fn *order, void *context)
{
    if (order(context, run[middle - 1], run[middle]) <= 0)
        return;
    memcpy((void *)spare, (const void *)run, middle * sizeof *run);
    for (size_t left = 0, right = middle, to = 0; left < middle; to++) {
        bool takes_right = right < count && order(context, spare[left], run[right]) > 0;
        run[to] = takes_right ? run[right++] : spare[left++];
    }
}

const void **tai_sort(const void *items, size_t count, size_t size, order_fn *order, void *context)
{
    const void **sorted = ta_alloc(size_multiply(count, 2 * sizeof *sorted));
    if (!sorted)
        return NULL;
    for (size_t i = 0; i < count; i++)
        sorted[i] = (const char *)items + i * size;
    for (size_t width = 1; width < count; width *= 2)
        for (size_t at = 0; at + width < count; at += 2 * width)
            merge(sorted + at, width, size_min(2 * width, count - at), sorted + count, order,
                  context);
    return sorted;
}
