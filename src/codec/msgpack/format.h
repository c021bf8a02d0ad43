/*
 * MessagePack's wire format. Scalars and headers are written in their shortest form, and read in
 * any form.
 *
 * - A writer needs 9 bytes of room, and returns the end.
 * - A reader returns the end, or NULL if the input is truncated or has another type.
 */
#ifndef CODEC_MSGPACK_FORMAT_H
#define CODEC_MSGPACK_FORMAT_H

#include "base/error.h"

#include <tellask/types.h>

enum {
    MP_FIXMAP = 0x80,
    MP_FIXARRAY = 0x90,
    MP_FIXSTR = 0xa0,
    MP_NIL = 0xc0,
    MP_NEVER,
    MP_FALSE,
    MP_TRUE,
    MP_BIN8,
    MP_BIN16,
    MP_BIN32,
    MP_EXT8,
    MP_EXT16,
    MP_EXT32,
    MP_FLOAT32,
    MP_FLOAT64,
    MP_UINT8,
    MP_UINT16,
    MP_UINT32,
    MP_UINT64,
    MP_INT8,
    MP_INT16,
    MP_INT32,
    MP_INT64,
    MP_FIXEXT1,
    MP_FIXEXT2,
    MP_FIXEXT4,
    MP_FIXEXT8,
    MP_FIXEXT16,
    MP_STR8,
    MP_STR16,
    MP_STR32,
    MP_ARRAY16,
    MP_ARRAY32,
    MP_MAP16,
    MP_MAP32,
    MP_NEGATIVE,

    MP_TIMESTAMP_EXT = -1,
    MP_BITS_BEYOND_FLOAT = 0x1fffffff, /* these bits of a double do not fit a float */
};

/* `tag16` and the tag after it carry a 16-bit and a 32-bit number. */
static ALWAYS_INLINE uint8_t *msgpack_put_wide(uint8_t *out, unsigned tag16, uint32_t number)
{
    if (number <= UINT16_MAX) {
        out[0] = (uint8_t)tag16;
        store_be16(out + 1, (uint16_t)number);
        return out + 3;
    }
    out[0] = (uint8_t)(tag16 + 1);
    store_be32(out + 1, number);
    return out + 5;
}

/* `tag8` and the two tags after it carry an 8-bit, a 16-bit and a 32-bit number. */
static ALWAYS_INLINE uint8_t *msgpack_put_sized(uint8_t *out, unsigned tag8, uint32_t number)
{
    if (number > UINT8_MAX)
        return msgpack_put_wide(out, tag8 + 1, number);
    out[0] = (uint8_t)tag8;
    out[1] = (uint8_t)number;
    return out + 2;
}

static ALWAYS_INLINE uint8_t *msgpack_put_uint(uint8_t *out, uint64_t number)
{
    if (number < MP_FIXMAP) {
        out[0] = (uint8_t)number;
        return out + 1;
    }
    if (number <= UINT32_MAX)
        return msgpack_put_sized(out, MP_UINT8, (uint32_t)number);
    out[0] = MP_UINT64;
    store_be64(out + 1, number);
    return out + 9;
}

static ALWAYS_INLINE uint8_t *msgpack_put_int(uint8_t *out, int64_t number)
{
    if (likely(number >= 0))
        return msgpack_put_uint(out, (uint64_t)number);
    if (number >= -32) {
        out[0] = (uint8_t)number;
        return out + 1;
    }
    if (number >= INT8_MIN) {
        store_be16(out, (uint16_t)(MP_INT8 << 8 | (uint8_t)number));
        return out + 2;
    }
    if (number >= INT16_MIN) {
        out[0] = MP_INT16;
        store_be16(out + 1, (uint16_t)number);
        return out + 3;
    }
    if (number >= INT32_MIN) {
        out[0] = MP_INT32;
        store_be32(out + 1, (uint32_t)number);
        return out + 5;
    }
    out[0] = MP_INT64;
    store_be64(out + 1, (uint64_t)number);
    return out + 9;
}

static ALWAYS_INLINE uint8_t *msgpack_put_float(uint8_t *out, float value)
{
    out[0] = MP_FLOAT32;
    store_be32(out + 1, load_le32(&value));
    return out + 5;
}

static ALWAYS_INLINE uint8_t *msgpack_put_double(uint8_t *out, double value)
{
    uint64_t bits = load_le64(&value);
    if (unlikely(!(bits & MP_BITS_BEYOND_FLOAT))) {
        double narrowed = (float)value;
        if (load_le64(&narrowed) == bits)
            return msgpack_put_float(out, (float)value);
    }
    out[0] = MP_FLOAT64;
    store_be64(out + 1, bits);
    return out + 9;
}

/* A bool or a number of this ta_kind. */
static ALWAYS_INLINE uint8_t *msgpack_put_scalar(uint8_t *out, unsigned kind, const void *value)
{
    switch (kind) {
    case TA_KIND_BOOL:
        *out = (uint8_t)(MP_FALSE + *(const bool *)value);
        return out + 1;
    case TA_KIND_INT8:
        return msgpack_put_int(out, *(const int8_t *)value);
    case TA_KIND_INT16:
        return msgpack_put_int(out, (int16_t)load_le16(value));
    case TA_KIND_INT32:
        return msgpack_put_int(out, (int32_t)load_le32(value));
    case TA_KIND_INT64:
        return msgpack_put_int(out, (int64_t)load_le64(value));
    case TA_KIND_UINT8:
        return msgpack_put_uint(out, *(const uint8_t *)value);
    case TA_KIND_UINT16:
        return msgpack_put_uint(out, load_le16(value));
    case TA_KIND_UINT32:
        return msgpack_put_uint(out, load_le32(value));
    case TA_KIND_UINT64:
        return msgpack_put_uint(out, load_le64(value));
    case TA_KIND_FLOAT:
        return msgpack_put_float(out, *(const float *)value);
    default:
        return msgpack_put_double(out, *(const double *)value);
    }
}

static ALWAYS_INLINE uint8_t *msgpack_put_array(uint8_t *out, uint32_t count)
{
    if (count > 15)
        return msgpack_put_wide(out, MP_ARRAY16, count);
    out[0] = (uint8_t)(MP_FIXARRAY + count);
    return out + 1;
}

static ALWAYS_INLINE uint8_t *msgpack_put_map(uint8_t *out, uint32_t count)
{
    if (count > 15)
        return msgpack_put_wide(out, MP_MAP16, count);
    out[0] = (uint8_t)(MP_FIXMAP + count);
    return out + 1;
}

static ALWAYS_INLINE uint8_t *msgpack_put_str(uint8_t *out, uint32_t size)
{
    if (size > 31)
        return msgpack_put_sized(out, MP_STR8, size);
    out[0] = (uint8_t)(MP_FIXSTR + size);
    return out + 1;
}

/* The bytes that a string takes, with its header. */
static inline size_t msgpack_str_bytes(uint32_t size)
{
    return (size_t)size + (size < 32 ? 1 : size <= UINT8_MAX ? 2 : size <= UINT16_MAX ? 3 : 5);
}

/* An extension's header. */
uint8_t *tai_msgpack_put_ext(uint8_t *out, int type, uint32_t size);

/* It needs 15 bytes of room. */
uint8_t *tai_msgpack_put_time(uint8_t *out, ta_time time);

/* Reads an integer that fits int64_t. For speed, it may return NULL within 9 bytes of the end. */
static ALWAYS_INLINE const uint8_t *msgpack_get_int(const uint8_t *in, const uint8_t *end,
                                                    int64_t *number)
{
    size_t room = (size_t)(end - in);
    if (unlikely(room == 0))
        return NULL;
    unsigned tag = in[0];
    if ((int8_t)tag >= -32) {
        *number = (int64_t)(int8_t)tag;
        return in + 1;
    }
    if (tag == MP_UINT32 && room >= 5) {
        *number = load_be32(in + 1);
        return in + 5;
    }
    if (tag == MP_UINT16 && room >= 3) {
        *number = load_be16(in + 1);
        return in + 3;
    }
    if (tag == MP_UINT8 && room >= 2) {
        *number = in[1];
        return in + 2;
    }
    if (tag < MP_UINT64 || tag > MP_INT64 || room < 9)
        return NULL;
    int64_t bits = (int64_t)load_be64(in + 1);
    if (tag == MP_UINT64 || tag == MP_INT64) {
        *number = bits;
        return tag == MP_UINT64 && bits < 0 ? NULL : in + 9;
    }
    *number = tag == MP_INT32 ? bits >> 32 : tag == MP_INT16 ? bits >> 48 : bits >> 56;
    return in + (tag == MP_INT32 ? 5 : tag == MP_INT16 ? 3 : 2);
}

/* Reads an integer into `size` bytes. It also returns NULL if the integer is out of range. */
static ALWAYS_INLINE const uint8_t *msgpack_get_ranged(const uint8_t *in, const uint8_t *end,
                                                       void *value, size_t size, int64_t lowest,
                                                       int64_t highest)
{
    int64_t number;
    in = msgpack_get_int(in, end, &number);
    if (unlikely(!in || number < lowest || number > highest))
        return NULL;
    memcpy(value, &number, size);
    return in;
}

/* Converts the bits of a float to those of a double. */
static ALWAYS_INLINE uint64_t msgpack_widen(uint32_t bits)
{
    union {
        uint32_t bits;
        float real;
    } narrow = {bits};
    union {
        double real;
        uint64_t bits;
    } wide = {narrow.real};
    return wide.bits;
}

static ALWAYS_INLINE const uint8_t *msgpack_get_real(const uint8_t *in, const uint8_t *end,
                                                     double *real)
{
    if (end - in >= 9 && *in == MP_FLOAT64) {
        store_le64(real, load_be64(in + 1));
        return in + 9;
    }
    if (end - in >= 5 && *in == MP_FLOAT32) {
        store_le64(real, msgpack_widen(load_be32(in + 1)));
        return in + 5;
    }
    return NULL;
}

/* Reads a bool or a number of this ta_kind, if it has a common form. It may load 9 bytes. */
static ALWAYS_INLINE const uint8_t *msgpack_get_scalar(const uint8_t *in, unsigned kind,
                                                       void *value)
{
    switch (kind) {
    case TA_KIND_BOOL:
        *(bool *)value = *in & 1;
        return likely((*in | 1) == MP_TRUE) ? in + 1 : NULL;
    case TA_KIND_INT8:
        return msgpack_get_ranged(in, in + 9, value, 1, INT8_MIN, INT8_MAX);
    case TA_KIND_INT16:
        return msgpack_get_ranged(in, in + 9, value, 2, INT16_MIN, INT16_MAX);
    case TA_KIND_INT32:
        return msgpack_get_ranged(in, in + 9, value, 4, INT32_MIN, INT32_MAX);
    case TA_KIND_INT64:
        return msgpack_get_ranged(in, in + 9, value, 8, INT64_MIN, INT64_MAX);
    case TA_KIND_UINT8:
        return msgpack_get_ranged(in, in + 9, value, 1, 0, UINT8_MAX);
    case TA_KIND_UINT16:
        return msgpack_get_ranged(in, in + 9, value, 2, 0, UINT16_MAX);
    case TA_KIND_UINT32:
        return msgpack_get_ranged(in, in + 9, value, 4, 0, UINT32_MAX);
    case TA_KIND_UINT64:
        return msgpack_get_ranged(in, in + 9, value, 8, 0, INT64_MAX);
    case TA_KIND_FLOAT:
        store_le32(value, load_be32(in + 1));
        return likely(*in == MP_FLOAT32) ? in + 5 : NULL;
    case TA_KIND_DOUBLE:
        return msgpack_get_real(in, in + 9, value);
    default:
        return NULL;
    }
}

/*
 * Reads one scalar, or a container's header. Strings, bytes and extensions point into the input,
 * and are not validated. A timestamp is still an extension. Returns NULL if the input is truncated,
 * or at the unused byte 0xc1.
 */
const uint8_t *tai_msgpack_get(const uint8_t *in, const uint8_t *end, ta_value *token);

/* Finds the end of a value while its bytes are still arriving. It looks at each byte once. */
struct scan {
    size_t size;     /* bytes covered so far; it may exceed what has arrived */
    uint64_t wanted; /* values still to come */
};

#define SCAN_START ((struct scan){0, 1})

/* Returns TA_OK for a complete value, TA_LATER for more input, or TA_ELIMIT beyond `limit`. */
int tai_msgpack_scan(struct scan *scan, const uint8_t *bytes, size_t size, size_t limit,
                     struct error *error);

static inline bool msgpack_is_array(uint8_t first)
{
    return (first & 0xf0) == MP_FIXARRAY || first == MP_ARRAY16 || first == MP_ARRAY32;
}

#endif
