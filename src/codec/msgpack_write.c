/*
 * The encoding walk, for MessagePack. Every value takes its shortest form.
 */
#include "base/text.h"
#include "codec/encoder.h"
#include "codec/msgpack.h"

#define FORMAT_IS_TEXT false

#define put_int msgpack_put_int
#define put_uint msgpack_put_uint
#define put_float msgpack_put_float
#define put_double msgpack_put_double
#define open_shaped shape_put_head
#define open_list msgpack_put_array
#define open_dict msgpack_put_map

/* MessagePack has no punctuation. */
#define close_list(out, count) (out)
#define close_dict(out, count) (out)
#define end_key(encoder, out, start) ((void)(start), (out))
#define end_value(out) (out)

static ALWAYS_INLINE uint8_t *put_nil(uint8_t *out)
{
    *out = MP_NIL;
    return out + 1;
}

static ALWAYS_INLINE uint8_t *put_bool(uint8_t *out, bool value)
{
    *out = (uint8_t)(MP_FALSE + value);
    return out + 1;
}

static uint8_t *put_ext_header(uint8_t *out, int type, uint32_t size)
{
    if (size > 0 && size <= 16 && (size & (size - 1)) == 0)
        *out++ = (uint8_t)(MP_FIXEXT1 + __builtin_ctz(size));
    else
        out = msgpack_put_sized(out, MP_EXT8, size);
    *out = (uint8_t)type;
    return out + 1;
}

static uint8_t *put_time(uint8_t *out, ta_time time)
{
    uint64_t seconds = (uint64_t)time.seconds;
    if (seconds >> 34 != 0) {
        out = put_ext_header(out, MP_TIMESTAMP_EXT, 12);
        store_be32(out, time.nanoseconds);
        store_be64(out + 4, seconds);
        return out + 12;
    }
    uint64_t packed = (uint64_t)time.nanoseconds << 34 | seconds;
    uint32_t size = packed > UINT32_MAX ? 8 : 4;
    out = put_ext_header(out, MP_TIMESTAMP_EXT, size);
    store_be64(out, packed << (64 - 8 * size));
    return out + size;
}

static ALWAYS_INLINE uint8_t *room_for_payload(struct encoder *encoder, uint8_t *out, size_t size)
{
    if (unlikely(size >= UINT32_MAX))
        return tai_encoder_refuse(encoder, TA_ELIMIT, "a string or bytes is 4 GiB or more");
    return encoder_room(encoder, out, size);
}

static ALWAYS_INLINE uint8_t *put_string(struct encoder *encoder, uint8_t *out, const char *text,
                                         size_t size)
{
    out = room_for_payload(encoder, out, size);
    if (unlikely(!out))
        return NULL;
    out = msgpack_put_str(out, (uint32_t)size);
    if (likely(text_copy_is_plain(out, text, size)))
        return out + size;
    return tai_encoder_check_text(encoder, out + size, text, size);
}

static ALWAYS_INLINE uint8_t *put_name(struct encoder *encoder, uint8_t *out, const ta_field *field)
{
    out = put_string(encoder, out, field->name, field->name_size);
    return likely(out) ? encoder_room(encoder, out, 0) : NULL;
}

static uint8_t *put_payload(uint8_t *out, const void *bytes, size_t size)
{
    if (size > 0)
        memcpy(out, bytes, size);
    return out + size;
}

static uint8_t *put_bytes(struct encoder *encoder, uint8_t *out, const void *bytes, size_t size)
{
    out = room_for_payload(encoder, out, size);
    return out ? put_payload(msgpack_put_sized(out, MP_BIN8, (uint32_t)size), bytes, size) : NULL;
}

static uint8_t *put_ext(struct encoder *encoder, uint8_t *out, const ta_value *value)
{
    if (value->ext_type == MP_TIMESTAMP_EXT)
        return tai_encoder_refuse(encoder, TA_ETYPE,
                                  "extension -1 is the timestamp; make it with ta_timestamp");
    size_t padding = encoder->shapes && value->ext_type == MARK_EXT ? MARK_PADDING : 0;
    out = room_for_payload(encoder, out, padding + value->count);
    if (!out)
        return NULL;
    out = put_ext_header(out, value->ext_type, (uint32_t)padding + value->count);
    memset(out, 0, padding);
    return put_payload(out + padding, value->as.bytes, value->count);
}

#include "codec/encode_walk.h"

uint8_t *tai_msgpack_encode(struct encoder *encoder, uint8_t *out, const ta_type *type,
                            const void *value)
{
    return encode(encoder, out, type, value);
}
