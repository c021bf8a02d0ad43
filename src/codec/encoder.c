#include "codec/encoder.h"

#include "base/text.h"
#include "codec/json/respell.h"
#include "codec/msgpack/marks.h"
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

static bool check_expansion(struct encoder *encoder)
{
    tracker_begin(&encoder->tracker, TRACK_NOTHING);
    size_t limit = encoder->max_bytes == SIZE_MAX ? MOST_GROWTH : encoder->max_bytes;
    if (tai_sharing_check_expansion(encoder->type, encoder->value, limit, "max_message_bytes",
                                    encoder->walk.error) == TA_OK)
        return true;
    encoder->walk.depth = 0; /* the error has its place already */
    return false;
}

uint8_t *tai_encoder_heed(struct encoder *encoder, uint8_t *out, enum meeting meeting)
{
    if (meeting == MEETING_NO_MEMORY)
        return tai_encoder_refuse(encoder, TA_ENOMEM, "out of memory");
    if (meeting != MEETING_SUSPECT)
        return out;
    if (encoder->expands)
        return check_expansion(encoder) ? out : NULL;
    encoder->interrupted = true;
    return NULL;
}

static uint8_t *write_once(struct encoder *encoder, uint8_t *out, enum tracking tracking)
{
    tracker_begin(&encoder->tracker, tracking);
    encoder->interrupted = encoder->has_odd_key = false;
    encode_fn *write = encoder->format == TA_JSON ? tai_json_write : tai_msgpack_write;
    out = write(encoder, out, encoder->type, encoder->value);
    if (unlikely(!out) && !encoder->interrupted)
        tai_walk_locate(&encoder->walk);
    walk_finish(&encoder->walk);
    return out;
}

static NOINLINE uint8_t *write_after_census(struct encoder *encoder, uint8_t *out)
{
    bool shares;
    if (tai_sharing_analyze(encoder->type, encoder->value, &encoder->tracker.identities, &shares,
                            &encoder->scratch, encoder->walk.error) != TA_OK)
        return NULL;
    encoder->definitions = 0;
    out = write_once(encoder, out, shares ? TRACK_GRAPH : TRACK_NOTHING);
    tai_trail_free(&encoder->trail);
    return out;
}

/* A user's data that looks like an envelope goes into a real one, where its marks are padded. */
static NOINLINE uint8_t *write_enveloped(struct encoder *encoder, uint8_t *out)
{
    encoder->must_envelop = true;
    out = write_once(encoder, out, TRACK_NOTHING);
    encoder->must_envelop = false;
    return out;
}

static uint8_t *write_from(struct encoder *encoder, uint8_t *out, const ta_type *type,
                           const void *value)
{
    struct sink *sink = encoder->sink;
    size_t start = encoder->start;
    encoder->type = type;
    encoder->value = value;
    out = write_once(encoder, out, encoder->expands ? TRACK_SAMPLE : TRACK_WATCH);
    if (unlikely(encoder->interrupted))
        out = write_after_census(encoder, sink->start + start);
    if (likely(out) && encoder->tracker.tracking != TRACK_GRAPH &&
        unlikely(marks_have_envelope(sink->start + start, (size_t)(out - sink->start) - start)))
        out = write_enveloped(encoder, sink->start + start);
    if (likely(out))
        out = encoder_check_size(encoder, out);

    /* A cycle is better told as that than as too deep or too large. */
    if (unlikely(!out) && encoder->tracker.tracking == TRACK_SAMPLE &&
        encoder->walk.error->view.code == TA_ELIMIT)
        check_expansion(encoder);
    encoder->tracker.tracking = TRACK_NOTHING;
    if (encoder->tracker.seen.count > 0 || encoder->tracker.identities.count > 0)
        tai_tracker_end(&encoder->tracker);
    if (unlikely(encoder->scratch.current))
        tai_arena_rewind(&encoder->scratch);
    return out;
}

uint8_t *tai_encode_generally(struct encoder *encoder, uint8_t *out, const ta_type *type,
                              const void *value)
{
    encoder->start = (size_t)(out - encoder->sink->start);
    encoder->limit = encoder_limit(encoder);
    if (encoder->format != TA_JSON || !plans_is_recent(&encoder->json_plans, type) ||
        out > encoder->limit)
        return write_from(encoder, out, type, value);
    struct op *plan = plans_recent(&encoder->json_plans, type);
    out = op_write(plan, out, value, encoder, encoder->walk.stop);
    return likely(out) ? encoder_check_size(encoder, out) : tai_encode_rest(encoder, type, value);
}

uint8_t *tai_encode_rest(struct encoder *encoder, const ta_type *type, const void *value)
{
    plan_hand_over(&encoder->walk);
    return write_from(encoder, encoder->cursor, type, value);
}

void tai_encoder_free(struct encoder *encoder)
{
    tai_plans_free(&encoder->plans);
    tai_plans_free(&encoder->json_plans);
    tai_tracker_free(&encoder->tracker);
    tai_arena_free(&encoder->scratch);
}

uint8_t *tai_encoder_grow(struct encoder *encoder, uint8_t *out, size_t size)
{
    struct sink *sink = encoder->sink;
    size_t used = (uintptr_t)out - (uintptr_t)sink->start;
    if (size_add(used, size) > encoder->max_bytes)
        return tai_encoder_too_large(encoder);
    if (encoder->tracker.tracking == TRACK_SAMPLE && size_add(used, size) > SUSPECT_BYTES &&
        !check_expansion(encoder))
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
    int32_t number = (int32_t)load_le32(value);
    for (size_t i = 0; i < type->count; i++)
        if (type->fields[i].offset == number)
            return &type->fields[i];
    tai_encoder_refuse(encoder, TA_ETYPE, "%" PRId32 " is not a value of the enum %s", number,
                       type->name);
    return NULL;
}

bool tai_encoder_check_unique(struct encoder *encoder, const ta_type *type, struct sequence all)
{
    struct identities *census = &encoder->tracker.identities;
    if (all.count < 2 || encoder->for_people)
        return true;
    if (encoder->format == TA_JSON && type_key(type)->kind > TA_KIND_ENUM)
        return tai_compare_check_respelled(type, all, census, tai_json_respell,
                                           encoder->walk.error);
    return tai_compare_check_unique(type, all, census, encoder->walk.error);
}

bool tai_encoder_check_class(struct encoder *encoder, const ta_type *type)
{
    return encoder->for_people || !tai_type_field(type, CLASS_KEY, strlen(CLASS_KEY)) ||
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
    return encoder->for_people || !tai_type_is_shadowed(variant, held) ||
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
