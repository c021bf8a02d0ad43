/*
 * The plan backend for reading JSON. Each operation reads one value, and a container's operation
 * calls those of its members. They accept white space, fields in any order, unknown fields and
 * escapes.
 *
 * - An operation begins at its value's first byte, which is not past `safe`. It may end past the
 *   end of the text, and then no closing bracket follows.
 * - It charges `bytes_left` exactly as the general reader would.
 * - An operation that does not find its expected form *declines*: it returns NULL and leaves no
 *   level.
 * - A container that stops later leaves a level. The cursor is then after its last complete member
 *   or its opening bracket. So the enclosing containers are not read again.
 * - `depth` is how many more levels may be entered.
 */
#include "codec/common/coerce.h"
#include "codec/common/number.h"
#include "codec/json/lists.h"
#include "codec/json/plan.h"
#include "codec/json/token.h"

#define OPERATION(name)                                                                     \
    static NOINLINE const uint8_t *name(const struct op *op, const uint8_t *in, char *base, \
                                        struct decoder *decoder, size_t depth)
#define JUMP(name) name(op, in, base, decoder, depth)

OPERATION(decline)
{
    (void)op, (void)in, (void)base, (void)decoder, (void)depth;
    return NULL;
}

/* tai_json_pass_space with the common cases inline. Only the result may be past `safe`. */
static ALWAYS_INLINE const uint8_t *pass_space(const struct decoder *decoder, const uint8_t *in)
{
    if (*in == ' ' && in[1] > ' ')
        return in + 1;
    const uint8_t *next = in + 1 + count_low_ones(lanes_bits(lanes_load(in + 1) == ' '));
    return likely(*in == '\n' && *next > ' ') ? next : tai_json_pass_space(decoder, in);
}

/* Runs the operation for a value that may have white space before it. `in` is not past `safe`. */
static ALWAYS_INLINE const uint8_t *get_value(const struct op *op, const uint8_t *in, char *base,
                                              struct decoder *decoder, size_t depth)
{
    if (unlikely(*in <= ' ') && (in = pass_space(decoder, in)) >= decoder->safe)
        return NULL;
    return op_read(op, in, base, decoder, depth);
}

/* Leaves. */

/* Reads any leaf in any form, using the general code. */
OPERATION(read_leaf)
{
    (void)depth;
    ta_value token;
    size_t bytes_left = decoder->bytes_left;
    if (in >= decoder->end || json_is_opener(*in) || !(in = tai_json_token(decoder, in, &token)))
        return NULL;
    if (tai_decoder_store(decoder, op->type, &token, base + op->offset))
        return in;
    decoder->bytes_left = bytes_left;
    return NULL;
}

OPERATION(read_bool)
{
    bool is_true = load_le32(in) == load_le32("true");
    if (!is_true && unlikely(*in != 'f' || load_le32(in + 1) != load_le32("alse")))
        return JUMP(decline);
    *(bool *)(base + op->offset) = is_true;
    return in + 5 - is_true;
}

#define DEFINE_INTEGER(name, type, min, max)                                      \
    OPERATION(name)                                                               \
    {                                                                             \
        int64_t number;                                                           \
        const uint8_t *next = number_get_integer(in, &number);                    \
        if (unlikely(!next || number < (min) || number > (max)))                  \
            return JUMP(read_leaf);                                               \
        __builtin_memcpy(base + op->offset, &(type){(type)number}, sizeof(type)); \
        return next;                                                              \
    }

/* number_get_integer takes 18 digits at most. */
#define LARGEST_SHORT_INTEGER 999999999999999999

DEFINE_INTEGER(read_int8, int8_t, INT8_MIN, INT8_MAX)
DEFINE_INTEGER(read_int16, int16_t, INT16_MIN, INT16_MAX)
DEFINE_INTEGER(read_int32, int32_t, INT32_MIN, INT32_MAX)
DEFINE_INTEGER(read_int64, int64_t, -LARGEST_SHORT_INTEGER, LARGEST_SHORT_INTEGER)
DEFINE_INTEGER(read_uint8, uint8_t, 0, UINT8_MAX)
DEFINE_INTEGER(read_uint16, uint16_t, 0, UINT16_MAX)
DEFINE_INTEGER(read_uint32, uint32_t, 0, UINT32_MAX)
DEFINE_INTEGER(read_uint64, uint64_t, 0, LARGEST_SHORT_INTEGER)

OPERATION(read_double)
{
    ta_value number;
    const uint8_t *next = number_get_short(in, &number);
    if (unlikely(!next))
        return JUMP(read_leaf);
    *(double *)(void *)(base + op->offset) =
        number.kind == TA_INT ? (double)number.as.integer : number.as.real;
    return next;
}

/* Commits a string that was copied to the arena's cursor. Returns false if it is over the limit. */
static ALWAYS_INLINE bool keep_text(struct decoder *decoder, size_t size, void *value)
{
    if (unlikely(size >= decoder->bytes_left))
        return false;
    decoder->bytes_left -= size + 1;
    char *text = arena_take(decoder->arena, size + 1);
    text[size] = '\0';
    store_pointer(value, text);
    return true;
}

/* Reads a string of any length, with escapes or non-ASCII text, if it fits the arena's chunk. */
OPERATION(read_any_text)
{
    uint8_t *const text = (uint8_t *)decoder->arena->cursor;
    const size_t room = decoder->arena->room;
    const uint8_t *at = in + 1;
    uint32_t accents = 0;
    for (size_t size = 0; likely(at < decoder->safe && size + 2 * sizeof(lanes) <= room);) {
        lanes block = lanes_load(at);
        __builtin_memcpy(text + size, &block, sizeof block);
        uint32_t high = lanes_bits(block < 0);
        uint32_t stops = lanes_bits(json_lanes_unusual(block)) & ~high;
        size_t run = (size_t)__builtin_ctz(stops | 1U << sizeof block);
        accents |= high & (stops - 1) & ~stops;
        at += run;
        size += run;
        if (!stops)
            continue;
        if (*at == '"') {
            size_t raw = (size_t)(at - in) - 1;
            bool is_valid =
                !accents || (raw < UTF8_BLOCK ? utf8_check_short(in + 1, raw)
                                              : tai_utf8_valid_prefix(in + 1, raw) == raw);
            return likely(is_valid && keep_text(decoder, size, base + op->offset)) ? at + 1 : NULL;
        }
        struct escape escape =
            tai_json_get_escape(at, at + 2 * (size_t)JSON_ESCAPE_BYTES, text + size);
        if (escape.problem || text[size] == '\0')
            return NULL;
        at += escape.read;
        size += escape.written;
    }
    return JUMP(read_leaf);
}

/* Most strings are plain ASCII, and end within three blocks. */
OPERATION(read_text)
{
    if (unlikely(*in != '"'))
        return NULL;
    if (unlikely(decoder->arena->room < 3 * sizeof(lanes)))
        return JUMP(read_leaf);
    char *text = decoder->arena->cursor;
#pragma GCC unroll 3
    for (size_t size = 0; size < 3 * sizeof(lanes); size += sizeof(lanes)) {
        lanes block = lanes_load(in + 1 + size);
        __builtin_memcpy(text + size, &block, sizeof block);
        uint32_t stops = lanes_bits(json_lanes_unusual(block));
        if (!stops)
            continue;
        size += (unsigned)__builtin_ctz(stops);
        if (unlikely(in[1 + size] != '"'))
            break;
        return keep_text(decoder, size, base + op->offset) ? in + size + 2 : NULL;
    }
    return JUMP(read_any_text);
}

OPERATION(read_enum)
{
    const uint8_t *end = *in == '"' ? json_plain_end(in, decoder->safe) : NULL;
    const ta_field *choice = op->type->fields;
    for (const ta_field *last = choice + op->type->count; end && choice < last; choice++) {
        if (choice->name_size == (size_t)(end - in - 1) &&
            bytes_equal(choice->name, in + 1, choice->name_size)) {
            store_le32(base + op->offset, (uint32_t)choice->offset);
            return end + 1;
        }
    }
    return JUMP(read_leaf);
}

/* Nullable values. */

static ALWAYS_INLINE bool is_null(const uint8_t *in)
{
    return load_le32(in) == load_le32("null");
}

OPERATION(read_void)
{
    return is_null(in) ? in + 4 : JUMP(decline);
}

/* Null is all zeros, for an optional, a pointer, a variant and an object. */
OPERATION(read_null)
{
    if (!is_null(in))
        return JUMP(decline);
    memset(base + op->offset, 0, op->type->size);
    return in + 4;
}

OPERATION(read_optional)
{
    if (*in == 'n')
        return JUMP(read_null);
    *optional_flag(op->type, base + op->offset) = true;
    return op_read(op + 1, in, base, decoder, depth);
}

/* Whether the class filter denies a struct. It is asked before the struct is allocated. */
static ALWAYS_INLINE bool is_denied(const struct decoder *decoder, const ta_type *type)
{
    return unlikely(decoder->filter->deny) && type->kind == TA_KIND_STRUCT &&
           !(type->flags & TA_FLAG_ARGUMENTS) &&
           !tai_filter_check_declared(decoder->filter, type, decoder->walk.error);
}

/* Whether the object's first key could be that of a reference, or of data that looks like one. */
static ALWAYS_INLINE bool may_be_reference(const uint8_t *quote)
{
    return unlikely(quote[1] == '$' || quote[1] == '\\');
}

/* may_be_reference, from the opening brace. It is also true if the key is too near the end. */
static ALWAYS_INLINE bool may_open_reference(const struct decoder *decoder, const uint8_t *brace)
{
    const uint8_t *in = brace + 1;
    json_peek(decoder, &in);
    return unlikely(in >= decoder->safe) || may_be_reference(in);
}

/* Allocates the pointer's target. A reference has no target of its own, so it declines first. */
OPERATION(read_pointer)
{
    if (*in == 'n')
        return JUMP(read_null);
    if (*in == '{' && may_open_reference(decoder, in))
        return NULL;
    const ta_type *type = op->type->item;
    const struct op *plan = plans_find(&decoder->json.plans, &tai_json_reader, type);
    char *target = plan && !is_denied(decoder, type) ? decoder_alloc(decoder, type->size) : NULL;
    if (!target)
        return NULL;
    store_pointer(base + op->offset, target);
    in = op_read(plan, in, target, decoder, depth);
    if (unlikely(!in) && decoder->walk.suspended == 0)
        decoder->bytes_left += type->size;
    return in;
}

/* Containers. */

/* Stops the plan in a container, whose first `whole` children end at `in`. */
static COLD struct level *suspend(struct decoder *decoder, const uint8_t *in, enum form form,
                                  const ta_type *type, const void *base, size_t whole)
{
    bool is_innermost = decoder->walk.suspended == 0;
    if (is_innermost)
        decoder->cursor = in;
    struct level *level = plan_suspend(&decoder->walk, form, type, base, whole, 0);
    level->index += form == FORM_MAP && !is_innermost;
    level->field = NULL;
    return level;
}

/* Skips white space and this byte. Returns NULL if it is absent, or too near the end. */
static ALWAYS_INLINE const uint8_t *pass_byte(const struct decoder *decoder, const uint8_t *in,
                                              unsigned byte)
{
    if (likely(in < decoder->safe && *in == byte))
        return in + 1;
    in = tai_json_pass_space(decoder, in);
    return in < decoder->safe && *in == byte ? in + 1 : NULL;
}

/* Skips the closing bracket, if it comes next. */
static ALWAYS_INLINE const uint8_t *pass_closer(const struct decoder *decoder, const uint8_t *in,
                                                unsigned closer)
{
    return json_peek(decoder, &in) == closer ? in + 1 : NULL;
}

/* Reads a map's string key and its value. `in` is after the brace or the comma. */
static ALWAYS_INLINE const uint8_t *get_entry(const struct op *plan, const uint8_t *in, char *entry,
                                              struct decoder *decoder, size_t depth)
{
    size_t bytes_left = decoder->bytes_left;
    in = get_value(plan, in, entry, decoder, depth);
    in = likely(in) ? pass_byte(decoder, in, ':') : NULL;
    in = likely(in) ? get_value(plan + 1, in, entry, decoder, depth) : NULL;
    if (unlikely(!in) && decoder->walk.suspended == 0)
        decoder->bytes_left = bytes_left;
    return in;
}

static COLD const uint8_t *suspend_list(const struct op *op, const uint8_t *in, char *base,
                                        struct decoder *decoder, size_t list, size_t count,
                                        bool is_map)
{
    const void *items = buffer_items(&decoder->json.lists, struct buffer)[list].bytes;
    struct level *level =
        suspend(decoder, in, is_map ? FORM_MAP : FORM_LIST, op->type, items, count << is_map);
    level->source = base + op->offset;
    return NULL;
}

/* Reads the items of a list, a set or a map. `in` is after its opening bracket. */
static ALWAYS_INLINE const uint8_t *gather(const struct op *op, const uint8_t *in, char *base,
                                           struct decoder *decoder, size_t depth, bool is_map)
{
    const size_t list = decoder->json.open_lists;
    if (unlikely(!json_list_open(decoder)))
        return NULL;
    const size_t size = op->type->item->size;
    const unsigned closer = is_map ? '}' : ']';
    size_t count = 0;
    const uint8_t *next = json_peek(decoder, &in) == closer || in >= decoder->safe ? NULL : in;
    while (next) {
        char *item = json_list_room(decoder, count * size, size);
        if (unlikely(!item))
            break;
        item += count * size;
        next = is_map ? get_entry(op->inner, next, item, decoder, depth - 1)
                      : get_value(op->inner, next, item, decoder, depth - 1);
        if (unlikely(!next))
            break;
        count++;
        in = next;
        next = pass_byte(decoder, in, ',');
    }
    next = likely(decoder->walk.suspended == 0) ? pass_closer(decoder, in, closer) : NULL;
    if (likely(next && tai_json_close_list(decoder, op->type, count, base + op->offset)))
        return next;
    return suspend_list(op, in, base, decoder, list, count, is_map);
}

/* A map may also come as a list of its entries. That is left to the general reader. */
OPERATION(read_list)
{
    if (unlikely(*in != '[' || in >= decoder->safe || depth == 0 ||
                 is_denied(decoder, op->type->item)))
        return NULL;
    return gather(op, in + 1, base, decoder, depth, false);
}

OPERATION(read_map)
{
    if (unlikely(*in != '{' || depth == 0) || may_open_reference(decoder, in))
        return NULL;
    return gather(op, in + 1, base, decoder, depth, true);
}

/* Reads the `count` values of an array or an argument list. `in` is at the opening bracket. */
static ALWAYS_INLINE const uint8_t *get_fixed(const struct op *op, const uint8_t *opener,
                                              char *base, struct decoder *decoder, size_t depth,
                                              enum form form, size_t count)
{
    if (unlikely(*opener != '[' || opener >= decoder->safe || depth == 0))
        return NULL;
    const struct op *child = form == FORM_FIELDS ? op + 1 : op->inner;
    const uint8_t *in = opener + 1;
    size_t whole = 0;
    for (char *item = base; whole < count; whole++) {
        const uint8_t *next = whole == 0 ? in : pass_byte(decoder, in, ',');
        if (unlikely(!next || !(next = get_value(child, next, item, decoder, depth - 1))))
            break;
        in = next;
        if (form == FORM_FIELDS)
            child += child->length;
        else
            item += op->type->item->size;
    }
    const uint8_t *end = likely(whole == count) ? pass_closer(decoder, in, ']') : NULL;
    if (unlikely(!end)) {
        struct level *level = suspend(decoder, in, form, op->type, base, whole);
        level->count = count;
        level->at = (size_t)(opener - decoder->start);
    }
    return end;
}

/* `memo` is its length. */
OPERATION(read_array)
{
    return get_fixed(op, in, base + op->offset, decoder, depth, FORM_LIST, op->memo);
}

/* Structs and variants. */

OPERATION(read_nested)
{
    return op_read(op->inner, in, base + op->offset, decoder, depth);
}

/* How far a struct has been read. */
struct struct_progress {
    const uint8_t *in;    /* after its last complete member, or at its brace */
    const struct op *key; /* of the current field, or of the likely next one */
    uint64_t seen;        /* a bit for each field that has been read */
    size_t members;
};

static COLD const uint8_t *suspend_struct(const ta_type *type, char *base, struct decoder *decoder,
                                          const struct struct_progress *at)
{
    bool has_begun = decoder->walk.suspended > 0;
    bool is_at_brace = !has_begun && at->members == 0;
    if (is_at_brace && may_open_reference(decoder, at->in))
        return NULL;
    struct level *level =
        suspend(decoder, at->in + is_at_brace, FORM_NAMED, type, base, at->members);
    level->field = has_begun ? &type->fields[at->key->index] : NULL;
    level->mark = at->seen | (has_begun ? (uint64_t)1 << at->key->index : 0);
    return NULL;
}

/* Whether the KEY's bytes are at `in`. Bytes whose bits are set in `ignored` may differ. */
static ALWAYS_INLINE bool key_is_at(const struct op *key, const uint8_t *in, uint32_t ignored)
{
    return count_low_ones(lanes_bits(lanes_load(in) == lanes_load(key->key)) | ignored) >=
           key->memo;
}

/*
 * Skips a key and its colon, and sets `*key` to the field's KEY, or to NULL for an unknown field.
 * It tries `*key` first. Returns NULL if the key is not plain ASCII.
 */
static ALWAYS_INLINE const uint8_t *get_key(const struct op *plan, const uint8_t *quote,
                                            const struct decoder *decoder, const struct op **key)
{
    const struct op *guess = *key;
    if (guess->memo > 0 && quote + guess->memo <= decoder->safe && key_is_at(guess, quote - 1, 1))
        return quote + guess->memo - 1;
    const uint8_t *end = *quote == '"' ? json_plain_end(quote, decoder->safe) : NULL;
    if (unlikely(!end))
        return NULL;
    const ta_field *field = tai_type_field(plan->type, quote + 1, (size_t)(end - quote) - 1);
    *key = field ? plan->second : NULL;
    for (const ta_field *before = plan->type->fields; field && before < field; before++)
        *key = json_next_key(*key);
    return pass_byte(decoder, end + 1, ':');
}

/* Reads the next member. Returns false if the plan must stop. */
static ALWAYS_INLINE bool get_member(const struct op *plan, struct struct_progress *at, char *base,
                                     struct decoder *decoder, size_t depth)
{
    const uint8_t *in = at->members == 0 ? at->in + 1 : pass_byte(decoder, at->in, ',');
    if (!in || json_peek(decoder, &in) != '"' || unlikely(in >= decoder->safe) ||
        (at->members == 0 && may_be_reference(in)))
        return false;
    const struct op *key = at->key;
    if (unlikely(!(in = get_key(plan, in, decoder, &key))))
        return false;
    if (key) {
        at->key = key;
        if (unlikely(!(in = get_value(key + 1, in, base, decoder, depth - 1))))
            return false;
        at->seen |= (uint64_t)1 << key->index;
        at->key = json_next_key(key);
    } else if ((plan->type->flags & (TA_FLAG_STRICT | TA_FLAG_ARGUMENTS)) ||
               !(in = tai_json_skip(decoder, in))) {
        return false;
    }
    at->in = in;
    at->members++;
    return true;
}

/* Reads the rest of a struct, with its fields in any order. */
static NOINLINE const uint8_t *get_members(const struct op *plan,
                                           const struct struct_progress *from, char *base,
                                           struct decoder *decoder, size_t depth)
{
    struct struct_progress at = *from;
    while (get_member(plan, &at, base, decoder, depth))
        continue;
    const ta_type *type = plan->type;
    const uint8_t *end =
        decoder->walk.suspended == 0 ? pass_closer(decoder, at.in + (at.members == 0), '}') : NULL;
    if (likely(end) && (at.seen + 1 == (uint64_t)2 << (type->count - 1) % 64 ||
                        tai_coerce_missing(decoder, type, base, at.seen)))
        return end;
    return suspend_struct(type, base, decoder,
                          &(struct struct_progress){at.in, at.key, at.seen, at.members});
}

/*
 * Leaves the in-order fast path at `key`. `has_stopped` means that the plan stopped in its value.
 */
static NOINLINE const uint8_t *leave_order(const struct op *plan, const uint8_t *in, char *base,
                                           struct decoder *decoder, size_t depth,
                                           const struct op *key, bool has_stopped)
{
    size_t whole = key->code == OP_END ? plan->type->count : key->index;
    struct struct_progress at = {in, key, whole > 0 ? UINT64_MAX >> (64 - whole) : 0, whole};
    return has_stopped ? suspend_struct(plan->type, base, decoder, &at)
                       : get_members(plan, &at, base, decoder, depth);
}

/* Matches the KEY at `in`, with white space after its brace or comma. Returns its end, or NULL. */
static ALWAYS_INLINE const uint8_t *pass_spaced_key(const struct decoder *decoder,
                                                    const struct op *key, const uint8_t *in)
{
    if (in >= decoder->safe || *in != key->key[0] || in[1] > ' ')
        return NULL;
    in = pass_space(decoder, in + 1) - 1;
    return in + key->memo <= decoder->safe && key_is_at(key, in, 1) ? in + key->memo : NULL;
}

/* The fast path continues while the keys come in declared order. An END's `memo` is 0. */
OPERATION(read_struct)
{
    if (unlikely(*in != '{' || depth == 0 || is_denied(decoder, op->type)))
        return NULL;
    const struct op *key = op->second;
    for (; key->memo > 0; key = json_next_key(key)) {
        const uint8_t *next = in + key->memo;
        if (unlikely(next > decoder->safe || !key_is_at(key, in, 0)) &&
            !(next = pass_spaced_key(decoder, key, in)))
            break;
        if (unlikely(!(next = get_value(key + 1, next, base, decoder, depth - 1))))
            return leave_order(op, in, base, decoder, depth, key, true);
        in = next;
    }
    if (likely(key->code == OP_END && in < decoder->end && *in == '}'))
        return in + 1;
    const uint8_t *end =
        key->code == OP_END && key != op->second && in < decoder->safe && *in <= ' '
            ? pass_space(decoder, in)
            : decoder->end;
    return end < decoder->end && *end == '}'
               ? end + 1
               : leave_order(op, in, base, decoder, depth, key, false);
}

OPERATION(read_partial_struct)
{
    memset(base, 0, op->type->size);
    return JUMP(read_struct);
}

OPERATION(read_arguments)
{
    if (*in == '{')
        return JUMP(read_struct);
    return get_fixed(op, in, base, decoder, depth, FORM_FIELDS, op->type->count);
}

/* Reads the type name in an object's first pair. Returns its closing quote, or NULL. */
static const uint8_t *get_class(const struct decoder *decoder, const uint8_t *in, const char **name)
{
    const size_t size = strlen(JSON_CLASS_KEY);
    if (*in++ != '{' || json_peek(decoder, &in) != '"' || in + size >= decoder->safe ||
        memcmp(in, JSON_CLASS_KEY, size) != 0)
        return NULL;
    in += size;
    if (json_peek(decoder, &in) != '"')
        return NULL;
    *name = (const char *)in + 1;
    return json_plain_end(in, decoder->safe);
}

/* An alternative's `memo` is the size of its name with the NUL, or 0 if no plan can enter it. */
OPERATION(read_variant)
{
    if (*in == 'n')
        return JUMP(read_null);
    const char *name;
    const uint8_t *end = depth > 0 ? get_class(decoder, in, &name) : NULL;
    if (!end)
        return NULL;
    size_t size = (size_t)((const char *)end - name);
    const struct op *held = op + 1;
    while (held->code != OP_END &&
           !text_is(name, size, type_behind(op->type->fields[held->index].type)->name))
        held++;
    if (!held->memo || is_denied(decoder, held->type) ||
        !tai_filter_check_chosen(decoder->filter, name, size, held->type, decoder->walk.error))
        return NULL;
    memset(base, 0, op->type->size);
    store_le32(base, held->index + 1U);
    struct struct_progress at = {end + 1, held->inner->second, 0, 1};
    return get_members(held->inner, &at, base + held->offset, decoder, depth);
}

/* Binding. */

static void bind(struct op *op)
{
    static read_fn *const by_code[OP_CODES] = {
        [TA_KIND_VOID] = read_void,       [TA_KIND_BOOL] = read_bool,
        [TA_KIND_INT8] = read_int8,       [TA_KIND_INT16] = read_int16,
        [TA_KIND_INT32] = read_int32,     [TA_KIND_INT64] = read_int64,
        [TA_KIND_UINT8] = read_uint8,     [TA_KIND_UINT16] = read_uint16,
        [TA_KIND_UINT32] = read_uint32,   [TA_KIND_UINT64] = read_uint64,
        [TA_KIND_FLOAT] = read_leaf,      [TA_KIND_DOUBLE] = read_double,
        [TA_KIND_STRING] = read_text,     [TA_KIND_BYTES] = read_leaf,
        [TA_KIND_TIME] = read_leaf,       [TA_KIND_CHARS] = read_leaf,
        [TA_KIND_ENUM] = read_enum,       [TA_KIND_OPTIONAL] = read_optional,
        [TA_KIND_LIST] = read_list,       [TA_KIND_SET] = read_list,
        [TA_KIND_MAP] = read_map,         [TA_KIND_ARRAY] = read_array,
        [TA_KIND_STRUCT] = read_struct,   [TA_KIND_POINTER] = read_pointer,
        [TA_KIND_VARIANT] = read_variant, [TA_KIND_OBJECT] = read_null,
        [OP_NESTED] = read_nested};
    read_fn *run = by_code[op->code] ? by_code[op->code] : decline;
    if (op->code == OP_KEY)
        json_bind_key(op);
    else if (op->code == TA_KIND_ARRAY)
        op->memo = (uint32_t)array_length(op->type);
    else if (op->code == OP_NESTED)
        op->memo = json_class_size(op->type);
    else if (op->code == TA_KIND_STRUCT && (op->type->flags & TA_FLAG_ARGUMENTS))
        run = read_arguments;
    else if (op->code == TA_KIND_STRUCT && (op->type->flags & TA_FLAG_PARTIAL))
        run = read_partial_struct;
    else if (op->code == TA_KIND_MAP && type_key(op->type)->kind != TA_KIND_STRING)
        run = decline;
    op->run = (void (*)(void))run;
}

const struct plan_backend tai_json_reader = {.bind = bind, .has_keys = true};
