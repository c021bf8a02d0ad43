/*
 * The NEON loops for lists of doubles. A vector holds a pair of them.
 *
 * An encoded pair has 18 bytes, with tags at 0 and 9. So it is two vectors that overlap: the front
 * at offset 0, and the back at offset 2.
 */
#include "codec/msgpack/doubles.h"

#include "codec/msgpack/format.h"

#ifdef __aarch64__

#include <arm_neon.h>

enum { PAIR_ENCODED = DOUBLES_ENCODED / 2, PAIR_DECODED = DOUBLES_DECODED / 2, BACK = 2 };

static ALWAYS_INLINE void get_pair(char *items, const uint8_t *in)
{
    const uint8x16_t order = {8, 7, 6, 5, 4, 3, 2, 1, 31, 30, 29, 28, 27, 26, 25, 24};
    uint8x16x2_t encoded = {{vld1q_u8(in), vld1q_u8(in + BACK)}};
    vst1q_u8((uint8_t *)items, vqtbl2q_u8(encoded, order));
}

size_t tai_msgpack_get_doubles(char *items, const uint8_t *in, size_t groups)
{
    const uint8x16_t at_tags = {0xff, 0, 0, 0, 0, 0, 0, 0, 0, 0xff};
    const uint8x16_t tags = vdupq_n_u8(MP_FLOAT64);
    size_t left = groups;
    for (; left > 0; left--, in += DOUBLES_ENCODED, items += DOUBLES_DECODED) {
        uint8x16_t wrong = (vld1q_u8(in) ^ tags) | (vld1q_u8(in + PAIR_ENCODED) ^ tags);
        if (vmaxvq_u32((uint32x4_t)(wrong & at_tags)) != 0)
            break;
        get_pair(items, in);
        get_pair(items + PAIR_DECODED, in + PAIR_ENCODED);
    }
    return groups - left;
}

static ALWAYS_INLINE void put_pair(uint8_t *out, uint8x16_t pair)
{
    /* An index that is out of range leaves the tag in its lane. */
    const uint8x16_t order = {0xff, 7, 6, 5, 4, 3, 2, 1, 0, 0xff, 15, 14, 13, 12, 11, 10};
    vst1q_u8(out + BACK, vrev64q_u8(pair));
    vst1q_u8(out, vqtbx1q_u8(vdupq_n_u8(MP_FLOAT64), pair, order));
}

size_t tai_msgpack_put_doubles(uint8_t *out, const char *items, size_t groups)
{
    const uint64x2_t beyond_float = vdupq_n_u64(MP_BITS_BEYOND_FLOAT);
    size_t left = groups;
    for (; left > 0; left--, out += DOUBLES_ENCODED, items += DOUBLES_DECODED) {
        uint8x16_t first = vld1q_u8((const uint8_t *)items);
        uint8x16_t second = vld1q_u8((const uint8_t *)items + PAIR_DECODED);
        uint64x2_t are_long = vtstq_u64((uint64x2_t)first, beyond_float) &
                              vtstq_u64((uint64x2_t)second, beyond_float);
        if (vminvq_u32((uint32x4_t)are_long) == 0)
            break;
        put_pair(out, first);
        put_pair(out + PAIR_ENCODED, second);
    }
    return groups - left;
}

#endif
