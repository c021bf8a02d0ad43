/*
 * The traversal visits each block of memory that a value points to. Copying and sharing analysis
 * supply its callbacks.
 */
#ifndef VALUE_TRAVERSE_H
#define VALUE_TRAVERSE_H

#include "value/arena.h"
#include "value/identity.h"
#include "value/walk.h"

struct visited_block {
    void *pointer; /* the address of the pointer to the block */
    size_t size;
    size_t padding; /* zero bytes to add after a copy */
    size_t min;     /* a lower bound on the block's own encoded size */
    struct identity identity;
};

enum traverse_action { TRAVERSE_FAIL, TRAVERSE_ENTER, TRAVERSE_SKIP };

struct traversal {
    /* Called for each block. It may redirect the pointer, and the traversal follows the new one. */
    enum traverse_action (*on_block)(struct traversal *traversal,
                                     const struct visited_block *visited);

    /*
     * Finishes a level that `on_block` pushed, or a custom value, whose packed form is the source.
     */
    bool (*after)(struct traversal *traversal, const struct level *level);

    /* Optional. Called for each counted reference or stream. */
    bool (*hold)(struct traversal *traversal, ta_handle handle);

    struct arena *scratch; /* for packed forms */
    struct walk walk;
};

/* The caller sets every member but `walk`. An error includes the path of the value. */
int tai_traverse(struct traversal *traversal, const ta_type *type, void *value,
                 struct error *error);

#endif
