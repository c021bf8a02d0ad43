/*
 * Marks are tellask's additions to MessagePack. They all use one extension type, and
 * docs/protocol.md specifies them.
 *
 * - They have a meaning only inside a graph's envelope, or in a native body that is flagged for
 *   them. There, a user's extension of the same type is padded with zeros.
 */
#ifndef CODEC_MSGPACK_MARKS_H
#define CODEC_MSGPACK_MARKS_H

#include "codec/msgpack/format.h"

enum { MARK_EXT = 84, MARK_PADDING = 8 };

/* The size of a mark's data identifies its kind. */
enum {
    MARK_DEFINITION = 0,
    MARK_NEAR_REFERENCE = 1,
    MARK_SHAPE = 2,
    MARK_WORD = 3,
    MARK_FAR_REFERENCE = 4,
};

/* [envelope, value]: the last byte is the version. */
#define MARKS_ENVELOPE "\x92\xc7\x03\x54TA\x01"

/* [definition, value] */
#define MARKS_DEFINITION "\x92\xc7\x00\x54"

/* The first item of a list whose integers are references. */
#define MARKS_LINKS "\xc7\x03\x54ref"

enum { ENVELOPE_BYTES = sizeof MARKS_ENVELOPE - 1 };

/* Whether a message begins with an envelope, of whatever version. */
static inline bool marks_have_envelope(const uint8_t *bytes, size_t size)
{
    return size >= ENVELOPE_BYTES && memcmp(bytes, MARKS_ENVELOPE, ENVELOPE_BYTES - 1) == 0;
}

static inline uint8_t *marks_put_reference(uint8_t *out, uint32_t number)
{
    bool is_near = number <= UINT8_MAX;
    out[0] = is_near ? MP_FIXEXT1 : MP_FIXEXT4;
    out[1] = MARK_EXT;
    store_be32(out + 2, is_near ? number << 24 : number);
    return out + 2 + (is_near ? MARK_NEAR_REFERENCE : MARK_FAR_REFERENCE);
}

#endif
