/*
 * Decides which item of a loaded collection each item of the saved one has come from.
 *
 * - An item has at most one partner, and is its partner's partner.
 */
#ifndef DURABLE_UNKNOWN_MATCH_H
#define DURABLE_UNKNOWN_MATCH_H

#include "durable/unknown_tree.h"

/* An item of a list, an array or a set, or a key of a map. */
struct unknown_item {
    const struct unknown_node *node;
    struct unknown_item *partner; /* or NULL */
};

struct unknown_run {
    struct unknown_item *items;
    size_t count;
};

/* Both return false if memory runs out. No item may have a partner yet. */

/* Pairs the items that are equal. */
bool tai_unknown_match_keys(struct unknown_run before, struct unknown_run after);

/* Also pairs the items that seem to have been edited. */
bool tai_unknown_match_list(struct unknown_run before, struct unknown_run after);

#endif
