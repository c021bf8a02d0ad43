/*
 * Inspects tokens and the nodes of a tree, and bounds the work that a tree may cause.
 */
#ifndef CODEC_COMMON_TREE_H
#define CODEC_COMMON_TREE_H

#include "base/text.h"
#include "codec/common/decoder_state.h"

static inline const ta_value *tree_follow(const ta_value *node)
{
    return node->kind == TOKEN_LINK ? node->as.items : node;
}

static inline bool token_is_text(const ta_value *token)
{
    return token->kind == TA_STRING || token->kind == TA_BYTES;
}

static inline bool token_is_class_key(const ta_value *token)
{
    return token_is_text(token) && text_is(token->as.bytes, token->count, CLASS_KEY);
}

#define TREE_FREE_WORK MIB
enum { TREE_WORK_PER_BYTE = 100 };

static inline bool tree_charge(struct decoder *decoder, size_t work)
{
    if (unlikely(work > decoder->work_left))
        return tai_decoder_refuse(decoder, TA_ELIMIT,
                                  "references where the type has no pointer form a cycle, or "
                                  "expand to over %d times the input or max_decoded_bytes",
                                  TREE_WORK_PER_BYTE);
    decoder->work_left -= work;
    return true;
}

static ALWAYS_INLINE size_t tree_work_of(const ta_value *node)
{
    return 1 + (node->kind >= TA_STRING && node->kind < TA_LIST ? (size_t)node->count : 0);
}

/* Sets `name` to the value of "@type" in a map of a tree, if it has one. */
static inline bool tree_find_class(struct decoder *decoder, const ta_value *map, ta_value *name)
{
    size_t i = 0;
    while (i < map->count && !token_is_class_key(tree_follow(&map->as.pairs[i].key)))
        i++;
    if (i < map->count)
        *name = *tree_follow(&map->as.pairs[i].value);
    return tree_charge(decoder, i + tree_work_of(name));
}

#endif
