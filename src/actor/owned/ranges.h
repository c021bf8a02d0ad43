/*
 * A set of address ranges, which finds the range that holds an address. It is a splay tree, so it
 * never allocates, and each operation takes amortized logarithmic time.
 *
 * - Ranges are not empty, and do not overlap.
 */
#ifndef ACTOR_OWNED_RANGES_H
#define ACTOR_OWNED_RANGES_H

#include "base/compiler.h"

struct address_range {
    struct address_range *children[2];
    uintptr_t start;
    size_t size;   /* 0 while it is in no set */
    bool is_actor; /* it is in a struct state_owner, and not in a struct owned_container */
};

/* Returns NULL if no range holds the address. */
struct address_range *tai_ranges_find(struct address_range **root, const void *address);

void tai_ranges_add(struct address_range **root, struct address_range *range, const void *start,
                    size_t size);

/* Does nothing to a range that is in no set. */
void tai_ranges_remove(struct address_range **root, struct address_range *range);

#endif
