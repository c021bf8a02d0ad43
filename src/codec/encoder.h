/*
 * Encoding: a typed value in, bytes out, straight into a sink.
 *
 * Functions take the cursor and return it moved on; NULL means failure, with the error set. The
 * size and depth limits are checked on the way, so an oversized value costs no more than the limit.
 */
#ifndef CODEC_ENCODER_H
#define CODEC_ENCODER_H

#include "codec/shapes.h"
#include "value/walk.h"

/* Where one message is being written. It stays in one piece, so growing may move it. */
struct sink {
    uint8_t *start;
    uint8_t *end;

    /* Makes room for `more` bytes at `cursor`, and gives the new cursor; NULL if out of memory. */
    uint8_t *(*grow)(struct sink *sink, uint8_t *cursor, size_t more);
};

struct encoder {
    struct sink *sink;
    size_t max_bytes;           /* counted from the sink's start */
    struct sent_shapes *shapes; /* NULL: structs carry their keys */
    struct walk walk;
};

/* Room for any scalar or header with its punctuation. */
enum { ENCODER_SLACK = 64 };

uint8_t *tai_encoder_grow(struct encoder *encoder, uint8_t *out, size_t size);

/* Makes room for `size` bytes that will certainly be written, and ENCODER_SLACK more. */
static ALWAYS_INLINE uint8_t *encoder_room(struct encoder *encoder, uint8_t *out, size_t size)
{
    size_t room = (uintptr_t)encoder->sink->end - (uintptr_t)out;
    if (likely(room >= size_add(size, ENCODER_SLACK)))
        return out;
    return tai_encoder_grow(encoder, out, size);
}

COLD uint8_t *tai_encoder_too_large(struct encoder *encoder);
COLD uint8_t *tai_encoder_refuse(struct encoder *encoder, int code, const char *format, ...)
    PRINTF(3, 4);

/* Checks a finished message against the limit. */
static inline uint8_t *encoder_check_size(struct encoder *encoder, uint8_t *out)
{
    if (unlikely((size_t)(out - encoder->sink->start) > encoder->max_bytes))
        return tai_encoder_too_large(encoder);
    return out;
}

/* Gives `out` if the text is UTF-8. */
uint8_t *tai_encoder_check_text(struct encoder *encoder, uint8_t *out, const char *text,
                                size_t size);

/* The enum value's entry; NULL, with the error set, if the type has none of that number. */
const ta_field *tai_encoder_choice(struct encoder *encoder, const ta_type *type, const void *value);

/* There is room for one more byte after what these write. */
typedef uint8_t *encode_fn(struct encoder *encoder, uint8_t *out, const ta_type *type,
                           const void *value);
encode_fn tai_msgpack_encode;
encode_fn tai_json_encode;

/* A sink that is a growing buffer. It begins a new message with buffer_sink_begin. */
struct buffer_sink {
    struct sink sink;
    struct buffer buffer;
};

uint8_t *tai_buffer_sink_begin(struct buffer_sink *sink, struct encoder *encoder);

#endif
