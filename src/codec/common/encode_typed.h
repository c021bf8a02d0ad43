/*
 * The part of the encoding walk that writes typed values. Only encode_walk.h includes it.
 */

/* Writes a number, a bool or a plain string that fits. Returns NULL for anything else. */
static ALWAYS_INLINE uint8_t *put_leaf(uint8_t *out, const uint8_t *limit, unsigned kind,
                                       const void *value)
{
    switch (kind) {
    case TA_KIND_BOOL:
        return put_bool(out, *(const bool *)value);
    case TA_KIND_INT8:
        return put_int(out, *(const int8_t *)value);
    case TA_KIND_INT16:
        return put_int(out, (int16_t)load_le16(value));
    case TA_KIND_INT32:
        return put_int(out, (int32_t)load_le32(value));
    case TA_KIND_INT64:
        return put_int(out, (int64_t)load_le64(value));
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
        ta_str text = load_pointer(value);
        return likely(text && out <= limit) ? put_text_if_plain(out, limit, text, strlen(text))
                                            : NULL;
    }
    default:
        return NULL;
    }
}

/* Writes consecutive leaf fields. `*next` ends at the first field that was not written. */
static ALWAYS_INLINE uint8_t *put_leaf_fields(uint8_t *out, const uint8_t *limit,
                                              const ta_field **next, const ta_field *last,
                                              const char *base, bool with_names)
{
    const ta_field *field = *next;
    for (; field < last && likely(out <= limit); field++) {
        uint8_t *end = with_names ? put_short_name(out, field) : out;
        if (unlikely(!end) ||
            !(end = put_leaf(end, limit, field->type->kind, base + field->offset)))
            break;
        out = end_value(end);
    }
    *next = field;
    return out;
}

static ALWAYS_INLINE uint8_t *put_leaves_of(uint8_t *out, const uint8_t *limit, const char **next,
                                            const char *last, unsigned kind, size_t size)
{
    const char *item = *next;
    for (uint8_t *end; item < last && likely(out <= limit); item += size) {
        if (!(end = put_leaf(out, limit, kind, item)))
            break;
        out = end_value(end);
    }
    *next = item;
    return out;
}

/* Writes consecutive leaf items of a list. The commonest kinds have specialized loops. */
static NOINLINE uint8_t *put_leaf_items(uint8_t *out, const uint8_t *limit, const ta_type *type,
                                        const char **next, const char *last)
{
    if (type->kind == TA_KIND_DOUBLE)
        return put_leaves_of(out, limit, next, last, TA_KIND_DOUBLE, sizeof(double));
    if (type->kind == TA_KIND_INT32)
        return put_leaves_of(out, limit, next, last, TA_KIND_INT32, sizeof(int32_t));
    if (type->kind == TA_KIND_INT64)
        return put_leaves_of(out, limit, next, last, TA_KIND_INT64, sizeof(int64_t));
    if (type->kind == TA_KIND_STRING)
        return put_leaves_of(out, limit, next, last, TA_KIND_STRING, sizeof(ta_str));
    return put_leaves_of(out, limit, next, last, type->kind, type->size);
}

static ALWAYS_INLINE bool has_depth(const struct encoder *encoder)
{
    return likely(encoder->walk.depth < encoder->walk.stop);
}

/* A container that holds only leaves is written whole, and never becomes a level. */

static uint8_t *put_list(struct encoder *encoder, uint8_t *out, const ta_type *type,
                         struct sequence list)
{
    const ta_type *item = type->item;
    if (unlikely(encoder->tracker.tracking == TRACK_GRAPH) && !FORMAT_IS_TEXT &&
        item->kind == TA_KIND_POINTER && item->item->kind == TA_KIND_STRUCT && list.count >= 8 &&
        list.count < UINT32_MAX - 1) {
        struct level *level = push(encoder, out, FORM_LIST, type, list.items, list.count);
        return level ? open_links(out, level) : NULL;
    }
    if (list.count == 0 && has_depth(encoder))
        return put_empty(out, true);
    if (item->kind > TA_KIND_STRING || !has_depth(encoder) || list.count >= UINT32_MAX - 1)
        return enter(encoder, out, FORM_LIST, type, list.items, list.count);

    const char *next = list.items;
    const char *last = next + list.count * item->size;
    out = open_list(out, (uint32_t)list.count);
    out = put_leaf_items(out, encoder_limit(encoder), item, &next, last);
    if (likely(next == last))
        return close_list(out);
    push(encoder, out, FORM_LIST, type, list.items, list.count)->index =
        (size_t)(next - (const char *)list.items) / item->size;
    return out;
}

static ALWAYS_INLINE int number_shape(struct encoder *encoder, const ta_type *type, bool has_class)
{
    return encoder->shapes && !FORMAT_IS_TEXT
               ? shapes_number(encoder->shapes, (struct sent_shape){type, has_class})
               : -1;
}

static NOINLINE uint8_t *enter_struct(struct encoder *encoder, uint8_t *out, const ta_type *type,
                                      const void *value)
{
    if (type->flags & TA_FLAG_ARGUMENTS)
        return enter(encoder, out, FORM_FIELDS, type, value, type->count);
    int number = number_shape(encoder, type, false);
    if (number < 0)
        return enter(encoder, out, FORM_NAMED, type, value, type->count);
    if (unlikely(!push(encoder, out, FORM_FIELDS, type, value, type->count)))
        return NULL;
    return open_shaped(out, type->count, (uint16_t)number);
}

static ALWAYS_INLINE uint8_t *put_struct(struct encoder *encoder, uint8_t *out, const ta_type *type,
                                         const void *value)
{
    if (unlikely(encoder->shapes || (type->flags & TA_FLAG_ARGUMENTS) || !has_depth(encoder) ||
                 (FORMAT_IS_TEXT && type->count == 1)))
        return enter_struct(encoder, out, type, value);
    const ta_field *next = type->fields;
    const ta_field *last = next + type->count;
    out = put_leaf_fields(open_dict(out, type->count), encoder_limit(encoder), &next, last, value,
                          true);
    if (next == last)
        return close_dict(encoder, out, NULL);
    push(encoder, out, FORM_NAMED, type, value, type->count)->index = (size_t)(next - type->fields);
    return out;
}

static uint8_t *put_name(struct encoder *encoder, uint8_t *out, const char *name, size_t size)
{
    out = put_string(encoder, out, name, size);
    return out ? encoder_room(encoder, put_colon(out), 0) : NULL;
}

/* Opens a struct, and writes its type's name before its fields. */
static uint8_t *enter_class(struct encoder *encoder, uint8_t *out, const ta_type *type,
                            const void *value)
{
    if (!tai_encoder_check_class(encoder, type))
        return NULL;
    int number = number_shape(encoder, type, true);
    if (!push(encoder, out, number < 0 ? FORM_NAMED : FORM_FIELDS, type, value, type->count))
        return NULL;
    if (number < 0)
        out = put_name(encoder, open_dict(out, type->count + 1), CLASS_KEY, strlen(CLASS_KEY));
    else
        out = open_shaped(out, type->count + 1, (uint16_t)number);
    out = out ? put_string(encoder, out, type->name, strlen(type->name)) : NULL;
    return out ? end_value(out) : NULL;
}

static uint8_t *put_target(struct encoder *encoder, uint8_t *out, const ta_type *type,
                           const void *target, bool named)
{
    if (!target)
        return put_nil(out);
    if (unlikely(!tracker_note(&encoder->tracker, target))) {
        struct identity key = identity_of_target(target, type);
        out = put_identity(encoder, out, &key);
        if (!out || key.repeated)
            return out;
        named |= key.named;
    }
    return named ? enter_class(encoder, out, type, target) : put_value(encoder, out, type, target);
}

static uint8_t *put_variant(struct encoder *encoder, uint8_t *out, const ta_type *type,
                            const char *value)
{
    const ta_field *held;
    if (!tai_type_alternative(type, value, &held, encoder->walk.error))
        return NULL;
    if (!held)
        return put_nil(out);
    if (!tai_encoder_check_alternative(encoder, type, held))
        return NULL;
    if (held->type->kind == TA_KIND_STRUCT)
        return enter_class(encoder, out, held->type, value + held->offset);
    return put_target(encoder, out, held->type->item, load_pointer(value + held->offset), true);
}

static uint8_t *put_object(struct encoder *encoder, uint8_t *out, const ta_object *object)
{
    if (!object->type)
        return put_nil(out);
    if (!tai_type_check_class(object->type, encoder->walk.error))
        return NULL;
    return put_target(encoder, out, object->type, object->value, true);
}

/*
 * Keys that are leaves are checked for duplicates before they are written. Others are checked
 * afterwards, when it is known what is shared among them.
 */
static bool check_leaf_keys(struct encoder *encoder, const ta_type *type, const void *value)
{
    return type_key(type)->kind > TA_KIND_ENUM ||
           tai_encoder_check_unique(encoder, type, sequence_of(value), FORMAT_NORMALIZE);
}

static NOINLINE uint8_t *leave_set_or_map(struct encoder *encoder, uint8_t *out)
{
    const struct level *top = walk_top(&encoder->walk);
    struct sequence all = {top->base, top->form == FORM_MAP ? top->count / 2 : top->count};
    out = leave(encoder, out);
    if (!out || type_key(top->type)->kind <= TA_KIND_ENUM)
        return out;
    return tai_encoder_check_unique(encoder, top->type, all, FORMAT_NORMALIZE) ? out : NULL;
}

static uint8_t *enter_map(struct encoder *encoder, uint8_t *out, const ta_type *type,
                          struct sequence map)
{
    const ta_type *key = type->item->fields[0].type;
    while (key->kind == TA_KIND_CUSTOM)
        key = key->item;

    /* JSON has no way to write such a key, so these maps become lists of entries. */
    bool as_list = FORMAT_IS_TEXT && key->kind > TA_KIND_ENUM;
    return enter(encoder, out, as_list ? FORM_LIST : FORM_MAP, type, map.items, map.count);
}

static uint8_t *put_handle(struct encoder *encoder, uint8_t *out, const ta_type *type,
                           ta_handle handle)
{
    uint32_t number;
    if (handle == 0)
        return put_nil(out);
    if (!encoder->handle_codec->put(encoder->handle_codec, type, handle, &number,
                                    encoder->walk.error))
        return NULL;
    out = put_name(encoder, open_dict(out, 1), handle_key(type), strlen(handle_key(type)));
    return out ? close_dict(encoder, put_uint(out, number), NULL) : NULL;
}

static uint8_t *put_local(struct encoder *encoder, uint8_t *out, const ta_type *type,
                          const void *value)
{
    if (encoder->handle_codec && (type->kind == TA_KIND_REF || type->kind == TA_KIND_STREAM))
        return put_handle(encoder, out, type, load_le64(value));
    if (!encoder->for_display)
        return tai_encoder_refuse(encoder, TA_ETYPE,
                                  "a value of the type %s cannot leave this process", type->name);
    char text[64];
    unsigned long long bits =
        type->kind == TA_KIND_OPAQUE ? (uintptr_t)load_pointer(value) : load_le64(value);
    snprintf(text, sizeof text, "<%.20s 0x%llx>", type->name, bits);
    return put_string(encoder, out, text, strlen(text));
}

static NOINLINE uint8_t *put_rare(struct encoder *encoder, uint8_t *out, const ta_type *type,
                                  const void *value)
{
    const void *inner;
    switch (type->kind) {
    case TA_KIND_VOID:
        return put_nil(out);
    case TA_KIND_STRING:
        inner = load_pointer(value) ? load_pointer(value) : "";
        return put_string(encoder, out, inner, strlen(inner));
    case TA_KIND_CHARS:
        if (!memchr(value, 0, type->size))
            return tai_encoder_refuse(encoder, TA_ETYPE, "a char[%u] has no NUL in it", type->size);
        return put_string(encoder, out, value, strlen(value));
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
        return *optional_flag(type, value) ? put_value(encoder, out, type->item, value)
                                           : put_nil(out);
    case TA_KIND_SET:
        return check_leaf_keys(encoder, type, value)
                   ? put_list(encoder, out, type, sequence_of(value))
                   : NULL;
    case TA_KIND_ARRAY:
        return put_list(encoder, out, type, (struct sequence){value, array_length(type)});
    case TA_KIND_MAP:
        return check_leaf_keys(encoder, type, value)
                   ? enter_map(encoder, out, type, sequence_of(value))
                   : NULL;
    case TA_KIND_POINTER:
        return put_target(encoder, out, type->item, load_pointer(value), false);
    case TA_KIND_VARIANT:
        return put_variant(encoder, out, type, value);
    case TA_KIND_OBJECT:
        return put_object(encoder, out, value);
    case TA_KIND_CUSTOM:
        inner = tai_custom_pack(type, value, &encoder->scratch, encoder->walk.error);
        return inner ? put_value(encoder, out, type->item, inner) : NULL;
    case TA_KIND_ANY:
        return put_dynamic(encoder, out, type, value, false);
    default:
        return put_local(encoder, out, type, value);
    }
}

/* Writes a whole value, or leaves its open containers on the walk. */
static NOINLINE uint8_t *put_value(struct encoder *encoder, uint8_t *out, const ta_type *type,
                                   const void *value)
{
    if (kind_has_plan(type->kind) && put_by_plan(encoder, &out, type, value))
        return out;
    if (type->kind == TA_KIND_STRUCT)
        return put_struct(encoder, out, type, value);
    if (type->kind == TA_KIND_LIST)
        return put_list(encoder, out, type, sequence_of(value));
    uint8_t *end = put_leaf(out, encoder_limit(encoder), type->kind, value);
    return end ? end : put_rare(encoder, out, type, value);
}

/* These write the top level's children until it ends, or one of them opens a level of its own. */

static ALWAYS_INLINE uint8_t *put_fields(struct encoder *encoder, uint8_t *out)
{
    struct walk *walk = &encoder->walk;
    const size_t depth = walk->depth;
    struct level *top = walk_top(walk);
    const ta_field *first = top->type->fields;
    const ta_field *last = first + top->count;
    const bool with_names = top->form == FORM_NAMED;
    for (const ta_field *field = first + top->index; field < last; field++) {
        if (field->type->kind <= TA_KIND_STRING) {
            out = put_leaf_fields(out, encoder_limit(encoder), &field, last, top->base, with_names);
            if (field == last)
                break;
        }
        top->index = (size_t)(field - first) + 1;
        top->field = field;
        out = encoder_room(encoder, out, 0);
        uint8_t *end = with_names && likely(out) ? put_short_name(out, field) : out;
        if (unlikely(!end) && out)
            end = put_name(encoder, out, field->name, field->name_size);
        out = likely(end) ? put_value(encoder, end, field->type, top->base + field->offset) : NULL;
        if (unlikely(!out) || walk->depth != depth)
            return out;
        out = end_value(out);
    }
    return leave(encoder, out);
}

static ALWAYS_INLINE uint8_t *put_items(struct encoder *encoder, uint8_t *out)
{
    struct walk *walk = &encoder->walk;
    const size_t depth = walk->depth;
    struct level *top = walk_top(walk);
    const ta_type *type = top->type->item;
    while (top->index < top->count) {
        const char *item = top->base + top->index * type->size;
        if (type->kind <= TA_KIND_STRING) {
            out = put_leaf_items(out, encoder_limit(encoder), type, &item,
                                 top->base + top->count * type->size);
            top->index = (size_t)(item - top->base) / type->size;
            if (top->index == top->count)
                break;
        }
        top->index++;
        out = encoder_room(encoder, out, 0);
        if (likely(out))
            out = put_value(encoder, out, type, item);
        if (unlikely(!out) || walk->depth != depth)
            return out;
        out = end_value(out);
    }
    bool has_keys = top->type->kind == TA_KIND_SET || top->type->kind == TA_KIND_MAP;
    return unlikely(has_keys) ? leave_set_or_map(encoder, out) : leave(encoder, out);
}

static NOINLINE uint8_t *put_entries(struct encoder *encoder, uint8_t *out)
{
    struct walk *walk = &encoder->walk;
    const size_t depth = walk->depth;
    struct level *top = walk_top(walk);
    while (top->index < top->count) {
        const ta_type *type;
        const char *value = level_next(top, &type);
        if (!(out = encoder_room(encoder, out, 0)))
            return NULL;
        size_t start = (size_t)(out - encoder->sink->start);
        out = put_value(encoder, out, type, value);
        if (!out || walk->depth != depth)
            return out;
        if (!(out = top->index % 2 == 1 ? end_key(encoder, out, start) : end_value(out)))
            return NULL;
    }
    return leave_set_or_map(encoder, out);
}
