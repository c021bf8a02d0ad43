/*
 * Size classes: steps of 16 bytes up to 128, and then eight to each doubling.
 */
#ifndef HEAP_SIZES_H
#define HEAP_SIZES_H

#include "base/compiler.h"

enum { CLASSES = 87, MIN_ALIGNMENT = 16 };

#define LARGEST_SMALL (120 * KIB)

/* `size` is at most LARGEST_SMALL. */
static ALWAYS_INLINE unsigned class_of_size(size_t size)
{
    size_t last = size - (size > 0);
    unsigned shift = 60 - (unsigned)__builtin_clzll(last | 128);
    return (shift - 4) * 8 + (unsigned)(last >> shift);
}

static inline size_t size_of_class(unsigned size_class)
{
    return size_class < 8 ? (size_class + (size_t)1) * 16
                          : (size_class % 8 + (size_t)9) << (size_class / 8 + 3);
}

#endif
