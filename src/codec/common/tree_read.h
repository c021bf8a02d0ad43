/*
 * The decoding walk over a tree.
 *
 * A pointer or a dynamic container is made once for each shared node. Where the type has neither,
 * a reference can only be expanded, so the work of a whole tree is bounded by the size of its
 * input. The tree, its tables and the result count toward max_decoded_bytes together.
 */
#ifndef CODEC_COMMON_TREE_READ_H
#define CODEC_COMMON_TREE_READ_H

#include "codec/common/decoder_state.h"

bool tai_tree_read(struct decoder *decoder, const struct tree *tree, const ta_type *type,
                   void *value);

#endif
