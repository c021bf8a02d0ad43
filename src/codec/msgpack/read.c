/*
 * The general reader for MessagePack. Each value is first offered to its plan. Where the plan
 * stops, the input goes token by token through common/coerce.h, which reports the errors.
 */
#include "codec/common/coerce.h"
#include "codec/msgpack/token.h"

static bool peek_class(const struct decoder *decoder, const ta_value *token, ta_value *name)
{
    ta_value key;
    const uint8_t *in = decoder->cursor;
    const struct shape *shape = token->kind == TOKEN_SHAPED ? token->as.bytes : NULL;
    if ((shape ? shape->count : token->count) == 0)
        return false;
    if (shape)
        key = shape->names->as.items[0];
    else
        in = tai_msgpack_get(in, decoder->end, &key);
    return in && token_is_class_key(&key) && tai_msgpack_get(in, decoder->end, name);
}

/* Only a tree can find a "@type" that is not the first key. */
static bool find_class(struct decoder *decoder, const ta_value *token, ta_value *name)
{
    if (peek_class(decoder, token, name))
        return true;
    decoder->needs_tree = true;
    return false;
}

static NOINLINE const uint8_t *get_generally(struct decoder *decoder, const uint8_t *in,
                                             const ta_type *type, void *value)
{
    static const struct token_source source = {.find_class = find_class};
    decoder->source = &source;
    ta_value token;
    in = decoder->cursor = tai_msgpack_token(decoder, in, &token);
    return likely(in) && tai_coerce(decoder, type, &token, value) ? in : NULL;
}

/* Reads a whole value, or leaves its open containers on the walk. */
static ALWAYS_INLINE const uint8_t *get_value(struct decoder *decoder, const uint8_t *in,
                                              const ta_type *type, void *value)
{
    const struct op *plan = plans_find(&decoder->plans, &tai_msgpack_reader, type);
    if (plan && likely(in <= decoder->safe)) {
        const uint8_t *next = op_read(plan, in, value, decoder, plan_depth(&decoder->walk));
        if (likely(next))
            return next;
        if (plan_hand_over(&decoder->walk))
            return decoder->cursor;
    }
    return get_generally(decoder, in, type, value);
}

/* These read the top level's children until it ends, or one of them opens a level of its own. */

static NOINLINE const uint8_t *get_key(struct decoder *decoder, const uint8_t *in,
                                       struct level *level)
{
    ta_value key;
    if (level->source)
        key = ((const struct shape *)level->source)->names->as.items[level->index];
    else if (!(in = tai_msgpack_token(decoder, in, &key)))
        decoder->walk.depth--;
    return in && tai_coerce_key(decoder, level, &key) ? in : NULL;
}

/* Matches the field's name at `in`, which is before `safe`. The result may be past `end`. */
static ALWAYS_INLINE const uint8_t *get_name(const uint8_t *in, const ta_field *field)
{
    size_t size = field->name_size;
    if (unlikely(*in != MP_FIXSTR + size))
        return NULL;
    if (likely(size - 1 < 8))
        return (load_le64(in + 1) ^ load_le64(field->name)) << (64 - 8 * size) ? NULL
                                                                               : in + 1 + size;
    return size < 31 && bytes_equal(in + 1, field->name, size) ? in + 1 + size : NULL;
}

/* Consumes the next key if it names the next declared field. */
static ALWAYS_INLINE const uint8_t *get_key_in_order(struct decoder *decoder, const uint8_t *in,
                                                     struct level *level)
{
    const ta_field *fields = level->type->fields;
    const ta_field *next = level->field ? level->field + 1 : fields;
    if (level->source || next == fields + level->type->count || in >= decoder->safe ||
        !(in = get_name(in, next)) || in > decoder->end)
        return NULL;
    level->index++;
    level->mark |= (uint64_t)1 << (next - fields);
    level->field = next;
    return in;
}

static ALWAYS_INLINE const uint8_t *get_named(struct decoder *decoder, const uint8_t *in)
{
    struct walk *walk = &decoder->walk;
    const size_t depth = walk->depth;
    struct level *level = walk_top(walk);
    while (level->index < level->count) {
        const uint8_t *after = get_key_in_order(decoder, in, level);
        if (!after && !(after = get_key(decoder, in, level)))
            return NULL;
        const ta_field *field = level->field;
        in = likely(field) ? get_value(decoder, after, field->type, level->base + field->offset)
                           : get_generally(decoder, after, ta_typeof(void), NULL);
        if (unlikely(!in) || walk->depth != depth)
            return in;
    }
    return tai_coerce_level(decoder) ? in : NULL;
}

static NOINLINE const uint8_t *get_other_level(struct decoder *decoder, const uint8_t *in)
{
    struct walk *walk = &decoder->walk;
    const size_t depth = walk->depth;
    struct level *level = walk_top(walk);
    if ((level->form == FORM_ITEMS || level->form == FORM_PAIRS) && !decoder->in_envelope)
        return tai_msgpack_dynamic_levels(decoder, in);

    bool is_typed =
        level->form == FORM_FIELDS || level->form == FORM_LIST || level->form == FORM_MAP;
    while (level->index < level->count) {
        const ta_type *type;
        void *value = level_next(level, &type);
        in = is_typed ? get_value(decoder, in, type, value)
                      : tai_msgpack_dynamic(decoder, in, value);
        if (unlikely(!in) || walk->depth != depth)
            return in;
    }
    return tai_coerce_level(decoder) ? in : NULL;
}

static bool finish(struct decoder *decoder, const uint8_t *in)
{
    struct walk *walk = &decoder->walk;
    while (walk->depth > 0 && likely(in))
        in = walk_top(walk)->form == FORM_NAMED ? get_named(decoder, in)
                                                : get_other_level(decoder, in);
    if (unlikely(!in) && !decoder->needs_tree)
        tai_walk_locate(walk);
    if (unlikely(in && in != decoder->end))
        in = tai_msgpack_malformed(decoder, in, "more bytes follow the value");
    walk_finish(walk);
    return in != NULL;
}

bool tai_msgpack_read(struct decoder *decoder, const ta_type *type, void *value)
{
    return finish(decoder, get_value(decoder, decoder->start, type, value));
}

bool tai_msgpack_read_rest(struct decoder *decoder, const uint8_t *in, const ta_type *type,
                           void *value)
{
    if (!in)
        in = plan_hand_over(&decoder->walk) ? decoder->cursor
                                            : get_generally(decoder, decoder->start, type, value);
    return finish(decoder, in);
}

bool tai_msgpack_read_tree(struct decoder *decoder, ta_value *top)
{
    const uint8_t *in = decoder->start;
    decoder->needs_tree = false;
    if (marks_have_envelope(in, (size_t)(decoder->end - in))) {
        if (memcmp(in, MARKS_ENVELOPE, ENVELOPE_BYTES) != 0)
            return tai_decoder_refuse(decoder, TA_EFORMAT,
                                      "this graph is in version %u of the format, and this release "
                                      "of tellask reads version 1",
                                      in[ENVELOPE_BYTES - 1]);
        decoder->in_envelope = true;
        in += ENVELOPE_BYTES;
    }
    bool whole = finish(decoder, tai_msgpack_dynamic(decoder, in, top));
    decoder->in_envelope = false;
    return whole;
}
