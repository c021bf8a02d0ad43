/*
 * Decoding: turns bytes into a typed value, and allocates what it points to in an arena. This file
 * chooses the format's reader.
 *
 * Both formats are read straight into their type. The type's plan runs while the input has the
 * expected form, and the general reader continues token by token. Input that holds references, or
 * must be read out of order, is first parsed into a tree of dynamic values. The tree is then read
 * into the type. common/coerce.h converts the tokens in both cases.
 */
#ifndef CODEC_DECODER_H
#define CODEC_DECODER_H

#include "codec/common/decoder_state.h"
#include "codec/json/json.h"
#include "codec/msgpack/msgpack.h"

/* The context of a value inside a longer JSON text, which is known to be well-formed. */
struct excerpt {
    const uint8_t *text;
    const char *root; /* the value's path */
};

int tai_decode_generally(struct decoder *decoder, const uint8_t *bytes, size_t size,
                         const ta_type *type, void *value);

/* Continues after the top value's plan. `in` is the plan's result, which is NULL if it stopped. */
int tai_decode_rest(struct decoder *decoder, const uint8_t *in, const ta_type *type, void *value);

/* This and the next read exactly one value. On failure, `value` holds nothing usable. */
static ALWAYS_INLINE int tai_decode(struct decoder *decoder, const uint8_t *bytes, size_t size,
                                    const ta_type *type, void *value)
{
    if (!plans_is_recent(&decoder->plans, type) || unlikely(decoder->format != TA_MSGPACK) ||
        unlikely(!decoder->has_slack))
        return tai_decode_generally(decoder, bytes, size, type, value);
    decoder->start = bytes;
    decoder->safe = bytes + size;
    decoder->bytes_left = decoder->max_decoded;
    decoder->items_left = size;
    const uint8_t *in =
        op_read(plans_recent(&decoder->plans, type), bytes, value, decoder, decoder->walk.stop);
    return likely(in == decoder->safe) ? TA_OK : tai_decode_rest(decoder, in, type, value);
}

int tai_decode_excerpt(struct decoder *decoder, const uint8_t *bytes, size_t size,
                       const struct excerpt *excerpt, const ta_type *type, void *value);

/* Decodes through a tree, whether or not the input has references. */
int tai_decode_by_tree(struct decoder *decoder, const uint8_t *bytes, size_t size,
                       const ta_type *type, void *value);

void tai_decoder_free(struct decoder *decoder);

#endif
