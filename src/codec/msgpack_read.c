/*
 * The decoding walk over MessagePack.
 *
 * Leaves, and lists and structs that hold only leaves, are read in runs that need no level. A run
 * stops at whatever is not usual, and leaves that to settle.c, which alone reports errors.
 */
#include "codec/msgpack_token.h"
#include "codec/settle.h"

/* Runs. Each begins before `safe`, and what it reads may turn out to end past the input. */

static ALWAYS_INLINE const uint8_t *get_text(struct decoder *decoder, const uint8_t *in,
                                             void *value)
{
    size_t size = (size_t)*in - MP_FIXSTR;
    struct arena *arena = decoder->arena;
    char *text = arena->cursor;
    if (likely(size < 32)) {
        if (unlikely(arena->room < 32 || !text_copy_short_is_plain(text, ++in, size)))
            return NULL;
    } else {
        size = in[1];
        if (*in != MP_STR8 || (ptrdiff_t)size + 2 > decoder->end - in || arena->room <= size ||
            !text_copy_is_plain(text, in += 2, size))
            return NULL;
        text[size] = '\0';
    }
    if (unlikely(size >= decoder->bytes_left))
        return NULL;
    decoder->bytes_left -= size + 1;
    store_pointer(value, arena_take(arena, size + 1));
    return in + size;
}

static ALWAYS_INLINE const uint8_t *get_leaf(struct decoder *decoder, const uint8_t *in,
                                             unsigned kind, void *value)
{
    return kind == TA_KIND_STRING ? get_text(decoder, in, value)
                                  : msgpack_get_scalar(in, kind, value);
}

static ALWAYS_INLINE const uint8_t *get_name(const uint8_t *in, const ta_field *field)
{
    size_t size = field->name_size;
    uint32_t differs = ~lanes_bits(lanes_load(in + 1) == lanes_load(field->name));
    return likely(*in == MP_FIXSTR + size && (size_t)__builtin_ctz(differs) >= size) ? in + 1 + size
                                                                                     : NULL;
}

/* Reads fields for as long as they are leaves that come in order; `*next` is the first that is not.
 */
static ALWAYS_INLINE const uint8_t *get_leaf_fields(struct decoder *decoder, const uint8_t *in,
                                                    const ta_field **next, const ta_field *last,
                                                    char *base, bool with_names)
{
    const uint8_t *const safe = decoder->safe;
    const uint8_t *const end = decoder->end;
    const ta_field *field = *next;
    for (; field < last && likely(in < safe); field++) {
        const uint8_t *after = with_names ? get_name(in, field) : in;
        if (unlikely(!after))
            break;
        after = get_leaf(decoder, after, field->type->kind, base + field->offset);
        if (!after || unlikely(after > end))
            break;
        in = after;
    }
    *next = field;
    return in;
}

static ALWAYS_INLINE const uint8_t *get_leaves_of(struct decoder *decoder, const uint8_t *in,
                                                  char **next, const char *last, unsigned kind,
                                                  size_t size)
{
    const uint8_t *const safe = decoder->safe;
    const uint8_t *const end = decoder->end;
    char *item = *next;
    for (; item < last && likely(in < safe); item += size) {
        const uint8_t *after = get_leaf(decoder, in, kind, item);
        if (unlikely(!after || after > end))
            break;
        in = after;
    }
    *next = item;
    return in;
}

/* The same for a list's items. The commonest kinds get loops of their own. */
static NOINLINE const uint8_t *get_leaf_items(struct decoder *decoder, const uint8_t *in,
                                              const ta_type *type, char **next, const char *last)
{
    if (type->kind == TA_KIND_DOUBLE)
        return get_leaves_of(decoder, in, next, last, TA_KIND_DOUBLE, sizeof(double));
    if (type->kind == TA_KIND_INT32)
        return get_leaves_of(decoder, in, next, last, TA_KIND_INT32, sizeof(int32_t));
    if (type->kind == TA_KIND_INT64)
        return get_leaves_of(decoder, in, next, last, TA_KIND_INT64, sizeof(int64_t));
    if (type->kind == TA_KIND_STRING)
        return get_leaves_of(decoder, in, next, last, TA_KIND_STRING, sizeof(ta_str));
    return get_leaves_of(decoder, in, next, last, type->kind, type->size);
}

static ALWAYS_INLINE uint64_t first_bits(size_t count)
{
    return count < 64 ? ((uint64_t)1 << count) - 1 : UINT64_MAX;
}

/* These two give NULL, with nothing changed, if they cannot even begin. */

static ALWAYS_INLINE const uint8_t *get_usual_struct(struct decoder *decoder, const uint8_t *in,
                                                     const ta_type *type, char *value)
{
    size_t count = type->count;
    if (unlikely((type->flags & (TA_FLAG_ARGUMENTS | TA_FLAG_PARTIAL)) || decoder->filter->deny))
        return NULL;
    if (likely(count < 16 && *in == MP_FIXMAP + count))
        in += 1;
    else if (*in == MP_MAP16 && load_be16(in + 1) == count && decoder->end - in > 3)
        in += 3;
    else
        return NULL;
    const ta_field *next = type->fields;
    in = get_leaf_fields(decoder, in, &next, next + count, value, true);
    size_t done = (size_t)(next - type->fields);
    if (done == count)
        return in;
    struct level *level = walk_push(&decoder->walk, FORM_NAMED, type, value, count);
    level->index = done;
    level->mark = first_bits(done);
    level->field = done > 0 ? next - 1 : NULL;
    level->source = NULL;
    return in;
}

static ALWAYS_INLINE const uint8_t *get_usual_list(struct decoder *decoder, const uint8_t *in,
                                                   const ta_type *type, void *value)
{
    size_t count = (size_t)*in++ - MP_FIXARRAY;
    size_t size = count * type->item->size;
    if (count > 15 || *in == MP_FIXEXT2 || count > decoder->items_left ||
        size >= size_min(decoder->arena->room, decoder->bytes_left) || decoder->filter->deny)
        return NULL;
    decoder->items_left -= count;
    decoder->bytes_left -= size;
    char *items = arena_take(decoder->arena, size);
    memcpy(value, &(struct sequence){items, count}, sizeof(struct sequence));
    char *next = items;
    if (count > 0 && type->item->kind <= TA_KIND_STRING)
        in = get_leaf_items(decoder, in, type->item, &next, items + size);
    if (next < items + size)
        walk_push(&decoder->walk, FORM_LIST, type, items, count)->index =
            next > items ? (size_t)(next - items) / type->item->size : 0;
    return in;
}

static NOINLINE const uint8_t *get_generally(struct decoder *decoder, const uint8_t *in,
                                             const ta_type *type, void *value)
{
    ta_value token;
    in = decoder->cursor = tai_msgpack_token(decoder, in, &token);
    return likely(in) && tai_settle(decoder, type, &token, value) ? in : NULL;
}

/* Reads a value whole, or opens it as the top of the walk. */
static NOINLINE const uint8_t *get_value(struct decoder *decoder, const uint8_t *in,
                                         const ta_type *type, void *value)
{
    const uint8_t *next = NULL;
    if (likely(in < decoder->safe && decoder->walk.depth < decoder->walk.stop)) {
        if (type->kind == TA_KIND_STRUCT)
            next = get_usual_struct(decoder, in, type, value);
        else if (type->kind == TA_KIND_LIST)
            next = get_usual_list(decoder, in, type, value);
        else if ((next = get_leaf(decoder, in, type->kind, value)) > decoder->end)
            next = NULL;
    }
    return likely(next) ? next : get_generally(decoder, in, type, value);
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
    return in && tai_settle_key(decoder, level, &key) ? in : NULL;
}

/* Reads the leaves that come in order, and then the next key if that is in order too. */
static ALWAYS_INLINE const uint8_t *get_in_order(struct decoder *decoder, const uint8_t *in,
                                                 struct level *level, bool *has_key)
{
    const ta_field *fields = level->type->fields;
    const ta_field *first = level->field ? level->field + 1 : fields;
    size_t skipped = (size_t)(first - fields);
    const ta_field *last =
        first + size_min(level->type->count - skipped, level->count - level->index);
    const ta_field *next = first;
    if (first < last && first->type->kind <= TA_KIND_STRING)
        in = get_leaf_fields(decoder, in, &next, last, level->base, true);
    const uint8_t *after = next < last && in < decoder->safe ? get_name(in, next) : NULL;
    *has_key = after && after < decoder->end;
    next += *has_key;
    if (next > first) {
        level->index += (size_t)(next - first);
        level->mark |= first_bits((size_t)(next - first)) << skipped;
        level->field = next - 1;
    }
    return *has_key ? after : in;
}

static ALWAYS_INLINE const uint8_t *get_named(struct decoder *decoder, const uint8_t *in)
{
    struct walk *walk = &decoder->walk;
    const size_t depth = walk->depth;
    struct level *level = walk_top(walk);
    while (level->index < level->count) {
        bool has_key = false;
        if (likely(!level->source))
            in = get_in_order(decoder, in, level, &has_key);
        if (!has_key && level->index == level->count)
            break;
        if (unlikely(!has_key) && !(in = get_key(decoder, in, level)))
            return NULL;
        const ta_field *field = level->field;
        in = likely(field) ? get_value(decoder, in, field->type, level->base + field->offset)
                           : get_generally(decoder, in, ta_typeof(void), NULL);
        if (unlikely(!in) || walk->depth != depth)
            return in;
    }
    if (unlikely(level->mark != first_bits(level->type->count)))
        return tai_settle_level(decoder) ? in : NULL;
    walk->depth--;
    return in;
}

static ALWAYS_INLINE const uint8_t *get_items(struct decoder *decoder, const uint8_t *in)
{
    struct walk *walk = &decoder->walk;
    const size_t depth = walk->depth;
    struct level *level = walk_top(walk);
    const ta_type *type = level->type->item;
    while (level->index < level->count) {
        char *item = level->base + level->index * type->size;
        if (type->kind <= TA_KIND_STRING) {
            in = get_leaf_items(decoder, in, type, &item, level->base + level->count * type->size);
            level->index = (size_t)(item - level->base) / type->size;
            if (level->index == level->count)
                break;
        }
        level->index++;
        in = get_value(decoder, in, type, item);
        if (unlikely(!in) || walk->depth != depth)
            return in;
    }
    walk->depth--;
    return in;
}

static NOINLINE const uint8_t *get_other_level(struct decoder *decoder, const uint8_t *in)
{
    struct walk *walk = &decoder->walk;
    const size_t depth = walk->depth;
    struct level *level = walk_top(walk);
    if ((level->form == FORM_ITEMS || level->form == FORM_PAIRS) && !decoder->in_envelope)
        return tai_msgpack_dynamic_levels(decoder, in);

    bool is_typed = level->form == FORM_FIELDS || level->form == FORM_MAP;
    while (level->index < level->count) {
        const ta_type *type;
        void *value = level_next(level, &type);
        in = is_typed ? get_value(decoder, in, type, value)
                      : tai_msgpack_dynamic(decoder, in, value);
        if (unlikely(!in) || walk->depth != depth)
            return in;
    }
    return tai_settle_level(decoder) ? in : NULL;
}

static bool finish(struct decoder *decoder, const uint8_t *in)
{
    struct walk *walk = &decoder->walk;
    while (walk->depth > 0 && likely(in)) {
        enum form form = walk_top(walk)->form;
        if (form == FORM_NAMED)
            in = get_named(decoder, in);
        else if (form == FORM_LIST)
            in = get_items(decoder, in);
        else
            in = get_other_level(decoder, in);
    }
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
