/*
 * The plan backend for writing MessagePack. Each operation ends with a tail call to the next.
 *
 * - An operation that begins at or before `limit` has ENCODER_SLACK bytes of room.
 * - An operation *declines* at an error or at a value that may be shared: the plan stops before it.
 * - `depth` is how many more levels may be entered. Only entering a level uses the C stack.
 */
#include "base/text.h"
#include "codec/common/encoder_state.h"
#include "codec/msgpack/doubles.h"
#include "codec/msgpack/plan.h"

#define OPERATION(name)                                                          \
    static NOINLINE uint8_t *name(struct op *op, uint8_t *out, const char *base, \
                                  struct encoder *encoder, size_t depth)
#define JUMP(name) name(op, out, base, encoder, depth)
#define NEXT(out) op_write(op_next(op), out, base, encoder, depth)

/* Stopping, and making room. */

/* The plan has stopped at or inside the operation's value, and the cursor says where. */
static NOINLINE uint8_t *unwind(const struct op *op, const char *base, struct encoder *encoder)
{
    encoder->walk.half = op->index;
    if (!op->owner)
        return NULL;
    if (op->is_keyed && op->code != OP_KEY && encoder->walk.suspended == 0)
        encoder->cursor -= msgpack_str_bytes(op->owner->fields[op->index].name_size);
    plan_suspend_owner(&encoder->walk, op, base);
    return NULL;
}

OPERATION(decline)
{
    (void)depth;
    encoder->cursor = out;
    return unwind(op, base, encoder);
}

/* Makes room for `size` bytes that will certainly be written, and runs the operation again. */
static COLD uint8_t *grow(struct op *op, uint8_t *out, const char *base, struct encoder *encoder,
                          size_t depth, size_t size)
{
    uint8_t *moved = tai_encoder_grow_for_plan(encoder, out, size);
    return moved ? op_write(op, moved, base, encoder, depth) : JUMP(decline);
}

#define GROW(size) grow(op, out, base, encoder, depth, size)

OPERATION(make_slack)
{
    return GROW(0);
}

static ALWAYS_INLINE bool lacks_slack(const struct encoder *encoder, const uint8_t *out)
{
    return unlikely(out > encoder->limit);
}

static ALWAYS_INLINE bool lacks_room(const struct encoder *encoder, const uint8_t *out, size_t size)
{
    return lacks_slack(encoder, out) || unlikely(size > (size_t)(encoder->limit - out));
}

OPERATION(write_end)
{
    (void)op, (void)base, (void)encoder, (void)depth;
    return out;
}

/* Leaves. */

/* The second form is for the last value of a plan, and saves the jump to its end. */
#define DEFINE_SCALAR(KIND, type)                                                \
    OPERATION(write_##KIND)                                                      \
    {                                                                            \
        if (lacks_slack(encoder, out))                                           \
            return JUMP(make_slack);                                             \
        return NEXT(msgpack_put_scalar(out, TA_KIND_##KIND, base + op->offset)); \
    }                                                                            \
    OPERATION(write_last_##KIND)                                                 \
    {                                                                            \
        if (lacks_slack(encoder, out))                                           \
            return JUMP(make_slack);                                             \
        return msgpack_put_scalar(out, TA_KIND_##KIND, base + op->offset);       \
    }

SCALARS(DEFINE_SCALAR)

/* The string must fit. Returns NULL if it is not UTF-8. */
static ALWAYS_INLINE uint8_t *put_text(uint8_t *out, const char *text, size_t size)
{
    if (likely(size < 32)) {
        *out++ = (uint8_t)(MP_FIXSTR + size);
        bool is_plain = text_copy_short_is_ascii(out, (const uint8_t *)text, size);
        return likely(is_plain) || utf8_check_short(out, size) ? out + size : NULL;
    }
    if (unlikely(size >= UINT32_MAX))
        return NULL;
    out = msgpack_put_sized(out, MP_STR8, (uint32_t)size);
    return likely(tai_utf8_copy(out, text, size)) ? out + size : NULL;
}

OPERATION(write_any_text)
{
    const char *text = load_pointer(base + op->offset);
    size_t size = likely(text) ? strlen(text) : 0;
    if (lacks_room(encoder, out, size))
        return GROW(size);
    uint8_t *end = put_text(out, load_pointer(base + op->offset), size);
    return likely(end) ? NEXT(end) : JUMP(decline);
}

/* Validates a short string that was written at `out`, and is not plain ASCII. */
OPERATION(check_accented_text)
{
    return likely(utf8_check_short(out + 1, *out & 31)) ? NEXT(out + 1 + (*out & 31))
                                                        : JUMP(decline);
}

OPERATION(write_text)
{
    const char *text = load_pointer(base + op->offset);
    if (unlikely(!text) || lacks_slack(encoder, out))
        return JUMP(write_any_text);
    size_t size = text_short_size(text);
    if (unlikely(size > 31))
        return JUMP(write_any_text);
    *out = (uint8_t)(MP_FIXSTR + size);
    if (unlikely(!text_copy_short_is_ascii(out + 1, (const uint8_t *)text, size)))
        return JUMP(check_accented_text);
    return NEXT(out + 1 + size);
}

OPERATION(write_chars)
{
    size_t size = strnlen(base + op->offset, op->type->size);
    if (unlikely(size == op->type->size))
        return JUMP(decline);
    if (lacks_room(encoder, out, size))
        return GROW(size);
    uint8_t *end = put_text(out, base + op->offset, size);
    return likely(end) ? NEXT(end) : JUMP(decline);
}

OPERATION(write_bytes)
{
    const ta_bytes *bytes = (const void *)(base + op->offset);
    size_t size = bytes->size;
    if (unlikely(size >= UINT32_MAX))
        return JUMP(decline);
    if (lacks_room(encoder, out, size))
        return GROW(size);
    out = msgpack_put_sized(out, MP_BIN8, (uint32_t)size);
    if (size > 0)
        memcpy(out, bytes->data, size);
    return NEXT(out + size);
}

OPERATION(write_time)
{
    const ta_time *time = (const void *)(base + op->offset);
    if (unlikely(time->nanoseconds >= 1000000000))
        return JUMP(decline);
    return lacks_slack(encoder, out) ? JUMP(make_slack) : NEXT(tai_msgpack_put_time(out, *time));
}

OPERATION(write_enum)
{
    const ta_field *choice = op->type->fields;
    const ta_field *last = choice + op->type->count;
    while (choice < last && (uint32_t)choice->offset != load_le32(base + op->offset))
        choice++;
    if (unlikely(choice == last))
        return JUMP(decline);
    if (lacks_room(encoder, out, choice->name_size))
        return GROW(choice->name_size);
    uint8_t *end = put_text(out, choice->name, choice->name_size);
    return likely(end) ? NEXT(end) : JUMP(decline);
}

/* The first `memo` values are numbered from 0, and have short names in valid UTF-8. */
OPERATION(write_dense_enum)
{
    uint32_t number = load_le32(base + op->offset);
    if (unlikely(number >= op->memo) || lacks_slack(encoder, out))
        return JUMP(write_enum);
    const ta_field *choice = &op->type->fields[number];
    size_t size = choice->name_size;
    __builtin_memcpy(out + 1, choice->name, 16);
    *out = (uint8_t)(MP_FIXSTR + size);
    return NEXT(out + 1 + size);
}

/* Nullable values. */

OPERATION(write_nil)
{
    if (lacks_slack(encoder, out))
        return JUMP(make_slack);
    *out = MP_NIL;
    return op_write(op + op->length, out + 1, base, encoder, depth);
}

OPERATION(write_optional)
{
    return *optional_flag(op->type, base + op->offset) ? NEXT(out) : JUMP(write_nil);
}

/* Also for a ta_object, whose first member is the pointer to its type. */
OPERATION(write_pointer)
{
    return load_pointer(base + op->offset) ? JUMP(decline) : JUMP(write_nil);
}

/* Lists, sets, maps and arrays. */

struct write_progress {
    uint8_t *out;
    const char *item;
};

static ALWAYS_INLINE struct write_progress put_scalars_of(struct write_progress at,
                                                          const char *last, const uint8_t *limit,
                                                          unsigned kind, size_t size)
{
    for (; at.item < last && likely(at.out <= limit); at.item += size)
        at.out = msgpack_put_scalar(at.out, kind, at.item);
    return at;
}

/* Where the vector code stops, one batch is written singly before it is tried again. */
static NOINLINE struct write_progress put_many_doubles(struct write_progress at, const char *last,
                                                       const uint8_t *limit)
{
    while (at.item < last && at.out <= limit) {
        size_t groups = size_min((size_t)(last - at.item) / DOUBLES_DECODED,
                                 (size_t)(limit - at.out) / DOUBLES_ENCODED);
        groups = tai_msgpack_put_doubles(at.out, at.item, groups);
        at.out += groups * DOUBLES_ENCODED;
        at.item += groups * DOUBLES_DECODED;
        const char *pause = at.item + size_min((size_t)(last - at.item), DOUBLES_BATCH);
        at = put_scalars_of(at, pause, limit, TA_KIND_DOUBLE, sizeof(double));
    }
    return at;
}

#define PUT_SCALARS(KIND, type) \
    case TA_KIND_##KIND:        \
        return put_scalars_of(at, last, limit, TA_KIND_##KIND, sizeof(type));

/* Writes items until the output is full. */
static NOINLINE struct write_progress put_scalars(struct write_progress at, const char *last,
                                                  const uint8_t *limit, unsigned kind)
{
    if (kind == TA_KIND_DOUBLE && last - at.item > DOUBLES_BATCH)
        return put_many_doubles(at, last, limit);
    switch (kind) {
        SCALARS(PUT_SCALARS)
    default:
        return at;
    }
}

/* Writes structs until the output is full. Their header is computed only once. */
static ALWAYS_INLINE struct write_progress put_structs(struct op *plan, struct write_progress at,
                                                       const char *last, struct encoder *encoder,
                                                       size_t depth)
{
    const ta_type *type = plan->type;
    struct sent_shapes *shapes = encoder->shapes;
    if (unlikely(depth == 0 || (shapes && !shapes_is_number(shapes, plan->memo, type))))
        return at;
    struct op *fields = shapes ? plan + 1 : plan->second;
    uint8_t *end = shapes ? shape_put_head(at.out, type->count, (uint16_t)plan->memo)
                          : msgpack_put_map(at.out, type->count);
    const size_t header = (size_t)(end - at.out);
    const uint64_t first = load_le64(at.out);
    const size_t size = type->size;
    do {
        store_le64(at.out, first);
        at.out = op_write(fields, at.out + header, at.item, encoder, depth - 1);
        if (unlikely(!at.out))
            break;
        at.item += size;
    } while (at.item < last && !lacks_slack(encoder, at.out));
    return at;
}

static NOINLINE struct write_progress put_each(struct op *plan, struct write_progress at,
                                               const char *last, struct encoder *encoder,
                                               size_t depth)
{
    const size_t size = plan->type->size;
    while (at.item < last && likely(at.out = op_write(plan, at.out, at.item, encoder, depth))) {
        at.item += size;
        if (plan->code < TA_KIND_STRING)
            at = put_scalars(at, last, encoder->limit, plan->code);
    }
    return at;
}

static COLD uint8_t *suspend_items(const struct op *op, const char *base, struct encoder *encoder,
                                   struct sequence all, const char *item)
{
    size_t index = (size_t)(item - (const char *)all.items) / op->type->item->size;
    if (op->code == TA_KIND_MAP)
        plan_suspend(&encoder->walk, FORM_MAP, op->type, all.items, 2 * index + encoder->walk.half,
                     2 * all.count);
    else
        plan_suspend(&encoder->walk, FORM_LIST, op->type, all.items, index, all.count);
    return unwind(op, base, encoder);
}

/* For an array, `memo` is its length. */
static ALWAYS_INLINE struct sequence items_of(const struct op *op, const char *base)
{
    const char *value = base + op->offset;
    return op->code == TA_KIND_ARRAY ? (struct sequence){value, op->memo} : sequence_of(value);
}

/* A list, a set or an array. */
OPERATION(write_list)
{
    struct sequence list = items_of(op, base);
    if (unlikely(depth == 0 || list.count >= UINT32_MAX - 1))
        return JUMP(decline);
    if (lacks_slack(encoder, out))
        return JUMP(make_slack);
    struct write_progress at = {msgpack_put_array(out, (uint32_t)list.count), list.items};
    if (list.count == 0)
        return NEXT(at.out);

    struct op *plan = op->inner;
    const char *last = at.item + list.count * plan->type->size;
    if (plan->code < TA_KIND_STRING)
        at = put_scalars(at, last, encoder->limit, plan->code);
    else if (plan->code == TA_KIND_STRUCT && !(plan->type->flags & TA_FLAG_ARGUMENTS))
        at = put_structs(plan, at, last, encoder, depth - 1);
    if (at.item < last && at.out)
        at = put_each(plan, at, last, encoder, depth - 1);
    return likely(at.out) ? NEXT(at.out)
                          : suspend_items(op, base, encoder, items_of(op, base), at.item);
}

OPERATION(write_set)
{
    return plan_has_duplicate(op, sequence_of(base + op->offset), encoder) ? JUMP(decline)
                                                                           : JUMP(write_list);
}

OPERATION(write_map)
{
    struct sequence map = sequence_of(base + op->offset);
    if (unlikely(depth == 0 || map.count >= UINT32_MAX - 1) || plan_has_duplicate(op, map, encoder))
        return JUMP(decline);
    if (lacks_slack(encoder, out))
        return JUMP(make_slack);
    out = msgpack_put_map(out, (uint32_t)map.count);
    const char *item = map.items;
    for (size_t left = map.count; left > 0; left--, item += op->type->item->size) {
        out = op_write(op->inner, out, item, encoder, depth - 1);
        if (unlikely(!out))
            return suspend_items(op, base, encoder, sequence_of(base + op->offset), item);
    }
    return NEXT(out);
}

/* Structs and variants. */

OPERATION(write_nested)
{
    out = op_write(op->inner, out, base + op->offset, encoder, depth);
    return likely(out) ? NEXT(out) : unwind(op, base, encoder);
}

/* `memo` is the key's size, with its header. */
OPERATION(write_key)
{
    if (lacks_slack(encoder, out))
        return JUMP(make_slack);
    size_t size = op->memo;
    __builtin_memcpy(out, op->key, sizeof op->key);
    return NEXT(out + size);
}

OPERATION(write_long_key)
{
    const ta_field *field = &op->owner->fields[op->index];
    if (lacks_room(encoder, out, field->name_size))
        return GROW(field->name_size);
    uint8_t *end = put_text(out, field->name, field->name_size);
    return likely(end) ? NEXT(end) : JUMP(decline);
}

/* `memo` is their number. */
OPERATION(write_arguments)
{
    if (unlikely(depth == 0))
        return JUMP(decline);
    if (lacks_slack(encoder, out))
        return JUMP(make_slack);
    return op_write(op_next(op), msgpack_put_array(out, op->memo), base, encoder, depth - 1);
}

/* Finds the shape's number, and leaves it in `memo` as the guess for next time. */
OPERATION(write_struct_by_lookup)
{
    int number = shapes_number(encoder->shapes, (struct sent_shape){op->type, false});
    uint32_t count = op->type->count;
    if (unlikely(number < 0))
        return op_write(op->second, msgpack_put_map(out, count), base, encoder, depth - 1);
    op->memo = (uint32_t)number;
    return op_write(op_next(op), shape_put_head(out, count, (uint16_t)number), base, encoder,
                    depth - 1);
}

OPERATION(write_struct)
{
    if (unlikely(depth == 0))
        return JUMP(decline);
    if (lacks_slack(encoder, out))
        return JUMP(make_slack);
    const ta_type *type = op->type;
    if (!encoder->shapes)
        return op_write(op->second, msgpack_put_map(out, type->count), base, encoder, depth - 1);
    if (unlikely(!shapes_is_number(encoder->shapes, op->memo, type)))
        return JUMP(write_struct_by_lookup);
    out = shape_put_head(out, type->count, (uint16_t)op->memo);
    return op_write(op_next(op), out, base, encoder, depth - 1);
}

/* Continues in the alternative's plan, whose END also ends the variant. */
OPERATION(write_variant)
{
    uint32_t kind = load_le32(base);
    if (lacks_slack(encoder, out))
        return JUMP(make_slack);
    if (kind == 0) {
        *out = MP_NIL;
        return out + 1;
    }
    if (unlikely(kind > op->type->count || depth == 0 || !op[kind].memo))
        return JUMP(decline);
    const struct op *held = op + kind;
    const ta_type *type = held->type;
    size_t size = held->memo - 1;
    if (lacks_room(encoder, out, size))
        return GROW(size);

    int number =
        encoder->shapes ? shapes_number(encoder->shapes, (struct sent_shape){type, true}) : -1;
    if (number < 0)
        out = put_text(msgpack_put_map(out, type->count + 1), CLASS_KEY, strlen(CLASS_KEY));
    else
        out = shape_put_head(out, type->count + 1, (uint16_t)number);
    out = msgpack_put_str(out, (uint32_t)size);
    memcpy(out, type->name, size);
    return op_write(number < 0 ? held->inner->second : held->inner + 1, out + size,
                    base + held->offset, encoder, depth - 1);
}

/* Binding. */

static uint32_t count_dense(const ta_type *type)
{
    uint32_t count = 0;
    for (const ta_field *choice = type->fields; count < type->count; choice++, count++)
        if ((uint32_t)choice->offset != count || choice->name_size > 16 ||
            tai_utf8_valid_prefix(choice->name, choice->name_size) < choice->name_size)
            break;
    return count;
}

#define BIND_SCALAR(KIND, type) [TA_KIND_##KIND] = write_##KIND,
#define BIND_LAST(KIND, type) [TA_KIND_##KIND] = write_last_##KIND,

static void bind(struct op *op)
{
    static write_fn *const by_code[OP_CODES] = {[TA_KIND_VOID] = write_nil,
                                                [TA_KIND_STRING] = write_text,
                                                [TA_KIND_BYTES] = write_bytes,
                                                [TA_KIND_TIME] = write_time,
                                                [TA_KIND_CHARS] = write_chars,
                                                [TA_KIND_ENUM] = write_dense_enum,
                                                [TA_KIND_OPTIONAL] = write_optional,
                                                [TA_KIND_LIST] = write_list,
                                                [TA_KIND_SET] = write_set,
                                                [TA_KIND_MAP] = write_map,
                                                [TA_KIND_ARRAY] = write_list,
                                                [TA_KIND_STRUCT] = write_struct,
                                                [TA_KIND_POINTER] = write_pointer,
                                                [TA_KIND_VARIANT] = write_variant,
                                                [TA_KIND_OBJECT] = write_pointer,
                                                [OP_NESTED] = write_nested,
                                                [OP_END] = write_end,
                                                SCALARS(BIND_SCALAR)};
    static write_fn *const last_by_code[OP_CODES] = {SCALARS(BIND_LAST)};
    write_fn *run = by_code[op->code] ? by_code[op->code] : decline;
    if (last_by_code[op->code] && op[1].code == OP_END)
        run = last_by_code[op->code];
    if (op->code == TA_KIND_STRUCT && (op->type->flags & TA_FLAG_ARGUMENTS)) {
        run = write_arguments;
        op->memo = op->type->count;
    } else if (op->code == OP_KEY) {
        run = msgpack_bind_key(op) ? write_key : write_long_key;
    } else if (op->code == TA_KIND_ENUM) {
        op->memo = count_dense(op->type);
    } else if (op->code == TA_KIND_ARRAY) {
        op->memo = (uint32_t)array_length(op->type);
    } else if (op->code == OP_NESTED) {
        op->memo = plan_class_size(op->type);
    }

    /* In a graph, a list of pointers has a form of its own. */
    if (run == write_list && op->type->item->kind == TA_KIND_POINTER)
        run = decline;
    if ((run == write_set || run == write_map) && type_key(op->type)->kind > TA_KIND_ENUM)
        run = decline;
    for (size_t i = 0; run == write_variant && i < op->type->count; i++)
        if (tai_type_is_shadowed(op->type, &op->type->fields[i]))
            run = decline;
    op->run = (void (*)(void))run;
}

const struct plan_backend tai_msgpack_writer = {.bind = bind, .has_keys = true};
