/*
 * The path tree records where each shared value was first written, for JSON references. Each node
 * is one step of a path. A zeroed struct is an empty tree.
 *
 * - A node's text is stored already escaped for a JSON string.
 */
#ifndef CODEC_COMMON_PATH_TREE_H
#define CODEC_COMMON_PATH_TREE_H

#include "base/buffer.h"

/* Nodes are numbered from 1, and 0 means none. */
struct trail_step {
    size_t parent;
    size_t at;   /* of its own text */
    size_t size; /* of the whole path */
    size_t depth;
};

struct trail {
    struct buffer steps;
    struct buffer text;
    size_t written; /* the bytes that all references have written so far */
};

static inline const struct trail_step *trail_step(const struct trail *trail, size_t number)
{
    return &buffer_items(&trail->steps, struct trail_step)[number - 1];
}

/* These return the new node, or 0 if memory runs out. A key is JSON text, with its quotes. */
size_t tai_trail_begin(struct trail *trail, const char *root);
size_t tai_trail_add_index(struct trail *trail, size_t parent, size_t index);
size_t tai_trail_add_key(struct trail *trail, size_t parent, const uint8_t *key, size_t size);

/* Writes a node's whole path, and returns the end. */
uint8_t *tai_trail_put(const struct trail *trail, size_t number, uint8_t *out);

void tai_trail_free(struct trail *trail);

#endif
