/*
 * Steps through JSON text by tokens, members or whole values, without building a tree.
 *
 * - Functions take the cursor and return it advanced. NULL means failure, with the error set.
 * - They reject the same text as the parser, with the same messages.
 * - A cursor past the end counts as being at the end.
 */
#ifndef CODEC_JSON_TOKEN_H
#define CODEC_JSON_TOKEN_H

#include "codec/json/read.h"
#include "codec/json/text.h"

const uint8_t *tai_json_pass_space(const struct decoder *decoder, const uint8_t *in);

/* Skips white space, and returns the next byte without consuming it. Returns 0 at the end. */
static ALWAYS_INLINE unsigned json_peek(const struct decoder *decoder, const uint8_t **in)
{
    if (likely(decoder->end > *in && **in > ' '))
        return **in;
    *in = tai_json_pass_space(decoder, *in);
    assume(*in);
    return *in < decoder->end ? **in : 0;
}

static ALWAYS_INLINE bool json_is_opener(unsigned c)
{
    return (c | 0x20) == '{';
}

/* The closing quote of a string of plain ASCII that ends before `safe`; otherwise NULL. */
static ALWAYS_INLINE const uint8_t *json_plain_end(const uint8_t *quote, const uint8_t *safe)
{
    for (const uint8_t *in = quote + 1; likely(in < safe); in += sizeof(lanes)) {
        uint32_t stops = lanes_bits(json_lanes_unusual(lanes_load(in)));
        if (stops) {
            in += (unsigned)__builtin_ctz(stops);
            return likely(*in == '"' && in < safe) ? in : NULL;
        }
    }
    return NULL;
}

/*
 * Reads a string, a number, true, false or null. A string is not NUL-terminated. It points into the
 * input or, if it has escapes, lasts until the next token.
 */
const uint8_t *tai_json_token(struct decoder *decoder, const uint8_t *in, ta_value *token);

/* Reads a key and its colon, and stops at the value. */
const uint8_t *tai_json_key(struct decoder *decoder, const uint8_t *in, ta_value *key);

/* Validates and skips one value, which may have white space before it. */
const uint8_t *tai_json_skip(struct decoder *decoder, const uint8_t *in);

/* Checks that only white space is left. */
bool tai_json_check_end(struct decoder *decoder, const uint8_t *in);

COLD const uint8_t *tai_json_unclosed(struct decoder *decoder, const uint8_t *at, unsigned closer);

/*
 * Call it after a container's opening bracket or after a member. It moves to the next member and
 * returns true, or moves past the closing bracket and returns false. On failure it returns false
 * and sets the cursor to NULL.
 */
static ALWAYS_INLINE bool json_next_member(struct decoder *decoder, const uint8_t **in,
                                           unsigned closer, bool is_first)
{
    unsigned next = json_peek(decoder, in);
    if (next == closer) {
        ++*in;
        return false;
    }
    if (is_first)
        return true;
    if (unlikely(next != ',')) {
        *in = tai_json_unclosed(decoder, *in, closer);
        return false;
    }
    ++*in;
    json_peek(decoder, in);
    return true;
}

/* Validates and skips the container at `in`, and counts its items or pairs. */
const uint8_t *tai_json_count(struct decoder *decoder, const uint8_t *in, size_t *count);

#endif
