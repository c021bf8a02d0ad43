/*
 * Growing the encoder's output, and rejecting values that could not be read back.
 */
#include "codec/common/encoder_state.h"

#include "base/text.h"
#include "value/compare.h"
#include "value/sharing.h"
#include "value/type.h"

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

bool tai_encoder_check_expansion(struct encoder *encoder)
{
    tracker_begin(&encoder->tracker, TRACK_NOTHING);
    size_t limit = encoder->max_bytes == SIZE_MAX ? MAX_GROWTH : encoder->max_bytes;
    if (tai_sharing_check_expansion(encoder->type, encoder->value, limit, "max_message_bytes",
                                    encoder->walk.error) == TA_OK)
        return true;
    encoder->walk.depth = 0; /* the error already has its path */
    return false;
}

uint8_t *tai_encoder_handle_visit(struct encoder *encoder, uint8_t *out, enum visit_result result)
{
    if (result == VISIT_NO_MEMORY)
        return tai_encoder_refuse(encoder, TA_ENOMEM, "out of memory");
    if (result != VISIT_SUSPECT)
        return out;
    if (encoder->expands)
        return tai_encoder_check_expansion(encoder) ? out : NULL;
    encoder->interrupted = true;
    return NULL;
}

uint8_t *tai_encoder_grow(struct encoder *encoder, uint8_t *out, size_t size)
{
    struct sink *sink = encoder->sink;
    size_t used = (uintptr_t)out - (uintptr_t)sink->start;
    if (size_add(used, size) > encoder->max_bytes)
        return tai_encoder_too_large(encoder);
    if (encoder->tracker.tracking == TRACK_SAMPLE && size_add(used, size) > SUSPECT_BYTES &&
        !tai_encoder_check_expansion(encoder))
        return NULL;
    out = sink->grow(sink, out, size_add(size, ENCODER_SLACK));
    if (!out)
        tai_error_no_memory(encoder->walk.error);
    return out;
}

uint8_t *tai_encoder_grow_for_plan(struct encoder *encoder, uint8_t *out, size_t size)
{
    struct sink *sink = encoder->sink;
    size_t needed = size_add((size_t)(out - sink->start), size);
    bool may_grow = size < UINT32_MAX && needed <= encoder->max_bytes &&
                    (!encoder->expands || needed <= SUSPECT_BYTES);
    out = may_grow ? sink->grow(sink, out, size + ENCODER_SLACK) : NULL;
    encoder->limit = encoder_limit(encoder);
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
    int64_t number = enum_load(type, value);
    for (size_t i = 0; i < type->count; i++)
        if (type->fields[i].offset == number)
            return &type->fields[i];
    tai_encoder_refuse(encoder, TA_ETYPE, "%" PRId64 " is not a value of the enum %s", number,
                       type->name);
    return NULL;
}

bool tai_encoder_check_unique(struct encoder *encoder, const ta_type *type, struct sequence all,
                              normalize_fn *normalize)
{
    struct identities *shared = &encoder->tracker.identities;
    if (all.count < 2 || encoder->for_display)
        return true;
    if (normalize && type_key(type)->kind > TA_KIND_ENUM)
        return tai_compare_check_normalized(type, all, shared, normalize, encoder->walk.error);
    return tai_compare_check_unique(type, all, shared, encoder->walk.error);
}

bool tai_encoder_check_class(struct encoder *encoder, const ta_type *type)
{
    return encoder->for_display || !tai_type_field(type, CLASS_KEY, strlen(CLASS_KEY)) ||
           tai_encoder_refuse(encoder, TA_ETYPE,
                              "%s has a field named \"" CLASS_KEY "\", which a variant or a "
                              "ta_object needs for the type's name; rename the field",
                              type->name);
}

bool tai_encoder_check_alternative(struct encoder *encoder, const ta_type *variant,
                                   const ta_field *held)
{
    if (!tai_type_check_class(type_behind(held->type), encoder->walk.error))
        return false;
    return encoder->for_display || !tai_type_is_shadowed(variant, held) ||
           tai_encoder_refuse(encoder, TA_ETYPE,
                              "the alternative %s of %s would be read as an earlier one, whose "
                              "struct is named %s too; give each its own struct",
                              held->name, variant->name, type_behind(held->type)->name);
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
