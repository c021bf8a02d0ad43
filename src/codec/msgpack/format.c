/*
 * The table-driven MessagePack token reader, and the scanner that finds the end of a value.
 */
#include "codec/msgpack/format.h"

#include <tellask/value.h>

/* What follows each tag from MP_NIL on: a number `width` bytes wide, then `fixed` more bytes. */
struct tag_layout {
    uint8_t kind;
    uint8_t width;
    uint8_t fixed;
};

#define AT(tag) [(tag) - MP_NIL]
static const struct tag_layout layouts[MP_NEGATIVE - MP_NIL] = {
    AT(MP_NIL) = {TA_NIL, 0, 0},       AT(MP_FALSE) = {TA_BOOL, 0, 0},
    AT(MP_TRUE) = {TA_BOOL, 0, 0},     AT(MP_BIN8) = {TA_BYTES, 1, 0},
    AT(MP_BIN16) = {TA_BYTES, 2, 0},   AT(MP_BIN32) = {TA_BYTES, 4, 0},
    AT(MP_EXT8) = {TA_EXT, 1, 1},      AT(MP_EXT16) = {TA_EXT, 2, 1},
    AT(MP_EXT32) = {TA_EXT, 4, 1},     AT(MP_FLOAT32) = {TA_FLOAT, 4, 0},
    AT(MP_FLOAT64) = {TA_FLOAT, 8, 0}, AT(MP_UINT8) = {TA_UINT, 1, 0},
    AT(MP_UINT16) = {TA_UINT, 2, 0},   AT(MP_UINT32) = {TA_UINT, 4, 0},
    AT(MP_UINT64) = {TA_UINT, 8, 0},   AT(MP_INT8) = {TA_INT, 1, 0},
    AT(MP_INT16) = {TA_INT, 2, 0},     AT(MP_INT32) = {TA_INT, 4, 0},
    AT(MP_INT64) = {TA_INT, 8, 0},     AT(MP_FIXEXT1) = {TA_EXT, 0, 2},
    AT(MP_FIXEXT2) = {TA_EXT, 0, 3},   AT(MP_FIXEXT4) = {TA_EXT, 0, 5},
    AT(MP_FIXEXT8) = {TA_EXT, 0, 9},   AT(MP_FIXEXT16) = {TA_EXT, 0, 17},
    AT(MP_STR8) = {TA_STRING, 1, 0},   AT(MP_STR16) = {TA_STRING, 2, 0},
    AT(MP_STR32) = {TA_STRING, 4, 0},  AT(MP_ARRAY16) = {TA_LIST, 2, 0},
    AT(MP_ARRAY32) = {TA_LIST, 4, 0},  AT(MP_MAP16) = {TA_DICT, 2, 0},
    AT(MP_MAP32) = {TA_DICT, 4, 0},
};
#undef AT

static ALWAYS_INLINE uint64_t load_number(const uint8_t *in, unsigned width)
{
    switch (width) {
    case 0:
        return 0;
    case 1:
        return in[0];
    case 2:
        return load_be16(in);
    case 4:
        return load_be32(in);
    default:
        return load_be64(in);
    }
}

static double real_of(uint64_t bits, unsigned width)
{
    double wide;
    float narrow;
    memcpy(&wide, &bits, sizeof wide);
    memcpy(&narrow, &bits, sizeof narrow);
    return width == sizeof wide ? wide : narrow;
}

static const uint8_t *get_payload(const uint8_t *in, const uint8_t *end, unsigned kind,
                                  uint64_t size, ta_value *token)
{
    if (size > (uint64_t)(end - in))
        return NULL;
    if (kind == TA_EXT)
        *token = ta_ext((int8_t)in[0], in + 1, (size_t)size - 1);
    else
        *token = ta_sized_((ta_value_kind)kind, in, (size_t)size);
    return in + size;
}

static const uint8_t *get_tagged(const uint8_t *in, const uint8_t *end, ta_value *token)
{
    unsigned tag = *in++;
    struct tag_layout layout = layouts[tag - MP_NIL];
    if (tag == MP_NEVER || layout.width > end - in)
        return NULL;
    uint64_t number = load_number(in, layout.width);
    in += layout.width;

    unsigned unused = (64 - 8U * layout.width) % 64;
    if (layout.kind == TA_UINT)
        *token = ta_uint(number);
    else if (layout.kind == TA_INT)
        *token = ta_int((int64_t)(number << unused) >> unused);
    else if (layout.kind == TA_FLOAT)
        *token = ta_float(real_of(number, layout.width));
    else if (layout.kind == TA_BOOL)
        *token = ta_bool(tag == MP_TRUE);
    else if (layout.kind == TA_NIL || layout.kind >= TA_LIST)
        *token = ta_sized_((ta_value_kind)layout.kind, NULL, (size_t)number);
    else
        return get_payload(in, end, layout.kind, number + layout.fixed, token);
    return in;
}

const uint8_t *tai_msgpack_get(const uint8_t *in, const uint8_t *end, ta_value *token)
{
    if (in == end)
        return NULL;
    unsigned tag = *in;
    if (tag < MP_FIXMAP || tag >= MP_NEGATIVE)
        *token = ta_int((int8_t)tag);
    else if (tag < MP_FIXSTR)
        *token = ta_sized_(tag < MP_FIXARRAY ? TA_DICT : TA_LIST, NULL, tag & 15);
    else if (tag < MP_NIL)
        return get_payload(in + 1, end, TA_STRING, tag & 31, token);
    else
        return get_tagged(in, end, token);
    return in + 1;
}

int tai_msgpack_scan(struct scan *scan, const uint8_t *bytes, size_t size, size_t limit,
                     struct error *error)
{
    /* Neither can wrap: a header is only read while their sum is within the limit. */
    uint64_t at = scan->size;
    uint64_t wanted = scan->wanted;
    while (wanted > 0 && at < size && at + wanted <= limit) {
        unsigned tag = bytes[at];
        if (tag < MP_NIL || tag >= MP_NEGATIVE) {
            at += 1 + ((tag & 0xe0) == MP_FIXSTR ? tag & 31 : 0);
            wanted += (tag & 0xe0) == MP_FIXMAP ? (tag & 15) << (tag < MP_FIXARRAY) : 0;
            wanted--;
            continue;
        }
        if (unlikely(tag == MP_NEVER))
            return tai_error_set(error, TA_EFORMAT, "byte %zu is 0xc1, which is never MessagePack",
                                 (size_t)at);

        struct tag_layout layout = layouts[tag - MP_NIL];
        if (layout.kind >= TA_STRING) {
            if (layout.width >= size - at)
                break;
            uint64_t number = load_number(bytes + at + 1, layout.width);
            if (layout.kind >= TA_LIST)
                wanted += number << (layout.kind == TA_DICT);
            else
                at += number + layout.fixed;
        }
        at += 1U + layout.width;
        wanted--;
    }
    if (unlikely(at + wanted > limit))
        return tai_error_set(
            error, TA_ELIMIT,
            "message claims at least %llu bytes, over %s (limit max_message_bytes)",
            (unsigned long long)at + wanted, tai_size_phrase(limit).text);
    *scan = (struct scan){(size_t)at, wanted};
    return wanted == 0 && at <= size ? TA_OK : TA_LATER;
}

uint8_t *tai_msgpack_put_ext(uint8_t *out, int type, uint32_t size)
{
    if (size > 0 && size <= 16 && (size & (size - 1)) == 0)
        *out++ = (uint8_t)(MP_FIXEXT1 + __builtin_ctz(size));
    else
        out = msgpack_put_sized(out, MP_EXT8, size);
    *out = (uint8_t)type;
    return out + 1;
}

uint8_t *tai_msgpack_put_time(uint8_t *out, ta_time time)
{
    uint64_t seconds = (uint64_t)time.seconds;
    if (seconds >> 34 != 0) {
        out = tai_msgpack_put_ext(out, MP_TIMESTAMP_EXT, 12);
        store_be32(out, time.nanoseconds);
        store_be64(out + 4, seconds);
        return out + 12;
    }
    uint64_t packed = (uint64_t)time.nanoseconds << 34 | seconds;
    uint32_t size = packed > UINT32_MAX ? 8 : 4;
    out = tai_msgpack_put_ext(out, MP_TIMESTAMP_EXT, size);
    store_be64(out, packed << (64 - 8 * size));
    return out + size;
}
