/*
 * Encoding: writes a typed value straight into a sink. This file chooses the format's writer.
 *
 * The type's plan writes the value. The general walk continues where a plan stops, which is at
 * every value that may be shared and at every error.
 */
#ifndef CODEC_ENCODER_H
#define CODEC_ENCODER_H

#include "codec/common/encoder_state.h"
#include "codec/json/json.h"
#include "codec/msgpack/msgpack.h"

uint8_t *tai_encode_generally(struct encoder *encoder, uint8_t *out, const ta_type *type,
                              const void *value);

/* Continues from where a plan stopped. */
uint8_t *tai_encode_rest(struct encoder *encoder, const ta_type *type, const void *value);

/* Writes one value. There is room for two more bytes after it. */
static ALWAYS_INLINE uint8_t *tai_encode(struct encoder *encoder, uint8_t *out, const ta_type *type,
                                         const void *value)
{
    if (!plans_is_recent(&encoder->plans, type) || unlikely(encoder->format != TA_MSGPACK))
        return tai_encode_generally(encoder, out, type, value);
    encoder->start = (size_t)(out - encoder->sink->start);
    encoder->limit = encoder_limit(encoder);
    out = op_write(plans_recent(&encoder->plans, type), out, value, encoder, encoder->walk.stop);
    return likely(out) ? encoder_check_size(encoder, out) : tai_encode_rest(encoder, type, value);
}

void tai_encoder_free(struct encoder *encoder);

#endif
