/*
 * The general writer for MessagePack. Every value takes its shortest form.
 */
#include "base/text.h"
#include "codec/msgpack/msgpack.h"
#include "value/custom.h"
#include "value/type.h"

#define FORMAT_IS_TEXT false
#define FORMAT_NORMALIZE NULL
#define FORMAT_PLANS plans
#define FORMAT_WRITER tai_msgpack_writer

#define put_int msgpack_put_int
#define put_uint msgpack_put_uint
#define put_float msgpack_put_float
#define put_double msgpack_put_double
#define put_time tai_msgpack_put_time
#define open_shaped shape_put_head
#define open_list msgpack_put_array
#define open_dict msgpack_put_map

/* MessagePack has no punctuation. */
#define close_list(out) (out)
#define close_dict(encoder, out, level) (out)
#define end_key(encoder, out, start) ((void)(start), (out))
#define put_colon(out) (out)
#define end_value(out) (out)

#define put_marks(out, marks) put_payload(out, marks, sizeof(marks) - 1)

static ALWAYS_INLINE uint8_t *put_empty(uint8_t *out, bool is_list)
{
    *out = is_list ? MP_FIXARRAY : MP_FIXMAP;
    return out + 1;
}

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

static ALWAYS_INLINE uint8_t *room_for_payload(struct encoder *encoder, uint8_t *out, size_t size)
{
    if (unlikely(size >= UINT32_MAX))
        return tai_encoder_refuse(encoder, TA_ELIMIT, "a string or bytes is 4 GiB or more");
    return encoder_room(encoder, out, size);
}

static ALWAYS_INLINE uint8_t *put_plain(uint8_t *out, const char *text, size_t size)
{
    out = msgpack_put_str(out, (uint32_t)size);
    return likely(text_copy_is_plain(out, text, size)) ? out + size : NULL;
}

static uint8_t *put_string(struct encoder *encoder, uint8_t *out, const char *text, size_t size)
{
    out = room_for_payload(encoder, out, size);
    if (unlikely(!out))
        return NULL;
    out = msgpack_put_str(out, (uint32_t)size);
    if (likely(text_copy_is_plain(out, text, size)))
        return out + size;
    return tai_encoder_check_text(encoder, out + size, text, size);
}

static ALWAYS_INLINE uint8_t *put_short_name(uint8_t *out, const ta_field *field)
{
    size_t size = field->name_size;
    if (unlikely(size > 16))
        return NULL;
    memcpy(out + 1, field->name, 16);
    *out = (uint8_t)(MP_FIXSTR + size);
    return out + 1 + size;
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

static bool has_envelope(const struct encoder *encoder)
{
    return encoder->tracker.tracking == TRACK_GRAPH || encoder->must_envelop;
}

static uint8_t *put_ext(struct encoder *encoder, uint8_t *out, const ta_value *value)
{
    if (value->ext_type == MP_TIMESTAMP_EXT)
        return tai_encoder_refuse(encoder, TA_ETYPE,
                                  "extension -1 is the timestamp; make it with ta_timestamp");
    bool has_marks = encoder->shapes || has_envelope(encoder);
    size_t padding = has_marks && value->ext_type == MARK_EXT ? MARK_PADDING : 0;
    out = room_for_payload(encoder, out, padding + value->count);
    if (!out)
        return NULL;
    out = tai_msgpack_put_ext(out, value->ext_type, (uint32_t)padding + value->count);
    memset(out, 0, padding);
    return put_payload(out + padding, value->as.bytes, value->count);
}

/* A list of links has the mark 1. An identity's value is its definition's number, from 1. */

static uint8_t *open_links(uint8_t *out, struct level *level)
{
    level->mark = 1;
    return put_marks(open_list(out, (uint32_t)level->count + 1), MARKS_LINKS);
}

static uint8_t *put_first(struct encoder *encoder, uint8_t *out, struct identity *entry)
{
    if (encoder->definitions == UINT32_MAX)
        return tai_encoder_refuse(encoder, TA_ELIMIT, "2^32 values or more are shared");
    entry->value = ++encoder->definitions;
    return put_marks(out, MARKS_DEFINITION);
}

static uint8_t *put_again(struct encoder *encoder, uint8_t *out, const struct identity *entry)
{
    if (encoder->walk.depth > 0 && walk_top(&encoder->walk)->mark == 1)
        return put_uint(out, entry->value - 1);
    return marks_put_reference(out, (uint32_t)entry->value - 1);
}

#include "codec/common/encode_walk.h"

uint8_t *tai_msgpack_write(struct encoder *encoder, uint8_t *out, const ta_type *type,
                           const void *value)
{
    if (unlikely(has_envelope(encoder))) {
        if (!(out = encoder_room(encoder, out, 0)))
            return NULL;
        out = put_marks(out, MARKS_ENVELOPE);
    }
    return encode(encoder, out, type, value);
}
