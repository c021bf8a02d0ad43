/*
 * The traversal: it visits each block of memory that a value points to. Copying and the census are
 * two pairs of callbacks on it.
 */
#ifndef VALUE_TRAVERSE_H
#define VALUE_TRAVERSE_H

#include "value/arena.h"
#include "value/identity.h"
#include "value/walk.h"

struct reach {
    void *pointer; /* the place that points to the block */
    size_t size;
    size_t padding; /* zeros that a copy has after it */
    size_t least;   /* the block, without what it points to, encodes to at least this many bytes */
    struct identity identity;
};

enum verdict { VERDICT_FAIL, VERDICT_ENTER, VERDICT_PASS };

struct traversal {
    /* It may redirect the pointer, and the traversal goes on from there. */
    enum verdict (*reach)(struct traversal *traversal, const struct reach *reach);

    /* For a level that `reach` pushed; and for a custom value, whose packed form is the source. */
    bool (*after)(struct traversal *traversal, const struct level *level);

    /* For each reference or stream that is counted; or NULL. */
    bool (*hold)(struct traversal *traversal, ta_handle handle);

    struct arena *scratch; /* for packed forms */
    struct walk walk;
};

/* The caller sets all but the walk. An error says where it happened. */
int tai_traverse(struct traversal *traversal, const ta_type *type, void *value,
                 struct error *error);

#endif
