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
struct path_node {
    size_t parent;
    size_t at;   /* of its own text */
    size_t size; /* of the whole path */
    size_t depth;
};

struct path_tree {
    struct buffer steps;
    struct buffer text;
    size_t written; /* the bytes that all references have written so far */
};

static inline const struct path_node *path_tree_node(const struct path_tree *paths, size_t number)
{
    return &buffer_items(&paths->steps, struct path_node)[number - 1];
}

/* These return the new node, or 0 if memory runs out. A key is JSON text, with its quotes. */
size_t tai_path_tree_begin(struct path_tree *paths, const char *root);
size_t tai_path_tree_add_index(struct path_tree *paths, size_t parent, size_t index);
size_t tai_path_tree_add_key(struct path_tree *paths, size_t parent, const uint8_t *key,
                             size_t size);

/* Writes a node's whole path, and returns the end. */
uint8_t *tai_path_tree_put(const struct path_tree *paths, size_t number, uint8_t *out);

void tai_path_tree_free(struct path_tree *paths);

#endif
