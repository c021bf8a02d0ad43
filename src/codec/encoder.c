#include "codec/encoder.h"

#include "base/text.h"

#include <inttypes.h>

uint8_t *tai_encoder_refuse(struct encoder *encoder, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tai_error_vset(encoder->walk.error, code, format, arguments);
    va_end(arguments);
    return NULL;
}

uint8_t *tai_encoder_too_large(struct encoder *encoder)
{
    return tai_encoder_refuse(
        encoder, TA_ELIMIT,
        "message is over %s (limit max_message_bytes); send it in parts or raise the limit",
        tai_size_phrase(encoder->max_bytes).text);
}

uint8_t *tai_encoder_grow(struct encoder *encoder, uint8_t *out, size_t size)
{
    struct sink *sink = encoder->sink;
    size_t used = (uintptr_t)out - (uintptr_t)sink->start;
    if (size_add(used, size) > encoder->max_bytes)
        return tai_encoder_too_large(encoder);
    out = sink->grow(sink, out, size_add(size, ENCODER_SLACK));
    if (!out)
        tai_error_no_memory(encoder->walk.error);
    return out;
}

uint8_t *tai_encoder_check_text(struct encoder *encoder, uint8_t *out, const char *text,
                                size_t size)
{
    size_t valid = tai_utf8_valid_prefix(text, size);
    if (valid == size)
        return out;
    return tai_encoder_refuse(encoder, TA_EFORMAT,
                              "the string %s is not UTF-8 at its byte %zu; send it as bytes",
                              tai_quote(text, size).text, valid);
}

const ta_field *tai_encoder_choice(struct encoder *encoder, const ta_type *type, const void *value)
{
    int32_t number = (int32_t)load_le32(value);
    for (size_t i = 0; i < type->count; i++)
        if (type->fields[i].offset == number)
            return &type->fields[i];
    tai_encoder_refuse(encoder, TA_ETYPE, "%" PRId32 " is not a value of the enum %s", number,
                       type->name);
    return NULL;
}

static uint8_t *grow_buffer(struct sink *sink, uint8_t *cursor, size_t more)
{
    struct buffer *buffer = &container_of(sink, struct buffer_sink, sink)->buffer;
    buffer->size = (uintptr_t)cursor - (uintptr_t)sink->start;
    if (!tai_buffer_reserve(buffer, more))
        return NULL;
    sink->start = buffer->bytes;
    sink->end = buffer->bytes + buffer->capacity;
    return buffer->bytes + buffer->size;
}

uint8_t *tai_buffer_sink_begin(struct buffer_sink *sink, struct encoder *encoder)
{
    sink->sink.grow = grow_buffer;
    encoder->sink = &sink->sink;
    return encoder_room(encoder, sink->sink.start, 0);
}
