#include "codec/quick.h"

#include <tellask/spore.h>

enum { SHORT = 31 };

/* Writing. */

static ALWAYS_INLINE uint8_t *put_text(uint8_t *out, const char *text, size_t size)
{
    if (unlikely(size > SHORT))
        return NULL;
    *out = (uint8_t)(MP_FIXSTR + size);
    return likely(text_copy_is_plain(out + 1, text, size)) ? out + 1 + size : NULL;
}

static uint8_t *put_dynamic(uint8_t *out, const ta_value *value)
{
    if (value->kind == TA_INT)
        return msgpack_put_int(out, value->as.integer);
    if (value->kind == TA_FLOAT)
        return msgpack_put_double(out, value->as.real);
    *out = value->kind == TA_NIL
               ? MP_NIL
               : (uint8_t)(MP_FALSE + (value->kind == TA_BOOL && value->as.boolean));
    return value->kind <= TA_BOOL ? out + 1 : NULL;
}

static ALWAYS_INLINE uint8_t *put_leaf(uint8_t *out, const ta_type *type, const void *value)
{
    switch (type->kind) {
    case TA_KIND_VOID:
        *out = MP_NIL;
        return out + 1;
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
    case TA_KIND_DOUBLE:
        return msgpack_put_double(out, *(const double *)value);
    case TA_KIND_STRING: {
        ta_str text = *(const ta_str *)value;
        return likely(text) ? put_text(out, text, strlen(text)) : NULL;
    }
    default:
        return NULL;
    }
}

static ALWAYS_INLINE uint8_t *put_fields(uint8_t *out, const ta_type *type, const char *value,
                                         bool with_names)
{
    const ta_field *last = type->fields + type->count;
    for (const ta_field *field = type->fields; field < last; field++) {
        if (with_names && unlikely(!(out = put_text(out, field->name, field->name_size))))
            return NULL;
        if (unlikely(!(out = put_leaf(out, field->type, value + field->offset))))
            return NULL;
    }
    return out;
}

static NOINLINE uint8_t *put_struct(uint8_t *out, const uint8_t *end, const ta_type *type,
                                    const void *value, const struct sent_shapes *shapes)
{
    if (unlikely((size_t)(end - out) < (type->count + (size_t)1) * QUICK_FIELD_ROOM))
        return NULL;
    if (!shapes)
        return put_fields(msgpack_put_map(out, type->count), type, value, true);
    const size_t *number = table_find(&shapes->numbers, type);
    if (unlikely(!number || *number >= shapes->defined))
        return NULL;
    return put_fields(shape_put_head(out, type->count, (uint16_t)*number), type, value, false);
}

static NOINLINE uint8_t *put_lone_leaf(uint8_t *out, const ta_type *type, const void *value)
{
    return type->kind == TA_KIND_ANY ? put_dynamic(out, value) : put_leaf(out, type, value);
}

uint8_t *tai_quick_put_other(uint8_t *out, const uint8_t *end, const ta_type *type,
                             const void *value, const struct sent_shapes *shapes)
{
    if (type->kind == TA_KIND_STRUCT)
        return put_struct(out, end, type, value, shapes);
    return put_lone_leaf(out, type, value);
}

/* Reading. */

static ALWAYS_INLINE const uint8_t *get_text(const uint8_t *in, struct arena *arena, ta_str *text)
{
    size_t size = (size_t)*in - MP_FIXSTR;
    if (unlikely(size > SHORT))
        return NULL;
    char *copy = arena_alloc_roomy(arena, size + 1, SHORT + 1);
    *text = copy;
    return likely(copy && text_copy_short_is_plain(copy, in + 1, size)) ? in + 1 + size : NULL;
}

static const uint8_t *get_dynamic(const uint8_t *in, struct arena *arena, ta_value *value)
{
    *value = *in == MP_FALSE || *in == MP_FALSE + 1 ? ta_bool(*in != MP_FALSE) : ta_nil();
    if (*in == MP_NIL || value->kind == TA_BOOL)
        return in + 1;
    if ((*in & ~SHORT) == MP_FIXSTR) {
        *value = ta_text(NULL, *in & SHORT);
        return get_text(in, arena, &value->as.string);
    }
    value->kind = *in == MP_FLOAT64 ? TA_FLOAT : TA_INT;
    return *in == MP_FLOAT64 ? msgpack_get_scalar(in, TA_KIND_DOUBLE, &value->as.real)
                             : quick_get_int(in, &value->as.integer);
}

static ALWAYS_INLINE const uint8_t *get_leaf(const uint8_t *in, struct arena *arena,
                                             const ta_type *type, void *value)
{
    if (type->kind == TA_KIND_STRING)
        return get_text(in, arena, value);
    if (type->kind == TA_KIND_VOID)
        return *in == MP_NIL ? in + 1 : NULL;
    return msgpack_get_scalar(in, type->kind, value);
}

static ALWAYS_INLINE const uint8_t *get_fields(const uint8_t *in, const struct quick_reader *reader,
                                               const ta_type *type, char *value, bool with_names)
{
    const uint8_t *end = reader->end;
    struct arena *arena = reader->arena;
    const ta_field *last = type->fields + type->count;
    for (const ta_field *field = type->fields; field < last; field++) {
        if (with_names) {
            size_t size = field->name_size;
            if (unlikely(in >= end || size > SHORT || *in != MP_FIXSTR + size ||
                         !bytes_equal(in + 1, field->name, size)))
                return NULL;
            in += 1 + size;
        }
        if (unlikely(in >= end || !(in = get_leaf(in, arena, field->type, value + field->offset))))
            return NULL;
    }
    return in;
}

/* A spore's source is seldom short, and its captures are mostly a few scalars. */

static const uint8_t *get_source(const uint8_t *in, const struct quick_reader *reader, ta_str *text)
{
    if (*in != MP_STR8 && *in != MP_STR8 + 1)
        return get_text(in, reader->arena, text);
    size_t size = *in == MP_STR8 ? in[1] : load_be16(in + 1);
    in += *in == MP_STR8 ? 2 : 3;
    char *copy = (ptrdiff_t)size <= reader->end - in ? arena_alloc(reader->arena, size + 1) : NULL;
    if (!copy || !text_copy_is_plain(copy, in, size))
        return NULL;
    copy[size] = '\0';
    *text = copy;
    return in + size;
}

static const uint8_t *get_captures(const uint8_t *in, const struct quick_reader *reader,
                                   ta_value *captures)
{
    size_t count = (size_t)*in - MP_FIXMAP;
    if (count == 0 || count > 15)
        return get_dynamic(in, reader->arena, captures);
    ta_value *halves = arena_alloc(reader->arena, count * sizeof(ta_pair));
    *captures = ta_sized_(TA_DICT, halves, count);
    in = halves ? in + 1 : NULL;
    for (size_t i = 0; in && i < 2 * count; i++)
        in = in < reader->end && (i % 2 || in[1] != '@')
                 ? get_dynamic(in, reader->arena, &halves[i])
                 : NULL;
    return in;
}

static NOINLINE const uint8_t *get_spore(const uint8_t *in, const struct quick_reader *reader,
                                         ta_spore *spore)
{
    in = in < reader->end ? get_source(in, reader, &spore->source) : NULL;
    in = in && in < reader->end ? get_captures(in, reader, &spore->captures) : NULL;
    return in && in < reader->end ? get_text(in, reader->arena, &spore->name) : NULL;
}

static NOINLINE const uint8_t *get_struct(const uint8_t *in, const struct quick_reader *reader,
                                          const ta_type *type, void *value)
{
    size_t count = type->count;
    if (unlikely(type->flags & TA_FLAG_PARTIAL))
        return NULL;
    if (count < 16 && *in == MP_FIXMAP + count)
        return get_fields(in + 1, reader, type, value, true);
    if (*in == MP_MAP16 && load_be16(in + 1) == count)
        return get_fields(in + 3, reader, type, value, true);

    if (count < 15 && *in == MP_FIXARRAY + count + 1)
        in += 1;
    else if (*in == MP_ARRAY16 && load_be16(in + 1) == count + 1)
        in += 3;
    else
        return NULL;
    const struct shape *shape =
        reader->shapes && shape_is_mark(in) ? shapes_find(reader->shapes, load_be16(in + 2)) : NULL;
    if (!shape || shape->same_as != type)
        return NULL;
    return unlikely(type->flags & TA_FLAG_SPORE) ? get_spore(in + 4, reader, value)
                                                 : get_fields(in + 4, reader, type, value, false);
}

static NOINLINE const uint8_t *get_lone_leaf(const uint8_t *in, struct arena *arena,
                                             const ta_type *type, void *value)
{
    return type->kind == TA_KIND_ANY ? get_dynamic(in, arena, value)
                                     : get_leaf(in, arena, type, value);
}

const uint8_t *tai_quick_get_other(const uint8_t *in, const struct quick_reader *reader,
                                   const ta_type *type, void *value)
{
    if (type->kind == TA_KIND_STRUCT)
        return get_struct(in, reader, type, value);
    return get_lone_leaf(in, reader->arena, type, value);
}
