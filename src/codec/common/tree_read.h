/*
 * Reads a tree of dynamic values into a type.
 *
 * - A pointer's target or a dynamic container is built once for each shared node.
 * - Elsewhere a reference must be expanded, so the total work is bounded by the input's size.
 * - The tree, its tables and the result count toward max_decoded_bytes together.
 */
#ifndef CODEC_COMMON_TREE_READ_H
#define CODEC_COMMON_TREE_READ_H

#include "codec/common/decoder_state.h"

bool tai_tree_read(struct decoder *decoder, const struct tree *tree, const ta_type *type,
                   void *value);

#endif
