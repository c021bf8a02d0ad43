/*
 * Stores a token in a type that has no children, or reports why it does not fit.
 */
#ifndef CODEC_COMMON_SCALARS_H
#define CODEC_COMMON_SCALARS_H

#include "codec/common/decoder_state.h"

COLD bool tai_decoder_mismatch(struct decoder *decoder, const ta_type *type, const ta_value *token);

/* Stores a token as a bool, a number, a string, bytes, a timestamp or an enum. */
bool tai_decoder_store(struct decoder *decoder, const ta_type *type, const ta_value *token,
                       void *value);

/* Validates text that is not plain ASCII. A ta_str may not contain U+0000. */
bool tai_decoder_check_text(struct decoder *decoder, const char *text, size_t size, bool is_ta_str);

#endif
