/*
 * The plan backend for writing JSON. Each operation writes one value, and a container's operation
 * calls those of its members.
 *
 * - An operation begins at most a short key past `limit`. That leaves room for any number or short
 *   string, and for the closing brackets of all the levels that a run can enter.
 * - An operation *declines* at an error or at a value that may be shared. It returns NULL, and sets
 *   the cursor to the start of its value.
 * - Each enclosing container then leaves a level in the general writer's form, with a comma after
 *   the last complete member.
 * - `depth` is how many more levels may be entered.
 */
#include "codec/common/number.h"
#include "codec/common/text_forms.h"
#include "codec/json/json.h"
#include "codec/json/plan.h"

#include <math.h>

#define OPERATION(name)                                                          \
    static NOINLINE uint8_t *name(struct op *op, uint8_t *out, const char *base, \
                                  struct encoder *encoder, size_t depth)
#define JUMP(name) name(op, out, base, encoder, depth)

enum { SHORT_TEXT = 48 };

_Static_assert(sizeof((struct op *)0)->key + NUMBER_ROOM + 2 + PLAN_MAX_DEPTH + 2 <=
                       ENCODER_SLACK &&
                   (int)SHORT_TEXT <= (int)NUMBER_ROOM,
               "a key, a value in quotes, the brackets, and two bytes for the caller");

/* Stopping, and making room. */

OPERATION(decline)
{
    (void)op, (void)base, (void)depth;
    encoder->cursor = out;
    return NULL;
}

/* Reserves `size` bytes that will certainly be written, plus the slack. NULL means decline. */
static ALWAYS_INLINE uint8_t *make_room(struct encoder *encoder, uint8_t *out, size_t size)
{
    if (likely(out <= encoder->limit && size <= (size_t)(encoder->limit - out)))
        return out;
    encoder->cursor = out;
    return tai_encoder_grow_for_plan(encoder, out, size);
}

static ALWAYS_INLINE size_t offset_of(const struct encoder *encoder, const uint8_t *out)
{
    return (size_t)(out - encoder->sink->start);
}

/* Leaves. */

OPERATION(write_bool)
{
    (void)encoder, (void)depth;
    return *(const bool *)(base + op->offset) ? json_put_literal(out, "true")
                                              : json_put_literal(out, "false");
}

#define DEFINE_INTEGER(name, type, put)                              \
    OPERATION(name)                                                  \
    {                                                                \
        (void)encoder, (void)depth;                                  \
        type number;                                                 \
        __builtin_memcpy(&number, base + op->offset, sizeof number); \
        return put(out, number);                                     \
    }

DEFINE_INTEGER(write_int8, int8_t, number_put_int)
DEFINE_INTEGER(write_int16, int16_t, number_put_int)
DEFINE_INTEGER(write_int32, int32_t, number_put_int)
DEFINE_INTEGER(write_int64, int64_t, number_put_int)
DEFINE_INTEGER(write_uint8, uint8_t, number_put_uint)
DEFINE_INTEGER(write_uint16, uint16_t, number_put_uint)
DEFINE_INTEGER(write_uint32, uint32_t, number_put_uint)
DEFINE_INTEGER(write_uint64, uint64_t, number_put_uint)

OPERATION(write_float)
{
    float number = *(const float *)(const void *)(base + op->offset);
    return isfinite(number) ? tai_number_put_float(out, number) : JUMP(decline);
}

OPERATION(write_double)
{
    double number = *(const double *)(const void *)(base + op->offset);
    uint8_t *end = number_put_few_decimals(out, number);
    if (end)
        return end;
    return isfinite(number) ? tai_number_put_double(out, number) : JUMP(decline);
}

/* Writes text of any length, with escapes or non-ASCII characters. */
static NOINLINE uint8_t *put_text(struct encoder *encoder, uint8_t *out, const char *text,
                                  size_t size)
{
    const size_t start = offset_of(encoder, out);
    if (!(out = make_room(encoder, out, size)))
        return NULL;
    bool is_valid = size < UTF8_BLOCK ? utf8_check_short(memcpy(out + 1, text, size), size)
                                      : tai_utf8_copy(out + 1, text, size);
    if (likely(is_valid && json_unescaped_run_padded(out + 1, size) == size)) {
        *out = '"';
        return json_put_literal(out + 1 + size, "\"");
    }
    out = is_valid ? json_put_escaped(out, text, size, encoder, make_room) : NULL;
    if (!out)
        encoder->cursor = encoder->sink->start + start;
    return out;
}

OPERATION(write_any_text)
{
    (void)depth;
    const char *text = load_pointer(base + op->offset);
    return text ? put_text(encoder, out, text, strlen(text)) : json_put_literal(out, "\"\"");
}

OPERATION(write_text)
{
    const char *text = load_pointer(base + op->offset);
    size_t size = likely(text) ? json_plain_prefix(text) : 0;
    if (unlikely(size - 1 >= SHORT_TEXT || text[size] != '\0'))
        return JUMP(write_any_text);
    *out++ = '"';
    if (size > 32)
        __builtin_memcpy(out + 16, text + 16, 16);
    bytes_copy_short(out, text, size);
    return json_put_literal(out + size, "\"");
}

OPERATION(write_chars)
{
    size_t size = strnlen(base + op->offset, op->type->size);
    return size < op->type->size ? put_text(encoder, out, base + op->offset, size) : JUMP(decline);
}

OPERATION(write_bytes)
{
    (void)depth;
    const ta_bytes *bytes = (const void *)(base + op->offset);
    if (!(out = make_room(encoder, out, base64_size(bytes->size))))
        return NULL;
    return json_put_literal(tai_base64_put(json_put_literal(out, "\""), bytes->data, bytes->size),
                            "\"");
}

OPERATION(write_time)
{
    const ta_time *time = (const void *)(base + op->offset);
    if (unlikely(time->nanoseconds >= 1000000000))
        return JUMP(decline);
    return json_put_literal(tai_time_put(json_put_literal(out, "\""), *time), "\"");
}

/* `memo` is set if all the names are short and need no escapes. */
OPERATION(write_enum)
{
    const ta_field *choice = op->type->fields;
    const ta_field *last = choice + op->type->count;
    while (choice < last && (uint32_t)choice->offset != load_le32(base + op->offset))
        choice++;
    if (unlikely(choice == last))
        return JUMP(decline);
    if (unlikely(!op->memo))
        return put_text(encoder, out, choice->name, choice->name_size);
    *out++ = '"';
    bytes_copy_short(out, choice->name, choice->name_size);
    return json_put_literal(out + choice->name_size, "\"");
}

/* Nullable values. */

OPERATION(write_null)
{
    (void)op, (void)base, (void)encoder, (void)depth;
    return json_put_literal(out, "null");
}

OPERATION(write_optional)
{
    return *optional_flag(op->type, base + op->offset) ? op_write(op + 1, out, base, encoder, depth)
                                                       : JUMP(write_null);
}

/* Also for a ta_object, whose first member is the pointer to its type. */
OPERATION(write_pointer)
{
    return load_pointer(base + op->offset) ? JUMP(decline) : JUMP(write_null);
}

/* Lists, sets, maps and arrays. */

/* `at` is the offset of the container's opening bracket. */
static COLD uint8_t *suspend(struct encoder *encoder, enum form form, const ta_type *type,
                             const void *base, size_t index, size_t count, size_t at)
{
    struct level *level = plan_suspend(&encoder->walk, form, type, base, index, count);
    level->at = at;
    level->field = form == FORM_NAMED && level->index > 0 ? &type->fields[level->index - 1] : NULL;
    return NULL;
}

/* Writes a byte of punctuation, and the value after it. */
static ALWAYS_INLINE uint8_t *put_member(struct op *op, uint8_t *out, const char *base,
                                         struct encoder *encoder, size_t depth, uint8_t before)
{
    *out++ = before;
    if (unlikely(out > encoder->limit) && !(out = make_room(encoder, out, 0)))
        return NULL;
    return op_write(op, out, base, encoder, depth);
}

/* A list, a set or an array. For an array, `memo` is its length. */
OPERATION(write_list)
{
    const char *value = base + op->offset;
    struct sequence list =
        op->code == TA_KIND_ARRAY ? (struct sequence){value, op->memo} : sequence_of(value);
    if (unlikely(depth == 0 || list.count >= UINT32_MAX - 1))
        return JUMP(decline);
    if (list.count == 0)
        return json_put_literal(out, "[]");
    const size_t at = offset_of(encoder, out);
    const size_t size = op->type->item->size;
    const char *item = list.items;
    uint8_t before = '[';
    for (size_t i = 0; i < list.count; i++, item += size, before = ',')
        if (unlikely(!(out = put_member(op->inner, out, item, encoder, depth - 1, before))))
            return suspend(encoder, FORM_LIST, op->type, list.items, i, list.count, at);
    return json_put_literal(out, "]");
}

OPERATION(write_set)
{
    return plan_has_duplicate(op, sequence_of(base + op->offset), encoder) ? JUMP(decline)
                                                                           : JUMP(write_list);
}

/* Its keys are strings. A sole key that begins with a dollar may look like a reference's. */
OPERATION(write_map)
{
    struct sequence map = sequence_of(base + op->offset);
    const char *sole =
        map.count == 1 ? load_pointer((const char *)map.items + op->inner->offset) : NULL;
    if (unlikely(depth == 0 || map.count >= UINT32_MAX - 1 || (sole && *sole == '$')) ||
        plan_has_duplicate(op, map, encoder))
        return JUMP(decline);
    if (map.count == 0)
        return json_put_literal(out, "{}");
    const size_t at = offset_of(encoder, out);
    const char *entry = map.items;
    uint8_t before = '{';
    for (size_t i = 0; i < map.count; i++, entry += op->type->item->size, before = ',') {
        uint8_t *key = put_member(op->inner, out, entry, encoder, depth - 1, before);
        out = likely(key) ? put_member(op->inner + 1, key, entry, encoder, depth - 1, ':') : NULL;
        if (unlikely(!out))
            return suspend(encoder, FORM_MAP, op->type, map.items, 2 * i + (key != NULL),
                           2 * map.count, at);
    }
    return json_put_literal(out, "}");
}

/* Structs and variants. */

OPERATION(write_nested)
{
    return op_write(op->inner, out, base + op->offset, encoder, depth);
}

/* Writes any key, with its leading brace or comma, and reserves room for the value. */
static NOINLINE uint8_t *put_any_key(const struct op *key, uint8_t *out, struct encoder *encoder)
{
    const ta_field *field = &key->owner->fields[key->index];
    if (!(out = make_room(encoder, out, field->name_size + strlen("\"\":"))))
        return NULL;
    out = json_put_raw(json_put_literal(out, "\""), field->name, field->name_size);
    return json_put_literal(out, "\":");
}

/* The general writer resumes before the key of the value that declined. */
static COLD uint8_t *suspend_struct(const struct op *key, const char *base, struct encoder *encoder,
                                    bool has_key, size_t at)
{
    if (has_key && encoder->walk.suspended == 0)
        encoder->cursor -= key->owner->fields[key->index].name_size + strlen("\"\":");
    return suspend(encoder, FORM_NAMED, key->owner, base, key->index, key->owner->count, at);
}

/* `before` is the byte before the first field: the opening brace, or a comma. */
static ALWAYS_INLINE uint8_t *put_fields(struct op *key, uint8_t *out, const char *base,
                                         struct encoder *encoder, size_t depth, size_t at,
                                         bool has_class)
{
    for (; key->code != OP_END; key = json_next_key(key)) {
        if (likely(out <= encoder->limit && key->memo > 0 && (!has_class || key->index > 0))) {
            __builtin_memcpy(out, key->key, sizeof key->key);
            out += key->memo;
        } else {
            *out = has_class || key->index > 0 ? ',' : '{';
            if (!(out = put_any_key(key, out + 1, encoder)))
                return suspend_struct(key, base, encoder, false, at);
        }
        if (unlikely(!(out = op_write(key + 1, out, base, encoder, depth))))
            return suspend_struct(key, base, encoder, true, at);
    }
    return json_put_literal(out, "}");
}

/* The struct has at least one field. */
OPERATION(write_struct)
{
    if (unlikely(depth == 0))
        return JUMP(decline);
    return put_fields(op->second, out, base, encoder, depth - 1, offset_of(encoder, out), false);
}

OPERATION(write_arguments)
{
    if (unlikely(depth == 0))
        return JUMP(decline);
    if (op->type->count == 0)
        return json_put_literal(out, "[]");
    const size_t at = offset_of(encoder, out);
    uint8_t before = '[';
    for (struct op *child = op + 1; child->code != OP_END; child += child->length, before = ',')
        if (unlikely(!(out = put_member(child, out, base, encoder, depth - 1, before))))
            return suspend(encoder, FORM_FIELDS, op->type, base, child->index, op->type->count, at);
    return json_put_literal(out, "]");
}

/* An alternative's `memo` is the size of its name with the NUL, or 0 if no plan can enter it. */
OPERATION(write_variant)
{
    uint32_t kind = load_le32(base);
    if (kind == 0)
        return JUMP(write_null);
    if (unlikely(kind > op->type->count || depth == 0 || !op[kind].memo))
        return JUMP(decline);
    const struct op *held = op + kind;
    if (!(out = make_room(encoder, out, held->memo + sizeof JSON_CLASS_KEY)))
        return NULL;
    const size_t at = offset_of(encoder, out);
    out = json_put_literal(out, "{" JSON_CLASS_KEY "\"");
    out = json_put_literal(json_put_raw(out, held->type->name, held->memo - 1), "\"");
    return put_fields(held->inner->second, out, base + held->offset, encoder, depth - 1, at, true);
}

/* Binding. */

/* Whether each name of a struct or an enum has 1 to `longest` bytes, and needs no escape. */
static bool has_verbatim_names(const ta_type *type, size_t longest)
{
    for (const ta_field *field = type->fields; field < type->fields + type->count; field++)
        if (field->name_size == 0 || field->name_size > longest ||
            !json_is_verbatim(field->name, field->name_size))
            return false;
    return true;
}

/* Other structs go to the general writer: they may look like a reference, or need escapes. */
static bool is_usual_struct(const ta_type *type)
{
    return has_verbatim_names(type, SIZE_MAX) && (type->count != 1 || *type->fields->name != '$');
}

static bool is_for_plan(const struct op *op)
{
    const ta_type *type = op->type;
    if (op->code == TA_KIND_STRUCT)
        return (type->flags & TA_FLAG_ARGUMENTS) || (type->count > 0 && is_usual_struct(type));
    if (op->code == TA_KIND_MAP)
        return type_key(type)->kind == TA_KIND_STRING;
    if (op->code == TA_KIND_SET)
        return type->item->kind <= TA_KIND_ENUM;
    for (size_t i = 0; op->code == TA_KIND_VARIANT && i < type->count; i++)
        if (tai_type_is_shadowed(type, &type->fields[i]))
            return false;
    return true;
}

static void bind(struct op *op)
{
    static write_fn *const by_code[OP_CODES] = {
        [TA_KIND_VOID] = write_null,       [TA_KIND_BOOL] = write_bool,
        [TA_KIND_INT8] = write_int8,       [TA_KIND_INT16] = write_int16,
        [TA_KIND_INT32] = write_int32,     [TA_KIND_INT64] = write_int64,
        [TA_KIND_UINT8] = write_uint8,     [TA_KIND_UINT16] = write_uint16,
        [TA_KIND_UINT32] = write_uint32,   [TA_KIND_UINT64] = write_uint64,
        [TA_KIND_FLOAT] = write_float,     [TA_KIND_DOUBLE] = write_double,
        [TA_KIND_STRING] = write_text,     [TA_KIND_BYTES] = write_bytes,
        [TA_KIND_TIME] = write_time,       [TA_KIND_CHARS] = write_chars,
        [TA_KIND_ENUM] = write_enum,       [TA_KIND_OPTIONAL] = write_optional,
        [TA_KIND_LIST] = write_list,       [TA_KIND_SET] = write_set,
        [TA_KIND_MAP] = write_map,         [TA_KIND_ARRAY] = write_list,
        [TA_KIND_STRUCT] = write_struct,   [TA_KIND_POINTER] = write_pointer,
        [TA_KIND_VARIANT] = write_variant, [TA_KIND_OBJECT] = write_pointer,
        [OP_NESTED] = write_nested};
    write_fn *run = by_code[op->code] && is_for_plan(op) ? by_code[op->code] : decline;
    if (op->code == OP_KEY)
        json_bind_key(op);
    else if (op->code == TA_KIND_ENUM)
        op->memo = has_verbatim_names(op->type, 32);
    else if (op->code == TA_KIND_ARRAY)
        op->memo = (uint32_t)array_length(op->type);
    else if (op->code == OP_NESTED && op->type->kind == TA_KIND_STRUCT && is_usual_struct(op->type))
        op->memo = json_class_size(op->type);
    else if (op->code == TA_KIND_STRUCT && (op->type->flags & TA_FLAG_ARGUMENTS))
        run = write_arguments;
    op->run = (void (*)(void))run;
}

const struct plan_backend tai_json_writer = {.bind = bind, .has_keys = true};
