/*
 * Settling: what a token becomes where a type is declared. A leaf is stored. A container is only
 * opened: it becomes the top of the walk, with the token's items, if it has any, as its source.
 *
 * All of these give false, with the error set, if the token is not right for the type.
 */
#ifndef CODEC_COERCE_H
#define CODEC_COERCE_H

#include "base/text.h"
#include "codec/decoder.h"
#include "value/type.h"

bool tai_coerce(struct decoder *decoder, const ta_type *type, const ta_value *token, void *value);

/* Turns the token in `value` into a dynamic value. */
bool tai_coerce_dynamic(struct decoder *decoder, ta_value *value);

/* The top level has no more children: checks what is due, and leaves it. */
bool tai_coerce_level(struct decoder *decoder);

/* Steps a level of FORM_NAMED to the field of this key. Its `field` is NULL if that is skipped. */
bool tai_coerce_key(struct decoder *decoder, struct level *level, const ta_value *key);

/* Gives defaults to the fields that are not in `seen`; fails if one of them may not be missing. */
bool tai_coerce_missing(struct decoder *decoder, const ta_type *type, void *base, uint64_t seen);

/* The name that a map gives under "@type", or nil. From bytes, this may need a tree instead. */
bool tai_tree_class(struct decoder *decoder, const ta_value *map, ta_value *name);
bool tai_msgpack_class(struct decoder *decoder, const ta_value *token, ta_value *name);
bool tai_json_class(struct decoder *decoder, ta_value *name);

/* From JSON text: parses the container whole, and sets the cursor. It may need a tree instead. */
bool tai_json_dynamic(struct decoder *decoder, ta_value *value);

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

/* In leaves.c. */

COLD bool tai_decoder_mismatch(struct decoder *decoder, const ta_type *type, const ta_value *token);

/* Stores a token as a bool, a number, a string, bytes, a timestamp or an enum. */
bool tai_decoder_store(struct decoder *decoder, const ta_type *type, const ta_value *token,
                       void *value);

/* Checks text that has more than ASCII in it. A ta_str may not hold U+0000. */
bool tai_decoder_check_text(struct decoder *decoder, const char *text, size_t size, bool is_ta_str);

#endif
