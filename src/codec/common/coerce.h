/*
 * Coercion converts a token to the declared type. A leaf is stored at once. A container is pushed
 * on the walk, and the reader then supplies its children.
 *
 * - These functions return false, with the error set, if the token does not fit the type.
 */
#ifndef CODEC_COMMON_COERCE_H
#define CODEC_COMMON_COERCE_H

#include "codec/common/scalars.h"
#include "codec/common/tree.h"
#include "value/type.h"

bool tai_coerce(struct decoder *decoder, const ta_type *type, const ta_value *token, void *value);

/* Turns the token in `value` into a dynamic value. */
bool tai_coerce_dynamic(struct decoder *decoder, ta_value *value);

/* Finishes and pops the top level, after its last child. */
bool tai_coerce_level(struct decoder *decoder);

/* Advances a FORM_NAMED level to this key's field. Its `field` is NULL if the key is skipped. */
bool tai_coerce_key(struct decoder *decoder, struct level *level, const ta_value *key);

/* Sets the fields that are not in `seen` to their defaults. Fails if one of them is required. */
bool tai_coerce_missing(struct decoder *decoder, const ta_type *type, void *base, uint64_t seen);

#endif
