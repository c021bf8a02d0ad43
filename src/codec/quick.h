/*
 * The quick path through MessagePack, for the values that most calls carry: scalars, short ASCII
 * strings, and structs of those; a lone ta_value that is a scalar; and, to be read, a simple spore.
 *
 * - It only ever succeeds or declines. On NULL the caller takes the general walk, which does the
 *   rest and explains what is wrong. tests/codec/quick_test.c holds the two to the same answers.
 * - A reader may load QUICK_OVERREAD bytes past `end`, and uses none of them.
 */
#ifndef CODEC_QUICK_H
#define CODEC_QUICK_H

#include "base/text.h"
#include "codec/msgpack.h"
#include "codec/shapes.h"
#include "value/arena.h"

enum {
    QUICK_OVERREAD = 48,

    /* Enough for a field's name and its value. */
    QUICK_FIELD_ROOM = 80,
};

/* Writing. Each needs QUICK_FIELD_ROOM, or looks at `end` itself. */

/* `shapes` is NULL to write a struct's keys. A shape that is not defined yet is declined. */
uint8_t *tai_quick_put_other(uint8_t *out, const uint8_t *end, const ta_type *type,
                             const void *value, const struct sent_shapes *shapes);

static ALWAYS_INLINE uint8_t *quick_put(uint8_t *out, const uint8_t *end, const ta_type *type,
                                        const void *value, const struct sent_shapes *shapes)
{
    if (type->kind == TA_KIND_INT64)
        return msgpack_put_int(out, (int64_t)load_le64(value));
    return tai_quick_put_other(out, end, type, value, shapes);
}

static ALWAYS_INLINE uint8_t *quick_put_arguments(uint8_t *out, const uint8_t *end,
                                                  const ta_type *type, const char *arguments,
                                                  const struct sent_shapes *shapes)
{
    const ta_field *last = type->fields + type->count;
    out = msgpack_put_array(out, type->count);
    for (const ta_field *field = type->fields; field < last; field++) {
        if (unlikely(end - out < QUICK_FIELD_ROOM))
            return NULL;
        out = quick_put(out, end, field->type, arguments + field->offset, shapes);
        if (unlikely(!out))
            return NULL;
    }
    return out;
}

/* Reading. The cursor that they return may be past `end`, and then they have declined too. */

struct quick_reader {
    const uint8_t *end;
    struct arena *arena;
    const struct known_shapes *shapes; /* NULL if the bytes have no marks */
};

static ALWAYS_INLINE const uint8_t *quick_get_int(const uint8_t *in, int64_t *number)
{
    return msgpack_get_int(in, in + 9, number);
}

const uint8_t *tai_quick_get_other(const uint8_t *in, const struct quick_reader *reader,
                                   const ta_type *type, void *value);

/* `in` is not past the end. */
static ALWAYS_INLINE const uint8_t *quick_get(const uint8_t *in, const struct quick_reader *reader,
                                              const ta_type *type, void *value)
{
    if (type->kind != TA_KIND_INT64)
        return tai_quick_get_other(in, reader, type, value);
    int64_t number = 0;
    in = quick_get_int(in, &number);
    store_le64(value, (uint64_t)number);
    return in;
}

static ALWAYS_INLINE const uint8_t *quick_get_arguments(const uint8_t *in,
                                                        const struct quick_reader *reader,
                                                        const ta_type *type, char *arguments)
{
    const uint8_t *end = reader->end;
    const ta_field *last = type->fields + type->count;
    if (unlikely(type->count > 15 || *in++ != MP_FIXARRAY + type->count))
        return NULL;
    for (const ta_field *field = type->fields; field < last; field++) {
        if (unlikely(in >= end))
            return NULL;
        in = quick_get(in, reader, field->type, arguments + field->offset);
        if (unlikely(!in))
            return NULL;
    }
    return in;
}

#endif
