/*
 * Decoding: bytes in, a typed value out, with all that it points to in an arena.
 *
 * - Nothing in the result points into the input.
 * - A declared count is believed only as far as the input could hold it, so memory follows the
 *   bytes that arrived.
 * - Functions take the cursor and return it moved on; NULL means failure, with the error set.
 */
#ifndef CODEC_DECODER_H
#define CODEC_DECODER_H

#include "codec/shapes.h"
#include "value/arena.h"
#include "value/walk.h"

/* A token is a ta_value whose containers have only a count; or this, with `as.bytes` its shape. */
enum { TOKEN_SHAPED = TA_DICT + 1 };

struct decoder {
    struct arena *arena;
    size_t max_decoded;
    const struct known_shapes *shapes; /* NULL: no array is a shaped struct */

    const uint8_t *start;
    const uint8_t *end;
    size_t bytes_left;    /* of max_decoded */
    size_t items_left;    /* each takes a byte of input, at least */
    struct buffer counts; /* for JSON: of each container's items */
    size_t containers;    /* how many of them have opened */
    struct walk walk;
};

/* Each reads exactly one value. On failure, `value` holds nothing usable. */
typedef int decode_fn(struct decoder *decoder, const uint8_t *bytes, size_t size,
                      const ta_type *type, void *value);
decode_fn tai_msgpack_decode;
decode_fn tai_json_decode;

COLD const uint8_t *tai_decoder_refuse(struct decoder *decoder, int code, const char *format, ...)
    PRINTF(3, 4);
COLD void *tai_decoder_starved(struct decoder *decoder, size_t size);

/* `size` is not 0. */
static ALWAYS_INLINE void *decoder_alloc(struct decoder *decoder, size_t size)
{
    void *block = likely(size <= decoder->bytes_left) ? arena_alloc(decoder->arena, size) : NULL;
    if (unlikely(!block))
        return tai_decoder_starved(decoder, size);
    decoder->bytes_left -= size;
    return block;
}

/* These give false, with the error set, if the token is not right for the type. */

COLD bool tai_decoder_mismatch(struct decoder *decoder, const ta_type *type, const ta_value *token);

/* Stores a token as a bool, a number, a string, bytes, a timestamp or an enum. */
bool tai_decoder_store(struct decoder *decoder, const ta_type *type, const ta_value *token,
                       void *value);

/* Checks text that has more than ASCII in it. A ta_str may not hold U+0000. */
bool tai_decoder_check_text(struct decoder *decoder, const char *text, size_t size, bool is_ta_str);

/* Gives defaults to the fields that are not in `seen`; fails if one of them may not be missing. */
bool tai_decoder_complete(struct decoder *decoder, const ta_type *type, void *base, uint64_t seen);

#endif
