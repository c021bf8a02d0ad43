/*
 * Reading a usual typed value from MessagePack in one go: leaves, and shallow lists and structs of
 * them whose fields all come in order, into the room that the arena has.
 *
 * It only succeeds or declines. Where it declines, the walk opens the value and tries its children.
 */
#ifndef CODEC_MSGPACK_USUAL_H
#define CODEC_MSGPACK_USUAL_H

#include "base/text.h"
#include "codec/decoder.h"
#include "codec/msgpack.h"

/* NULL, with nothing but `value` changed, if it declines. */
const uint8_t *tai_msgpack_usual(struct decoder *decoder, const uint8_t *in, const ta_type *type,
                                 void *value);

/* Reads on in a level of FORM_LIST, for as long as its items are usual. */
const uint8_t *tai_msgpack_usual_items(struct decoder *decoder, const uint8_t *in,
                                       struct level *level);

/* Passes the field's name, if that stands here. It begins before `safe`, and may end past `end`. */
static ALWAYS_INLINE const uint8_t *msgpack_get_name(const uint8_t *in, const ta_field *field)
{
    size_t size = field->name_size;
    if (unlikely(*in != MP_FIXSTR + size))
        return NULL;
    if (likely(size - 1 < 8))
        return (load_le64(in + 1) ^ load_le64(field->name)) << (64 - 8 * size) ? NULL
                                                                               : in + 1 + size;
    return size < 31 && bytes_equal(in + 1, field->name, size) ? in + 1 + size : NULL;
}

#endif
