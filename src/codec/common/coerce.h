/*
 * Settling: what a token becomes where a type is declared. A leaf is stored. A container is only
 * opened: it becomes the top of the walk, with the token's items, if it has any, as its source.
 *
 * All of these give false, with the error set, if the token is not right for the type.
 */
#ifndef CODEC_COMMON_COERCE_H
#define CODEC_COMMON_COERCE_H

#include "codec/common/scalars.h"
#include "codec/common/tree.h"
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

#endif
