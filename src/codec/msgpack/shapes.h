/*
 * The encoding of a shaped struct: a MessagePack array whose first item is a two-byte extension
 * with the shape's number. The values of the fields follow.
 */
#ifndef CODEC_MSGPACK_SHAPES_H
#define CODEC_MSGPACK_SHAPES_H

#include "codec/common/shapes.h"
#include "codec/msgpack/marks.h"

static ALWAYS_INLINE uint8_t *shape_put_head(uint8_t *out, uint32_t count, uint16_t number)
{
    out = msgpack_put_array(out, count + 1);
    store_be32(out, (uint32_t)MP_FIXEXT2 << 24 | MARK_EXT << 16 | number);
    return out + 4;
}

static ALWAYS_INLINE bool shape_is_mark(const uint8_t *in)
{
    return load_be16(in) == (MP_FIXEXT2 << 8 | MARK_EXT);
}

#endif
