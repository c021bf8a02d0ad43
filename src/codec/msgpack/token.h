/*
 * Reads MessagePack tokens, including tellask's marks. This is the general path, which reports
 * every error.
 */
#ifndef CODEC_MSGPACK_TOKEN_H
#define CODEC_MSGPACK_TOKEN_H

#include "codec/msgpack/msgpack.h"

/* A scalar, or a container's count. Strings point into the input. */
const uint8_t *tai_msgpack_token(struct decoder *decoder, const uint8_t *in, ta_value *token);

/* Turns the token of extension -1 into a timestamp; false if it is malformed. */
bool tai_msgpack_unpack_time(ta_value *token);

/* Reads and coerces a dynamic value. Inside an envelope, `value` must not move afterwards. */
const uint8_t *tai_msgpack_dynamic(struct decoder *decoder, const uint8_t *in, ta_value *value);

/* Reads while the top level is FORM_ITEMS or FORM_PAIRS. Do not call it inside an envelope. */
const uint8_t *tai_msgpack_dynamic_levels(struct decoder *decoder, const uint8_t *in);

COLD const uint8_t *tai_msgpack_malformed(struct decoder *decoder, const uint8_t *at,
                                          const char *what);

#endif
