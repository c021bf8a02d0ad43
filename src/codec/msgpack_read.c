/*
 * The decoding walk, for MessagePack.
 */
#include "base/text.h"
#include "codec/decoder.h"
#include "codec/msgpack.h"
#include "value/type.h"

#include <tellask/value.h>

#define store_token tai_decoder_store

/* MessagePack has no punctuation. */
#define before_item(decoder, in, index) (in)
#define before_key(decoder, in, index) (in)
#define before_value(decoder, in) (in)
#define after_list(decoder, in) (in)
#define after_dict(decoder, in) (in)

static COLD const uint8_t *malformed(struct decoder *decoder, const uint8_t *at, const char *what)
{
    return tai_decoder_refuse(decoder, TA_EFORMAT, "%s at byte %zu", what,
                              (size_t)(at - decoder->start));
}

static ALWAYS_INLINE const uint8_t *at_end(struct decoder *decoder, const uint8_t *in)
{
    return likely(in == decoder->end) ? in : malformed(decoder, in, "more bytes follow the value");
}

static bool unpack_time(ta_value *token)
{
    const uint8_t *bytes = token->as.bytes;
    if (token->count == 4)
        *token = ta_timestamp(load_be32(bytes), 0);
    else if (token->count == 8)
        *token = ta_timestamp((int64_t)(load_be64(bytes) << 30 >> 30), load_be32(bytes) >> 2);
    else if (token->count == 12)
        *token = ta_timestamp((int64_t)load_be64(bytes + 4), load_be32(bytes));
    else
        return false;
    return token->count < 1000000000;
}

static bool unpad_ext(ta_value *token)
{
    const uint8_t *bytes = token->as.bytes;
    if (token->count < MARK_PADDING || load_le64(bytes) != 0)
        return false;
    *token = ta_ext(MARK_EXT, bytes + MARK_PADDING, token->count - MARK_PADDING);
    return true;
}

/* After an array's header: if a shape's mark comes first, the array is a struct. */
static ALWAYS_INLINE const uint8_t *get_mark(struct decoder *decoder, const uint8_t *in,
                                             ta_value *token)
{
    if (decoder->end - in < 4 || !shape_is_mark(in) || !decoder->shapes || token->count == 0)
        return in;
    const struct shape *shape = shapes_find(decoder->shapes, load_be16(in + 2));
    if (unlikely(!shape || shape->count != token->count - 1))
        return malformed(decoder, in, "a struct has an unknown shape, or too few or many values,");
    token->kind = TOKEN_SHAPED;
    token->as.bytes = shape;
    return in + 4;
}

static NOINLINE const uint8_t *get_any_token(struct decoder *decoder, const uint8_t *in,
                                             ta_value *token)
{
    const uint8_t *next = tai_msgpack_get(in, decoder->end, token);
    if (unlikely(!next)) {
        bool unused = in < decoder->end && *in == MP_NEVER;
        return malformed(decoder, in,
                         unused ? "0xc1, which is never MessagePack, stands"
                                : "the message is cut off in the value");
    }
    if (token->kind == TA_LIST)
        return get_mark(decoder, next, token);
    if (token->kind != TA_EXT)
        return next;
    if (token->ext_type == MP_TIMESTAMP_EXT && !unpack_time(token))
        return malformed(decoder, in, "a malformed timestamp stands");
    if (token->ext_type == MARK_EXT && decoder->shapes && !unpad_ext(token))
        return malformed(decoder, in, "a mark stands out of place");
    return next;
}

static ALWAYS_INLINE const uint8_t *get_token(struct decoder *decoder, const uint8_t *in,
                                              ta_value *token)
{
    size_t room = (size_t)(decoder->end - in);
    unsigned tag = likely(room > 0) ? *in : MP_NEVER;
    if ((tag & 0xe0) == MP_FIXSTR && (tag & 31) < room) {
        *token = ta_text((const char *)in + 1, tag & 31);
        return in + 1 + (tag & 31);
    }
    if ((tag & 0xf0) == MP_FIXARRAY) {
        *token = ta_array(NULL, tag & 15);
        return get_mark(decoder, in + 1, token);
    }
    if ((tag & 0xf0) == MP_FIXMAP) {
        *token = ta_dict(NULL, tag & 15);
        return in + 1;
    }
    return get_any_token(decoder, in, token);
}

static ALWAYS_INLINE const uint8_t *get_short_text(struct decoder *decoder, const uint8_t *in,
                                                   ta_str *text)
{
    size_t room = (size_t)(decoder->end - in);
    size_t size = likely(room > 0) ? (size_t)*in - MP_FIXSTR : SIZE_MAX;
    if (size > 31 || size >= room)
        return NULL;
    char *copy = decoder_alloc(decoder, size + 1);
    if (unlikely(!copy))
        return NULL;
    copy[size] = '\0';
    *text = copy;
    if (likely(text_copy_is_plain(copy, in + 1, size)) ||
        tai_decoder_check_text(decoder, copy, size, true))
        return in + 1 + size;
    return NULL;
}

static ALWAYS_INLINE const uint8_t *get_quickly(struct decoder *decoder, const uint8_t *in,
                                                const ta_type *type, void *value)
{
    const uint8_t *end = decoder->end;
    if (type->kind == TA_KIND_INT64)
        return msgpack_get_ranged(in, end, value, 8, INT64_MIN, INT64_MAX);
    switch (type->kind) {
    case TA_KIND_BOOL:
        if (in == end || (*in | 1) != MP_TRUE)
            return NULL;
        *(bool *)value = *in & 1;
        return in + 1;
    case TA_KIND_INT8:
        return msgpack_get_ranged(in, end, value, 1, INT8_MIN, INT8_MAX);
    case TA_KIND_INT16:
        return msgpack_get_ranged(in, end, value, 2, INT16_MIN, INT16_MAX);
    case TA_KIND_INT32:
        return msgpack_get_ranged(in, end, value, 4, INT32_MIN, INT32_MAX);
    case TA_KIND_UINT8:
        return msgpack_get_ranged(in, end, value, 1, 0, UINT8_MAX);
    case TA_KIND_UINT16:
        return msgpack_get_ranged(in, end, value, 2, 0, UINT16_MAX);
    case TA_KIND_UINT32:
        return msgpack_get_ranged(in, end, value, 4, 0, UINT32_MAX);
    case TA_KIND_UINT64:
        return msgpack_get_ranged(in, end, value, 8, 0, INT64_MAX);
    case TA_KIND_FLOAT:
        if (end - in < 5 || *in != MP_FLOAT32)
            return NULL;
        store_le32(value, load_be32(in + 1));
        return in + 5;
    case TA_KIND_DOUBLE:
        return msgpack_get_real(in, end, value);
    case TA_KIND_STRING:
        return get_short_text(decoder, in, value);
    default:
        return NULL;
    }
}

#include "codec/decode_walk.h"

int tai_msgpack_decode(struct decoder *decoder, const uint8_t *bytes, size_t size,
                       const ta_type *type, void *value)
{
    return decode(decoder, bytes, size, type, value);
}
