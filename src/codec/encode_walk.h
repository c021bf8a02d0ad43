/*
 * The encoding walk. Each format includes it once, after defining FORMAT_IS_TEXT and these, all of
 * which may count on ENCODER_SLACK bytes of room:
 *
 *     put_nil, put_bool, put_int, put_uint, put_double, put_float, put_time
 *     put_string, put_bytes, put_ext    make more room themselves
 *     put_name                          a declared name as a key
 *     open_list, open_dict, close_list, close_dict
 *     open_shaped                       a struct without keys
 *     end_key, end_value                punctuation
 */

static uint8_t *enter(struct encoder *encoder, uint8_t *out, enum form form, const ta_type *type,
                      const void *base, size_t count)
{
    if (unlikely(count >= UINT32_MAX))
        return tai_encoder_refuse(encoder, TA_ELIMIT, "a list or map has 2^32 - 1 items or more");
    bool is_list = form == FORM_FIELDS || form == FORM_LIST || form == FORM_ITEMS;
    bool has_pairs = form == FORM_MAP || form == FORM_PAIRS;
    if (unlikely(!walk_push(&encoder->walk, form, type, base, has_pairs ? count * 2 : count)))
        return NULL;
    return is_list ? open_list(out, (uint32_t)count) : open_dict(out, (uint32_t)count);
}

static ALWAYS_INLINE uint8_t *enter_struct(struct encoder *encoder, uint8_t *out,
                                           const ta_type *type, const void *value)
{
    if (type->flags & TA_FLAG_ARGUMENTS)
        return enter(encoder, out, FORM_FIELDS, type, value, type->count);
    int number = encoder->shapes ? shapes_number(encoder->shapes, type) : -1;
    if (number < 0)
        return enter(encoder, out, FORM_NAMED, type, value, type->count);
    if (unlikely(!walk_push(&encoder->walk, FORM_FIELDS, type, value, type->count)))
        return NULL;
    return open_shaped(out, type->count, (uint16_t)number);
}

static uint8_t *enter_map(struct encoder *encoder, uint8_t *out, const ta_type *type,
                          const void *value)
{
    /* JSON has no way to write such a key, so these maps become lists of entries. */
    bool as_list = FORMAT_IS_TEXT && type->item->fields[0].type->kind > TA_KIND_ENUM;
    struct sequence map = sequence_of(value);
    return enter(encoder, out, as_list ? FORM_LIST : FORM_MAP, type, map.items, map.count);
}

static uint8_t *put_checked_time(struct encoder *encoder, uint8_t *out, ta_time time)
{
    if (time.nanoseconds >= 1000000000)
        return tai_encoder_refuse(encoder, TA_ETYPE, "a timestamp has 10^9 nanoseconds or more");
    return put_time(out, time);
}

static NOINLINE uint8_t *put_rare_dynamic(struct encoder *encoder, uint8_t *out,
                                          const ta_value *value)
{
    switch (value->kind) {
    case TA_UINT:
        return put_uint(out, value->as.uinteger);
    case TA_TIME:
        return put_checked_time(encoder, out, (ta_time){value->as.seconds, value->count});
    case TA_BYTES:
        return put_bytes(encoder, out, value->as.bytes, value->count);
    case TA_EXT:
        return put_ext(encoder, out, value);
    default:
        return tai_encoder_refuse(encoder, TA_EINVAL, "a dynamic value has the unknown kind %d",
                                  value->kind);
    }
}

static ALWAYS_INLINE uint8_t *put_dynamic(struct encoder *encoder, uint8_t *out,
                                          const ta_type *type, const ta_value *value)
{
    switch (value->kind) {
    case TA_NIL:
        return put_nil(out);
    case TA_BOOL:
        return put_bool(out, value->as.boolean);
    case TA_INT:
        return put_int(out, value->as.integer);
    case TA_FLOAT:
        return put_double(out, value->as.real);
    case TA_STRING:
        return put_string(encoder, out, value->as.string, value->count);
    case TA_LIST:
        return enter(encoder, out, FORM_ITEMS, type, value->as.items, value->count);
    case TA_DICT:
        return enter(encoder, out, FORM_PAIRS, type, value->as.pairs, value->count);
    default:
        return put_rare_dynamic(encoder, out, value);
    }
}

static uint8_t *put_any_type(struct encoder *encoder, uint8_t *out, const ta_type *type,
                             const void *value);

static NOINLINE uint8_t *put_rare(struct encoder *encoder, uint8_t *out, const ta_type *type,
                                  const void *value)
{
    switch (type->kind) {
    case TA_KIND_VOID:
        return put_nil(out);
    case TA_KIND_BYTES:
        return put_bytes(encoder, out, ((const ta_bytes *)value)->data,
                         ((const ta_bytes *)value)->size);
    case TA_KIND_TIME:
        return put_checked_time(encoder, out, *(const ta_time *)value);
    case TA_KIND_ENUM: {
        const ta_field *choice = tai_encoder_choice(encoder, type, value);
        return choice ? put_string(encoder, out, choice->name, choice->name_size) : NULL;
    }
    case TA_KIND_OPTIONAL:
        if (!*optional_flag(type, value))
            return put_nil(out);
        return put_any_type(encoder, out, type->item, value);
    case TA_KIND_LIST:
        return enter(encoder, out, FORM_LIST, type, sequence_of(value).items,
                     sequence_of(value).count);
    case TA_KIND_MAP:
        return enter_map(encoder, out, type, value);
    case TA_KIND_ANY:
        return put_dynamic(encoder, out, type, value);
    default:
        return tai_encoder_refuse(encoder, TA_ETYPE,
                                  "a value of the type %s cannot leave this process", type->name);
    }
}

/* Writes a leaf whole. A container is only opened, and becomes the top of the walk. */
static ALWAYS_INLINE uint8_t *put_typed(struct encoder *encoder, uint8_t *out, const ta_type *type,
                                        const void *value)
{
    if (type->kind == TA_KIND_INT64)
        return put_int(out, (int64_t)load_le64(value));
    switch (type->kind) {
    case TA_KIND_BOOL:
        return put_bool(out, *(const bool *)value);
    case TA_KIND_INT8:
        return put_int(out, *(const int8_t *)value);
    case TA_KIND_INT16:
        return put_int(out, (int16_t)load_le16(value));
    case TA_KIND_INT32:
        return put_int(out, (int32_t)load_le32(value));
    case TA_KIND_UINT8:
        return put_uint(out, *(const uint8_t *)value);
    case TA_KIND_UINT16:
        return put_uint(out, load_le16(value));
    case TA_KIND_UINT32:
        return put_uint(out, load_le32(value));
    case TA_KIND_UINT64:
        return put_uint(out, load_le64(value));
    case TA_KIND_FLOAT:
        return put_float(out, *(const float *)value);
    case TA_KIND_DOUBLE:
        return put_double(out, *(const double *)value);
    case TA_KIND_STRING: {
        ta_str text = *(const ta_str *)value ? *(const ta_str *)value : "";
        return put_string(encoder, out, text, strlen(text));
    }
    case TA_KIND_STRUCT:
        return enter_struct(encoder, out, type, value);
    default:
        return put_rare(encoder, out, type, value);
    }
}

static NOINLINE uint8_t *put_any_type(struct encoder *encoder, uint8_t *out, const ta_type *type,
                                      const void *value)
{
    return put_typed(encoder, out, type, value);
}

/*
 * Writes the top level's children until it ends or one of them opens a level of its own. `form` is
 * a constant, so that each form gets a loop of its own.
 */
static ALWAYS_INLINE uint8_t *put_children(struct encoder *encoder, uint8_t *out, enum form form)
{
    struct walk *walk = &encoder->walk;
    const size_t depth = walk->depth;
    struct level *top = walk_top(walk);
    struct level level = {form, top->type, top->base, top->index, top->count, NULL, 0, NULL};

    while (level.index < level.count) {
        const ta_type *type;
        const char *value = level_next(&level, &type);
        top->index = level.index;
        if (form == FORM_NAMED) {
            top->field = &level.type->fields[level.index - 1];
            out = put_name(encoder, out, top->field);
        } else {
            out = encoder_room(encoder, out, 0);
        }
        if (unlikely(!out))
            return NULL;

        size_t start = (size_t)(out - encoder->sink->start);
        if (form == FORM_ITEMS || form == FORM_PAIRS)
            out = put_dynamic(encoder, out, type, (const ta_value *)(const void *)value);
        else if (form == FORM_MAP)
            out = put_any_type(encoder, out, type, value);
        else
            out = put_typed(encoder, out, type, value);
        if (unlikely(!out))
            return NULL;

        if ((form == FORM_MAP || form == FORM_PAIRS) && level.index % 2 == 1)
            out = end_key(encoder, out, start);
        else if (walk->depth == depth)
            out = end_value(out);
        if (unlikely(!out) || walk->depth != depth)
            return out;
    }

    walk->depth--;
    if (!FORMAT_IS_TEXT)
        return out;
    out = encoder_room(encoder, out, 0);
    if (unlikely(!out))
        return NULL;
    bool is_list = form == FORM_FIELDS || form == FORM_LIST || form == FORM_ITEMS;
    out = is_list ? close_list(out, level.count) : close_dict(out, level.count);
    return walk->depth > 0 ? end_value(out) : out;
}

static NOINLINE uint8_t *put_other_level(struct encoder *encoder, uint8_t *out)
{
    switch (walk_top(&encoder->walk)->form) {
    case FORM_NAMED:
        return put_children(encoder, out, FORM_NAMED);
    case FORM_LIST:
        return put_children(encoder, out, FORM_LIST);
    case FORM_MAP:
        return put_children(encoder, out, FORM_MAP);
    case FORM_ITEMS:
        return put_children(encoder, out, FORM_ITEMS);
    default:
        return put_children(encoder, out, FORM_PAIRS);
    }
}

static ALWAYS_INLINE uint8_t *encode(struct encoder *encoder, uint8_t *out, const ta_type *type,
                                     const void *value)
{
    struct walk *walk = &encoder->walk;
    out = encoder_room(encoder, out, 0);
    if (likely(out))
        out = put_typed(encoder, out, type, value);
    while (walk->depth > 0 && likely(out)) {
        if (walk_top(walk)->form == FORM_FIELDS)
            out = put_children(encoder, out, FORM_FIELDS);
        else
            out = put_other_level(encoder, out);
    }
    if (likely(out))
        out = encoder_check_size(encoder, out);
    else
        tai_walk_locate(walk);
    walk_finish(walk);
    return out;
}
