/*
 * The plan backend for reading MessagePack. Each operation ends with a tail call to the next.
 *
 * - The cursor never passes `safe`, so an operation may load DECODER_OVERREAD bytes at it.
 * - An operation charges `bytes_left` and `items_left` exactly as the general reader would.
 * - An operation that does not find its expected form *declines*: the plan stops before that value.
 * - `depth` is how many more levels may be entered. Only entering a level uses the C stack.
 */
#include "codec/common/coerce.h"
#include "codec/msgpack/doubles.h"
#include "codec/msgpack/plan.h"
#include "codec/msgpack/token.h"
#include "value/compare.h"

#define OPERATION(name)                                                                     \
    static NOINLINE const uint8_t *name(const struct op *op, const uint8_t *in, char *base, \
                                        struct decoder *decoder, size_t depth)
#define JUMP(name) name(op, in, base, decoder, depth)
#define NEXT(in) op_read(op_next(op), in, base, decoder, depth)

/* Stopping. */

/* The plan has stopped at or inside the operation's value, and the cursor says where. */
static NOINLINE const uint8_t *unwind(const struct op *op, char *base, struct decoder *decoder)
{
    decoder->walk.half = op->index;
    if (!op->owner)
        return NULL;
    if (op->is_keyed && op->code != OP_KEY && decoder->walk.suspended == 0)
        decoder->cursor -= msgpack_str_bytes(op->owner->fields[op->index].name_size);
    struct level *level = plan_suspend_owner(&decoder->walk, op, base);
    level->mark = level->index > 0 ? UINT64_MAX >> (64 - level->index) : 0;
    return NULL;
}

OPERATION(decline)
{
    (void)depth;
    decoder->cursor = in;
    return unwind(op, base, decoder);
}

OPERATION(read_end)
{
    (void)op, (void)base, (void)decoder, (void)depth;
    return in;
}

/* Leaves. */

/* Reads any leaf, using the general code. If that fails, it returns NULL and charges nothing. */
static NOINLINE const uint8_t *store_leaf(struct decoder *decoder, const uint8_t *in,
                                          const ta_type *type, void *value)
{
    ta_value token;
    size_t bytes_left = decoder->bytes_left;
    in = tai_msgpack_get(in, decoder->safe, &token);
    if (!in || token.kind > TA_EXT ||
        (token.kind == TA_EXT &&
         (token.ext_type != MP_TIMESTAMP_EXT || !tai_msgpack_unpack_time(&token))))
        return NULL;
    if (tai_decoder_store(decoder, type, &token, value))
        return in;
    decoder->bytes_left = bytes_left;
    return NULL;
}

OPERATION(read_leaf)
{
    const uint8_t *next = store_leaf(decoder, in, op->type, base + op->offset);
    return likely(next) ? NEXT(next) : JUMP(decline);
}

/* The second form is for the last value of a plan, and saves the jump to its end. */
#define DEFINE_SCALAR(KIND, type)                                                        \
    OPERATION(read_##KIND)                                                               \
    {                                                                                    \
        const uint8_t *next = msgpack_get_scalar(in, TA_KIND_##KIND, base + op->offset); \
        return likely(next && next <= decoder->safe) ? NEXT(next) : JUMP(read_leaf);     \
    }                                                                                    \
    OPERATION(read_last_##KIND)                                                          \
    {                                                                                    \
        const uint8_t *next = msgpack_get_scalar(in, TA_KIND_##KIND, base + op->offset); \
        return likely(next && next <= decoder->safe) ? next : JUMP(read_leaf);           \
    }

SCALARS(DEFINE_SCALAR)

/* Whether a string can go straight into the arena, which must have `room` to write in. */
static ALWAYS_INLINE bool text_fits(const struct decoder *decoder, size_t size, size_t room)
{
    return likely(size < decoder->bytes_left && room <= decoder->arena->room);
}

/* Commits a string that was copied to the arena's cursor. */
static ALWAYS_INLINE void keep_text(struct decoder *decoder, char *text, size_t size, void *value)
{
    text[size] = '\0';
    store_pointer(value, text);
    decoder->bytes_left -= size + 1;
    arena_take(decoder->arena, size + 1);
}

OPERATION(read_long_text)
{
    bool is_wide = *in == MP_STR16;
    size_t size = is_wide ? load_be16(in + 1) : in[1];
    const uint8_t *text = in + 2 + is_wide;
    if (unlikely((!is_wide && *in != MP_STR8) || (ptrdiff_t)size > decoder->safe - text ||
                 !text_fits(decoder, size, size + 1) ||
                 !tai_utf8_copy(decoder->arena->cursor, text, size)))
        return JUMP(read_leaf);
    keep_text(decoder, decoder->arena->cursor, size, base + op->offset);
    return NEXT(text + size);
}

/* Validates a short string that has been copied, and is not plain ASCII. */
OPERATION(read_accented_text)
{
    if (unlikely(!utf8_check_short(in + 1, *in & 31)))
        return JUMP(decline);
    size_t size = *in & 31;
    keep_text(decoder, decoder->arena->cursor, size, base + op->offset);
    return NEXT(in + 1 + size);
}

/* Copies one or two blocks to the arena's cursor. Returns true if the string is plain ASCII. */
static ALWAYS_INLINE bool copy_blocks(char *to, const uint8_t *text, size_t size, bool both)
{
    lanes low = lanes_load(text);
    __builtin_memcpy(to, &low, sizeof low);
    uint32_t plain = lanes_bits(low > 0);
    if (both) {
        lanes high = lanes_load(text + 16);
        __builtin_memcpy(to + 16, &high, sizeof high);
        plain |= lanes_bits(high > 0) << 16;
    }
    return likely(count_low_ones(plain) >= (unsigned)size);
}

OPERATION(read_text)
{
    size_t size = (size_t)*in - MP_FIXSTR;
    if (size > 31)
        return JUMP(read_long_text);
    if (unlikely(in + size >= decoder->safe) || !text_fits(decoder, size, 32))
        return JUMP(read_leaf);
    char *to = decoder->arena->cursor;
    if (size < 16 ? !copy_blocks(to, in + 1, size, false) : !copy_blocks(to, in + 1, size, true))
        return JUMP(read_accented_text);
    keep_text(decoder, to, size, base + op->offset);
    return NEXT(in + 1 + size);
}

OPERATION(read_enum)
{
    size_t size = (size_t)*in - MP_FIXSTR;
    if (unlikely(size > 16 || in + 1 + size > decoder->safe))
        return JUMP(read_leaf);
    lanes name = lanes_load(in + 1);
    const ta_field *choice = op->type->fields;
    for (const ta_field *last = choice + op->type->count; choice < last; choice++) {
        if (choice->name_size == size &&
            count_low_ones(lanes_bits(name == lanes_load(choice->name))) >= choice->name_size) {
            store_le32(base + op->offset, (uint32_t)choice->offset);
            return NEXT(in + 1 + size);
        }
    }
    return JUMP(read_leaf);
}

/* Nullable values. */

OPERATION(read_void)
{
    return likely(*in == MP_NIL && in < decoder->safe) ? NEXT(in + 1) : JUMP(decline);
}

/* Nil is all zeros, for an optional, a pointer and an object. */
OPERATION(read_nil)
{
    if (*in != MP_NIL || unlikely(in >= decoder->safe))
        return JUMP(decline);
    memset(base + op->offset, 0, op->type->size);
    return op_read(op + op->length, in + 1, base, decoder, depth);
}

OPERATION(read_optional)
{
    if (*in == MP_NIL)
        return JUMP(read_nil);
    *optional_flag(op->type, base + op->offset) = true;
    return NEXT(in);
}

/* Lists, sets, maps and arrays. */

enum { UNUSUAL_STRUCT = TA_FLAG_ARGUMENTS | TA_FLAG_PARTIAL | TA_FLAG_SPORE };

struct container_header {
    const uint8_t *next; /* NULL if the input has another type */
    size_t count;
};

/* `fixed` is MP_FIXARRAY or MP_FIXMAP, and `wide` the tag of the same with a 16-bit count. */
static ALWAYS_INLINE struct container_header get_header(const uint8_t *in, unsigned fixed,
                                                        unsigned wide)
{
    if (likely((size_t)*in - fixed < 16))
        return (struct container_header){in + 1, (size_t)*in - fixed};
    if (*in == wide)
        return (struct container_header){in + 3, load_be16(in + 1)};
    return (struct container_header){*in == wide + 1 ? in + 5 : NULL, load_be32(in + 1)};
}

/* An array that begins with a shape's mark is a struct, not a list. */
static ALWAYS_INLINE struct container_header get_list(const struct decoder *decoder,
                                                      const uint8_t *in)
{
    struct container_header list = get_header(in, MP_FIXARRAY, MP_ARRAY16);
    if (unlikely(!list.next || list.next > decoder->safe ||
                 (shape_is_mark(list.next) && list.count > 0)))
        list.next = NULL;
    return list;
}

/* Allocates items as coercion does. Where that would fail, it returns NULL and charges nothing. */
static ALWAYS_INLINE char *alloc_items(struct decoder *decoder, size_t children, size_t count,
                                       const ta_type *item)
{
    size_t size = size_max(size_multiply(count, item->size), 1);
    if (unlikely(children > decoder->items_left || size > decoder->bytes_left))
        return NULL;
    char *items = arena_alloc(decoder->arena, size);
    if (likely(items)) {
        decoder->items_left -= children;
        decoder->bytes_left -= size;
    }
    return items;
}

struct read_progress {
    const uint8_t *in;
    char *item;
};

static ALWAYS_INLINE struct read_progress get_scalars_of(struct read_progress at, const char *last,
                                                         const uint8_t *safe, unsigned kind,
                                                         size_t size)
{
    for (; at.item < last; at.item += size) {
        const uint8_t *next = msgpack_get_scalar(at.in, kind, at.item);
        if (unlikely(!next || next > safe))
            break;
        at.in = next;
    }
    return at;
}

/* Where the vector code stops, one batch is read singly before it is tried again. */
static NOINLINE struct read_progress get_many_doubles(struct read_progress at, const char *last,
                                                      const uint8_t *safe)
{
    for (const char *pause = at.item; at.item == pause && at.item < last;) {
        size_t groups = size_min((size_t)(last - at.item) / DOUBLES_DECODED,
                                 (size_t)(safe - at.in) / DOUBLES_ENCODED);
        groups = tai_msgpack_get_doubles(at.item, at.in, groups);
        at.in += groups * DOUBLES_ENCODED;
        at.item += groups * DOUBLES_DECODED;
        pause = at.item + size_min((size_t)(last - at.item), DOUBLES_BATCH);
        at = get_scalars_of(at, pause, safe, TA_KIND_DOUBLE, sizeof(double));
    }
    return at;
}

#define GET_SCALARS(KIND, type) \
    case TA_KIND_##KIND:        \
        return get_scalars_of(at, last, safe, TA_KIND_##KIND, sizeof(type));

/* It stops before the first item that is not in its usual form. */
static NOINLINE struct read_progress get_scalars(struct read_progress at, const char *last,
                                                 const uint8_t *safe, unsigned kind)
{
    if (kind == TA_KIND_DOUBLE && last - at.item > DOUBLES_BATCH)
        return get_many_doubles(at, last, safe);
    switch (kind) {
        SCALARS(GET_SCALARS)
    default:
        return at;
    }
}

/* Whether the class filter must be asked before this struct is allocated. */
static ALWAYS_INLINE bool may_be_denied(const struct decoder *decoder, const ta_type *type)
{
    return unlikely(decoder->filter->deny) && type->kind == TA_KIND_STRUCT &&
           !tai_filter_check_declared(decoder->filter, type, decoder->walk.error);
}

struct struct_header {
    const uint8_t *next; /* NULL if no struct begins there */
    size_t count;        /* of values */
    struct shape *shape; /* NULL if it has keys */
};

static ALWAYS_INLINE struct struct_header get_opening(const struct decoder *decoder,
                                                      const uint8_t *in)
{
    struct container_header list = get_header(in, MP_FIXARRAY, MP_ARRAY16);
    if (!list.next) {
        struct container_header map = get_header(in, MP_FIXMAP, MP_MAP16);
        return (struct struct_header){map.next && map.next <= decoder->safe ? map.next : NULL,
                                      map.count, NULL};
    }
    struct shape *shape =
        list.next + 4 <= decoder->safe && shape_is_mark(list.next) && decoder->shapes
            ? shapes_find(decoder->shapes, load_be16(list.next + 2))
            : NULL;
    if (unlikely(!shape || shape->count + 1 != list.count))
        return (struct struct_header){NULL, 0, NULL};
    return (struct struct_header){list.next + 4, shape->count, shape};
}

/* Returns the fields' operations if this plan's struct begins here and is allowed, or else NULL. */
static ALWAYS_INLINE const struct op *fields_at(const struct op *plan, struct struct_header opening,
                                                const struct decoder *decoder, size_t depth)
{
    if (unlikely(!opening.next || opening.count != plan->type->count || depth == 0 ||
                 (opening.shape && !shape_matches(opening.shape, plan->type)) ||
                 may_be_denied(decoder, plan->type)))
        return NULL;
    return opening.shape ? plan + 1 : plan->second;
}

/* Reads consecutive structs with the same header. The header is validated only once. */
static ALWAYS_INLINE struct read_progress get_structs(const struct op *plan,
                                                      struct read_progress at, const char *last,
                                                      struct decoder *decoder, size_t depth)
{
    struct struct_header opening = get_opening(decoder, at.in);
    const struct op *fields = fields_at(plan, opening, decoder, depth);
    if (unlikely(!fields || opening.next - at.in > 7))
        return at;
    const size_t header = (size_t)(opening.next - at.in);
    const uint64_t mask = ((uint64_t)1 << 8 * header) - 1;
    const uint64_t first = load_le64(at.in) & mask;
    const size_t size = plan->type->size;
    do {
        at.in = op_read(fields, at.in + header, at.item, decoder, depth - 1);
        if (unlikely(!at.in))
            break;
        at.item += size;
    } while (at.item < last &&
             likely((load_le64(at.in) & mask) == first && at.in + header <= decoder->safe));
    return at;
}

static COLD const uint8_t *suspend_items(struct decoder *decoder, const ta_type *type, char *items,
                                         const char *item, const char *last)
{
    size_t size = type->item->size;
    plan_suspend(&decoder->walk, FORM_LIST, type, items, (size_t)(item - items) / size,
                 (size_t)(last - items) / size);
    return NULL;
}

static NOINLINE struct read_progress get_each(const struct op *plan, struct read_progress at,
                                              const char *last, struct decoder *decoder,
                                              size_t depth)
{
    const size_t size = plan->type->size;
    while (at.item < last && likely(at.in = op_read(plan, at.in, at.item, decoder, depth))) {
        at.item += size;
        if (plan->code < TA_KIND_STRING)
            at = get_scalars(at, last, decoder->safe, plan->code);
    }
    return at;
}

static ALWAYS_INLINE const uint8_t *get_items(const struct op *op, struct container_header list,
                                              char *items, struct decoder *decoder, size_t depth)
{
    const struct op *plan = op->inner;
    const char *last = items + list.count * plan->type->size;
    struct read_progress at = {list.next, items};
    if (plan->code < TA_KIND_STRING)
        at = get_scalars(at, last, decoder->safe, plan->code);
    else if (plan->code == TA_KIND_STRUCT && !(plan->type->flags & UNUSUAL_STRUCT) &&
             list.count > 1)
        at = get_structs(plan, at, last, decoder, depth);
    if (at.item < last && at.in)
        at = get_each(plan, at, last, decoder, depth);
    return likely(at.in) ? at.in : suspend_items(decoder, op->type, items, at.item, last);
}

static ALWAYS_INLINE const uint8_t *get_entries(const struct op *op, struct container_header map,
                                                char *items, struct decoder *decoder, size_t depth)
{
    const size_t size = op->type->item->size;
    const uint8_t *in = map.next;
    for (char *item = items, *last = items + map.count * size; item < last; item += size) {
        in = op_read(op->inner, in, item, decoder, depth);
        if (unlikely(!in)) {
            size_t index = (size_t)(item - items) / size * 2 + decoder->walk.half;
            plan_suspend(&decoder->walk, FORM_MAP, op->type, items, index, 2 * map.count);
            break;
        }
    }
    return in;
}

OPERATION(read_list)
{
    struct container_header list = get_list(decoder, in);
    const ta_type *item = op->type->item;
    if (unlikely(!list.next || depth == 0 || may_be_denied(decoder, item)))
        return JUMP(decline);
    char *items = alloc_items(decoder, list.count, list.count, item);
    if (unlikely(!items))
        return JUMP(decline);
    sequence_set(base + op->offset, items, list.count);
    in = get_items(op, list, items, decoder, depth - 1);
    return likely(in) ? NEXT(in) : unwind(op, base, decoder);
}

OPERATION(read_array)
{
    struct container_header list = get_list(decoder, in);
    if (unlikely(!list.next || depth == 0 || list.count != op->memo))
        return JUMP(decline);
    in = get_items(op, list, base + op->offset, decoder, depth - 1);
    return likely(in) ? NEXT(in) : unwind(op, base, decoder);
}

/* A set or a map. If the plan stops in it, the check for duplicates takes a level of its own. */
OPERATION(read_unique)
{
    const ta_type *type = op->type;
    bool is_map = op->code == TA_KIND_MAP;
    struct container_header all =
        is_map ? get_header(in, MP_FIXMAP, MP_MAP16) : get_list(decoder, in);
    if (unlikely(!all.next || all.next > decoder->safe || depth < 2 ||
                 (!is_map && may_be_denied(decoder, type->item))))
        return JUMP(decline);
    char *items =
        alloc_items(decoder, size_multiply(all.count, is_map ? 2 : 1), all.count, type->item);
    if (unlikely(!items))
        return JUMP(decline);
    char *value = base + op->offset;
    sequence_set(value, items, all.count);
    in = is_map ? get_entries(op, all, items, decoder, depth - 2)
                : get_items(op, all, items, decoder, depth - 2);
    if (likely(in && (all.count < 2 || tai_compare_check_unique(type, sequence_of(value), NULL,
                                                                decoder->walk.error))))
        return NEXT(in);
    if (in)
        decoder->cursor = in;
    if (all.count >= 2) {
        plan_suspend(&decoder->walk, FORM_AFTER, type, value, 0, 0)->index = 0;
        decoder->walk.afters++;
    }
    return unwind(op, base, decoder);
}

/* Structs and variants. */

OPERATION(read_nested)
{
    in = op_read(op->inner, in, base + op->offset, decoder, depth);
    return likely(in) ? NEXT(in) : unwind(op, base, decoder);
}

/* `memo` is the key's size, with its header. */
OPERATION(read_key)
{
    uint32_t same = lanes_bits(lanes_load(in) == lanes_load(op->key));
    const uint8_t *next = in + op->memo;
    if (unlikely(count_low_ones(same) < op->memo || next > decoder->safe))
        return JUMP(decline);
    return NEXT(next);
}

/* Matches this string, in its shortest form, at `in`. Returns its end, or NULL. */
static const uint8_t *pass_name(const struct decoder *decoder, const uint8_t *in, const char *name,
                                size_t size)
{
    size_t header = size < 32 ? 1 : 2;
    bool is_there = size <= UINT8_MAX && (ptrdiff_t)(header + size) <= decoder->safe - in &&
                    (size < 32 ? *in == MP_FIXSTR + size : *in == MP_STR8 && in[1] == size) &&
                    bytes_equal(in + header, name, size);
    return is_there ? in + header + size : NULL;
}

OPERATION(read_long_key)
{
    const ta_field *field = &op->owner->fields[op->index];
    const uint8_t *next = pass_name(decoder, in, field->name, field->name_size);
    return likely(next) ? NEXT(next) : JUMP(decline);
}

/* For fewer than 16 arguments. `memo` is the tag of an array of that length. */
OPERATION(read_few_arguments)
{
    if (unlikely(*in != op->memo || in >= decoder->safe || shape_is_mark(in + 1) || depth == 0))
        return JUMP(decline);
    return op_read(op_next(op), in + 1, base, decoder, depth - 1);
}

OPERATION(read_arguments)
{
    struct container_header list = get_list(decoder, in);
    if (unlikely(!list.next || list.count != op->type->count || depth == 0))
        return JUMP(decline);
    return op_read(op_next(op), list.next, base, decoder, depth - 1);
}

OPERATION(read_struct)
{
    struct struct_header opening = get_opening(decoder, in);
    const struct op *fields = fields_at(op, opening, decoder, depth);
    if (unlikely(!fields))
        return JUMP(decline);
    if (op->type->flags & TA_FLAG_PARTIAL)
        memset(base, 0, op->type->size);
    return op_read(fields, opening.next, base, decoder, depth - 1);
}

/* A faster form for under 15 fields. `memo` is the first 3 bytes of the shaped struct. */
OPERATION(read_small_struct)
{
    if (unlikely(decoder->filter->deny || depth == 0))
        return JUMP(read_struct);
    if ((load_le32(in) & 0xffffff) == op->memo && likely(decoder->shapes)) {
        const struct shape *shape = shapes_find(decoder->shapes, load_be16(in + 3));
        if (likely(shape && shape->same_as == op->type && in + 5 <= decoder->safe))
            return op_read(op_next(op), in + 5, base, decoder, depth - 1);
    } else if (likely(*in == MP_FIXMAP + op->type->count && in < decoder->safe)) {
        return op_read(op->second, in + 1, base, decoder, depth - 1);
    }
    return JUMP(read_struct);
}

/* A bare string is accepted as a spore's first field. */
OPERATION(read_spore)
{
    const ta_type *type = op->type;
    bool is_text = (*in & 0xe0) == MP_FIXSTR || (*in >= MP_STR8 && *in <= MP_STR32);
    if (!is_text || may_be_denied(decoder, type))
        return JUMP(read_struct);
    for (size_t i = 1; i < type->count; i++) {
        if (type->fields[i].flags & TA_FLAG_REQUIRED)
            return JUMP(decline);
        tai_field_default(&type->fields[i], base);
    }
    const uint8_t *next = store_leaf(decoder, in, type->fields[0].type, base);
    return next ? next : JUMP(decline);
}

/* Reads the type name at `*in`, and returns the first alternative whose struct has that name. */
static ALWAYS_INLINE const ta_field *get_alternative(const struct decoder *decoder,
                                                     const ta_type *variant, const uint8_t **in)
{
    for (const ta_field *field = variant->fields; field < variant->fields + variant->count;
         field++) {
        const char *name = type_behind(field->type)->name;
        size_t size = strlen(name);
        const uint8_t *next = pass_name(decoder, *in, name, size);
        if (next) {
            *in = next;
            return field;
        }
    }
    return NULL;
}

/* Continues in the alternative's plan, whose END also ends the variant. */
OPERATION(read_variant)
{
    if (*in == MP_NIL && in < decoder->safe) {
        memset(base, 0, op->type->size);
        return in + 1;
    }
    struct struct_header opening = get_opening(decoder, in);
    const uint8_t *next = opening.next;
    if (next && !opening.shape)
        next = pass_name(decoder, next, CLASS_KEY, strlen(CLASS_KEY));
    const ta_field *field = next && depth > 0 ? get_alternative(decoder, op->type, &next) : NULL;
    const struct op *held = field ? op + 1 + (field - op->type->fields) : NULL;
    if (!held || !held->memo || opening.count != held->type->count + 1 ||
        (opening.shape && !shape_matches_class(opening.shape, held->type)))
        return JUMP(decline);

    /* The general reader charges for the key and the name, as for any skipped field. */
    size_t skipped = sizeof CLASS_KEY + held->memo;
    if (skipped > decoder->bytes_left ||
        !tai_filter_check_chosen(decoder->filter, held->type->name, held->memo - 1, held->type,
                                 decoder->walk.error))
        return JUMP(decline);
    decoder->bytes_left -= skipped;
    memset(base, 0, op->type->size);
    store_le32(base, held->index + 1U);
    return op_read(opening.shape ? held->inner + 1 : held->inner->second, next, base + held->offset,
                   decoder, depth - 1);
}

/* Binding. */

static read_fn *bind_struct(struct op *op)
{
    const ta_type *type = op->type;
    if (type->flags & TA_FLAG_ARGUMENTS) {
        op->memo = MP_FIXARRAY + type->count;
        return type->count < 16 ? read_few_arguments : read_arguments;
    }
    if ((type->flags & TA_FLAG_SPORE) && type->fields[0].type->kind == TA_KIND_STRING)
        return read_spore;
    op->memo = (MP_FIXARRAY + type->count + 1) | MP_FIXEXT2 << 8 | MARK_EXT << 16;
    return type->count < 15 && !(type->flags & TA_FLAG_PARTIAL) ? read_small_struct : read_struct;
}

#define BIND_SCALAR(KIND, type) [TA_KIND_##KIND] = read_##KIND,
#define BIND_LAST(KIND, type) [TA_KIND_##KIND] = read_last_##KIND,

static void bind(struct op *op)
{
    static read_fn *const by_code[OP_CODES] = {[TA_KIND_VOID] = read_void,
                                               [TA_KIND_STRING] = read_text,
                                               [TA_KIND_BYTES] = read_leaf,
                                               [TA_KIND_TIME] = read_leaf,
                                               [TA_KIND_CHARS] = read_leaf,
                                               [TA_KIND_ENUM] = read_enum,
                                               [TA_KIND_OPTIONAL] = read_optional,
                                               [TA_KIND_LIST] = read_list,
                                               [TA_KIND_SET] = read_unique,
                                               [TA_KIND_MAP] = read_unique,
                                               [TA_KIND_ARRAY] = read_array,
                                               [TA_KIND_POINTER] = read_nil,
                                               [TA_KIND_VARIANT] = read_variant,
                                               [TA_KIND_OBJECT] = read_nil,
                                               [OP_NESTED] = read_nested,
                                               [OP_END] = read_end,
                                               SCALARS(BIND_SCALAR)};
    static read_fn *const last_by_code[OP_CODES] = {SCALARS(BIND_LAST)};
    read_fn *run = by_code[op->code] ? by_code[op->code] : decline;
    if (last_by_code[op->code] && op[1].code == OP_END)
        run = last_by_code[op->code];
    if (op->code == TA_KIND_STRUCT)
        run = bind_struct(op);
    else if (op->code == OP_KEY)
        run = msgpack_bind_key(op) ? read_key : read_long_key;
    else if (op->code == TA_KIND_ARRAY)
        op->memo = (uint32_t)array_length(op->type);
    else if (op->code == OP_NESTED)
        op->memo = plan_class_size(op->type);
    op->run = (void (*)(void))run;
}

const struct plan_backend tai_msgpack_reader = {.bind = bind, .has_keys = true};
