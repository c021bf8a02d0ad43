/*
 * Parses JSON into a tree, without reading the tree into a type.
 */
#ifndef TESTS_CODEC_JSON_TREE_H
#define TESTS_CODEC_JSON_TREE_H

#include "codec/decoder.h"

/* The text needs no slack. The tree lasts until the decoder's trees are rewound. */
static inline int parse_json_tree(struct decoder *decoder, const uint8_t *text, size_t size,
                                  struct tree *tree)
{
    struct arena *results = decoder->arena;
    decoder->format = TA_JSON;
    decoder->arena = &decoder->trees;
    decoder->start = text;
    decoder->end = text + size;
    decoder->safe = decoder->end - DECODER_OVERREAD;
    decoder->bytes_left = decoder->max_decoded;
    decoder->items_left = size;
    *tree = (struct tree){.top = decoder_alloc(decoder, sizeof *tree->top), .input_size = size};
    bool is_parsed = tree->top && tai_json_parse(decoder, tree);
    decoder->arena = results;
    decoder->stack.size = 0;
    return is_parsed ? TA_OK : decoder->walk.error->view.code;
}

#endif
