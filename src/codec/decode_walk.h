/*
 * The decoding walk. Each format includes it once, after defining these:
 *
 *     get_token     a scalar, or a container's count; strings may point into the input
 *     get_quickly   a typed scalar, if it is in a usual form; NULL leaves it to the general path
 *     store_token   tai_decoder_store, with the format's own spellings
 *     before_item, before_key, before_value, after_list, after_dict    punctuation
 *     at_end        checks that nothing follows the value
 *
 * A function that reads a container only opens it: it becomes the top of the walk.
 */

/* Room for a container's items. An empty one still gets an address of its own. */
static ALWAYS_INLINE void *claim(struct decoder *decoder, size_t children, size_t count,
                                 size_t item_size)
{
    if (unlikely(children > decoder->items_left)) {
        tai_decoder_refuse(decoder, TA_EFORMAT,
                           "a list or map claims %zu items, more than its message can hold", count);
        return NULL;
    }
    decoder->items_left -= children;
    return decoder_alloc(decoder, size_max(size_multiply(count, item_size), 1));
}

static ALWAYS_INLINE bool keep_string(struct decoder *decoder, ta_value *value)
{
    size_t size = value->count;
    char *copy = decoder_alloc(decoder, size + 1);
    if (unlikely(!copy))
        return false;
    bool plain = text_copy_is_plain(copy, value->as.string, size);
    copy[size] = '\0';
    value->as.string = copy;
    return likely(plain) || tai_decoder_check_text(decoder, copy, size, false);
}

static bool keep_bytes(struct decoder *decoder, ta_value *value)
{
    void *copy = decoder_alloc(decoder, (size_t)value->count + 1);
    if (copy)
        value->as.bytes = memcpy(copy, value->as.bytes, value->count);
    return copy != NULL;
}

static bool open_record(struct decoder *decoder, const ta_type *type, ta_value *value)
{
    const struct shape *shape = value->as.bytes;
    ta_pair *pairs = claim(decoder, shape->count, shape->count, sizeof *pairs);
    if (!pairs)
        return false;
    for (size_t i = 0; i < shape->count; i++) {
        pairs[i].key = shape->names->as.items[i];
        if (!keep_string(decoder, &pairs[i].key))
            return false;
    }
    *value = ta_dict(pairs, shape->count);
    return walk_push(&decoder->walk, FORM_RECORD, type, pairs, shape->count);
}

/* Turns the token in `value` into a value. */
static ALWAYS_INLINE bool settle_dynamic(struct decoder *decoder, const ta_type *type,
                                         ta_value *value)
{
    if (value->kind < TA_STRING)
        return true;
    if (value->kind == TA_STRING)
        return keep_string(decoder, value);
    if (value->kind < TA_LIST)
        return keep_bytes(decoder, value);
    if (value->kind == TOKEN_SHAPED)
        return open_record(decoder, type, value);

    bool is_list = value->kind == TA_LIST;
    size_t children = is_list ? value->count : size_multiply(value->count, 2);
    value->as.items =
        claim(decoder, children, value->count, is_list ? sizeof *value : sizeof(ta_pair));
    return likely(value->as.items) && walk_push(&decoder->walk, is_list ? FORM_ITEMS : FORM_PAIRS,
                                                type, value->as.items, children);
}

/* A value that nobody wants is still read, so that a malformed one is found. */
static bool settle_unwanted(struct decoder *decoder, ta_value token)
{
    return settle_dynamic(decoder, ta_typeof(ta_value), &token);
}

static bool open_named(struct decoder *decoder, const ta_type *type, void *value, size_t count,
                       const struct shape *shape)
{
    struct level *level = walk_push(&decoder->walk, FORM_NAMED, type, value, count);
    if (!level)
        return false;
    level->field = NULL;
    level->seen = 0;
    level->shape = shape;
    return true;
}

static bool open_too_few_or_many(struct decoder *decoder, const ta_type *type, void *value,
                                 size_t count)
{
    if (count > type->count)
        return tai_decoder_refuse(decoder, TA_ETYPE, "expected %u argument%s, got %zu", type->count,
                                  type->count == 1 ? "" : "s", count);
    return tai_decoder_complete(decoder, type, value, ((uint64_t)1 << count) - 1) &&
           walk_push(&decoder->walk, FORM_FIELDS, type, value, count);
}

static ALWAYS_INLINE bool open_struct(struct decoder *decoder, const ta_type *type,
                                      const ta_value *token, void *value)
{
    bool is_call = type->flags & TA_FLAG_ARGUMENTS;
    if (token->kind == TA_LIST && is_call) {
        if (unlikely(token->count != type->count))
            return open_too_few_or_many(decoder, type, value, token->count);
        return walk_push(&decoder->walk, FORM_FIELDS, type, value, type->count);
    }
    if (token->kind == TOKEN_SHAPED) {
        struct shape *shape = (struct shape *)token->as.bytes;
        if (shape_matches(shape, type))
            return walk_push(&decoder->walk, FORM_FIELDS, type, value, type->count);
        return open_named(decoder, type, value, shape->count, shape);
    }
    if (token->kind == TA_DICT)
        return open_named(decoder, type, value, token->count, NULL);
    if (token->kind == TA_NIL && is_call)
        return tai_decoder_complete(decoder, type, value, 0);
    return tai_decoder_mismatch(decoder, type, token);
}

/* A map may also come as a list of its entries. */
static bool open_sequence(struct decoder *decoder, const ta_type *type, const ta_value *token,
                          void *value)
{
    bool in_pairs = token->kind == TA_DICT && type->kind == TA_KIND_MAP;
    if (!in_pairs && token->kind != TA_LIST)
        return tai_decoder_mismatch(decoder, type, token);

    size_t children = size_multiply(token->count, in_pairs ? 2 : 1);
    struct sequence sequence = {claim(decoder, children, token->count, type->item->size),
                                token->count};
    memcpy(value, &sequence, sizeof sequence);
    return sequence.items && walk_push(&decoder->walk, in_pairs ? FORM_MAP : FORM_LIST, type,
                                       sequence.items, children);
}

static NOINLINE bool settle_typed(struct decoder *decoder, const ta_type *type,
                                  const ta_value *token, void *value)
{
    for (; type->kind == TA_KIND_OPTIONAL; type = type->item) {
        if (token->kind == TA_NIL) {
            memset(value, 0, type->size);
            return true;
        }
        *optional_flag(type, value) = true;
    }
    switch (type->kind) {
    case TA_KIND_STRUCT:
        return open_struct(decoder, type, token, value);
    case TA_KIND_LIST:
    case TA_KIND_MAP:
        return open_sequence(decoder, type, token, value);
    case TA_KIND_ANY:
        *(ta_value *)value = *token;
        return settle_dynamic(decoder, type, value);
    case TA_KIND_VOID:
        return settle_unwanted(decoder, *token);
    default:
        return store_token(decoder, type, token, value);
    }
}

static ALWAYS_INLINE const uint8_t *get_generally(struct decoder *decoder, const uint8_t *in,
                                                  const ta_type *type, void *value)
{
    ta_value token = {0};
    in = get_token(decoder, in, &token);
    if (unlikely(!in))
        return NULL;
    if (type->kind == TA_KIND_STRUCT)
        return open_struct(decoder, type, &token, value) ? in : NULL;
    return settle_typed(decoder, type, &token, value) ? in : NULL;
}

static NOINLINE const uint8_t *get_slowly(struct decoder *decoder, const uint8_t *in,
                                          const ta_type *type, void *value)
{
    return get_generally(decoder, in, type, value);
}

static ALWAYS_INLINE const uint8_t *get_typed(struct decoder *decoder, const uint8_t *in,
                                              const ta_type *type, void *value)
{
    const uint8_t *next = get_quickly(decoder, in, type, value);
    return likely(next) ? next : get_slowly(decoder, in, type, value);
}

/* As put_children: reads until the level ends or a child opens one. `form` is a constant. */
static ALWAYS_INLINE const uint8_t *get_children(struct decoder *decoder, const uint8_t *in,
                                                 enum form form)
{
    struct walk *walk = &decoder->walk;
    const size_t depth = walk->depth;
    struct level *top = walk_top(walk);
    struct level level = {form, top->type, top->base, top->index, top->count, NULL, 0, NULL};
    const bool has_keys = form == FORM_MAP || form == FORM_PAIRS;

    while (level.index < level.count) {
        if (!has_keys)
            in = before_item(decoder, in, level.index);
        else if (level.index % 2 == 0)
            in = before_key(decoder, in, level.index);
        else
            in = before_value(decoder, in);
        if (unlikely(!in))
            return NULL;

        const ta_type *type;
        void *value = level_next(&level, &type);
        top->index = level.index;
        if (form == FORM_ITEMS || form == FORM_PAIRS || form == FORM_RECORD) {
            in = get_token(decoder, in, value);
            if (likely(in) && unlikely(!settle_dynamic(decoder, type, value)))
                return NULL;
        } else {
            in = get_typed(decoder, in, type, value);
        }
        if (unlikely(!in) || walk->depth != depth)
            return in;
    }
    walk->depth--;
    return has_keys ? after_dict(decoder, in) : after_list(decoder, in);
}

/* Fields mostly come in the order declared, so the one after the last is tried first. */
static ALWAYS_INLINE const ta_field *field_for(const struct level *level, const ta_value *key)
{
    const ta_type *type = level->type;
    if (unlikely(key->kind != TA_STRING && key->kind != TA_BYTES))
        return NULL;
    const ta_field *guess = level->field ? level->field + 1 : type->fields;
    if (likely(guess < type->fields + type->count && guess->name_size == key->count &&
               bytes_equal(guess->name, key->as.bytes, key->count)))
        return guess;
    return tai_type_field(type, key->as.bytes, key->count);
}

static const uint8_t *get_unknown(struct decoder *decoder, const uint8_t *in, const ta_value *key)
{
    struct walk *walk = &decoder->walk;
    const ta_type *type = walk_top(walk)->type;
    bool is_call = type->flags & TA_FLAG_ARGUMENTS;
    if (key->kind != TA_STRING && key->kind != TA_BYTES) {
        walk->depth--;
        tai_decoder_mismatch(decoder, ta_typeof(ta_str), key);
        tai_error_prefix(walk->error, "a key of %s", type->name);
        return NULL;
    }
    if (is_call || (type->flags & TA_FLAG_STRICT)) {
        walk->depth--;
        return tai_decoder_refuse(decoder, TA_ETYPE, "%s has no %s %s", type->name,
                                  is_call ? "parameter" : "field",
                                  tai_quote(key->as.bytes, key->count).text);
    }
    if (key->kind == TA_STRING && !settle_unwanted(decoder, *key))
        return NULL;
    return get_slowly(decoder, in, ta_typeof(void), NULL);
}

static ALWAYS_INLINE const uint8_t *get_key(struct decoder *decoder, const uint8_t *in,
                                            const struct level *level, ta_value *key)
{
    if (level->shape) {
        *key = ((const struct shape *)level->shape)->names->as.items[level->index];
        return in;
    }
    in = before_key(decoder, in, level->index);
    if (likely(in))
        in = get_token(decoder, in, key);
    return likely(in) ? before_value(decoder, in) : NULL;
}

static const uint8_t *get_named(struct decoder *decoder, const uint8_t *in)
{
    struct walk *walk = &decoder->walk;
    const size_t depth = walk->depth;
    struct level *level = walk_top(walk);
    const ta_type *type = level->type;

    while (level->index < level->count) {
        ta_value key = {0};
        in = get_key(decoder, in, level, &key);
        if (unlikely(!in)) {
            walk->depth--;
            return NULL;
        }
        const ta_field *field = field_for(level, &key);
        level->field = field;
        level->index++;
        if (likely(field)) {
            level->seen |= (uint64_t)1 << (field - type->fields);
            in = get_typed(decoder, in, field->type, level->base + field->offset);
        } else {
            in = get_unknown(decoder, in, &key);
        }
        if (unlikely(!in) || walk->depth != depth)
            return in;
    }
    walk->depth--;
    in = after_dict(decoder, in);
    bool whole = type->count == 0 || level->seen == UINT64_MAX >> (64 - type->count);
    return !in || whole || tai_decoder_complete(decoder, type, level->base, level->seen) ? in
                                                                                         : NULL;
}

static NOINLINE const uint8_t *get_other_level(struct decoder *decoder, const uint8_t *in)
{
    switch (walk_top(&decoder->walk)->form) {
    case FORM_NAMED:
        return get_named(decoder, in);
    case FORM_LIST:
        return get_children(decoder, in, FORM_LIST);
    case FORM_MAP:
        return get_children(decoder, in, FORM_MAP);
    case FORM_ITEMS:
        return get_children(decoder, in, FORM_ITEMS);
    case FORM_PAIRS:
        return get_children(decoder, in, FORM_PAIRS);
    default:
        return get_children(decoder, in, FORM_RECORD);
    }
}

static ALWAYS_INLINE int decode(struct decoder *decoder, const uint8_t *in, size_t size,
                                const ta_type *type, void *value)
{
    struct walk *walk = &decoder->walk;
    decoder->start = in;
    decoder->end = in + size;
    decoder->bytes_left = decoder->max_decoded;
    decoder->items_left = size;

    in = type->kind == TA_KIND_STRUCT ? get_generally(decoder, in, type, value)
                                      : get_typed(decoder, in, type, value);
    while (walk->depth > 0 && likely(in)) {
        if (walk_top(walk)->form == FORM_FIELDS)
            in = get_children(decoder, in, FORM_FIELDS);
        else
            in = get_other_level(decoder, in);
    }
    if (likely(in))
        in = at_end(decoder, in);
    else
        tai_walk_locate(walk);
    walk_finish(walk);
    return likely(in) ? TA_OK : walk->error->view.code;
}
