#include "actor/owned/ranges.h"

static bool holds(const struct address_range *range, uintptr_t address)
{
    return address - range->start < range->size;
}

/* Returns the new root: the range that holds the address, or else a neighbour of the address. */
static struct address_range *splay(struct address_range *root, uintptr_t address)
{
    struct address_range *sides[2] = {NULL, NULL};
    struct address_range **ends[2] = {&sides[0], &sides[1]};
    while (!holds(root, address)) {
        bool side = address > root->start;
        struct address_range *child = root->children[side];
        if (child && !holds(child, address) && (address > child->start) == side) {
            root->children[side] = child->children[!side];
            child->children[!side] = root;
            root = child;
            child = root->children[side];
        }
        if (!child)
            break;
        *ends[!side] = root;
        ends[!side] = &root->children[side];
        root = child;
    }
    for (size_t side = 0; side < 2; side++) {
        *ends[side] = root->children[side];
        root->children[side] = sides[side];
    }
    return root;
}

struct address_range *tai_ranges_find(struct address_range **root, const void *address)
{
    if (!*root || !address)
        return NULL;
    *root = splay(*root, (uintptr_t)address);
    return holds(*root, (uintptr_t)address) ? *root : NULL;
}

void tai_ranges_add(struct address_range **root, struct address_range *range, const void *start,
                    size_t size)
{
    range->start = (uintptr_t)start;
    range->size = size;
    range->children[0] = range->children[1] = NULL;
    if (*root) {
        struct address_range *neighbour = splay(*root, range->start);
        bool side = range->start > neighbour->start;
        range->children[side] = neighbour->children[side];
        range->children[!side] = neighbour;
        neighbour->children[side] = NULL;
    }
    *root = range;
}

void tai_ranges_remove(struct address_range **root, struct address_range *range)
{
    if (range->size == 0)
        return;
    splay(*root, range->start);
    *root = range->children[1];
    if (range->children[0]) {
        *root = splay(range->children[0], range->start);
        (*root)->children[1] = range->children[1];
    }
    range->size = 0;
}
