#include "codec/msgpack_usual.h"

/* It bounds the recursion, and how often a byte can be read before the walk gets to it. */
enum { MOST_DEPTH = 4 };

/* A token begins before `safe`. It may turn out to end past `end`, which is checked last. */
struct bounds {
    const uint8_t *safe;
    const uint8_t *end;
    const char *out_end;
};

/* The cursors in the input and in the arena. `in` is NULL to decline. */
struct place {
    const uint8_t *in;
    char *out;
};

#define DECLINED ((struct place){NULL, NULL})

static size_t room_at(const struct bounds *bounds, const char *out)
{
    return (uintptr_t)bounds->out_end - (uintptr_t)out;
}

static NOINLINE struct place get_any_text(const struct bounds *bounds, struct place at, void *value)
{
    bool is_short = (*at.in & 0xe0) == MP_FIXSTR;
    size_t size = is_short ? *at.in & 31 : at.in[1];
    const uint8_t *in = at.in + 2 - is_short;
    if ((!is_short && *at.in != MP_STR8) || (ptrdiff_t)size > bounds->end - in ||
        room_at(bounds, at.out) <= size)
        return DECLINED;
    if (!text_copy_is_plain(at.out, in, size) &&
        (tai_utf8_valid_prefix(in, size) < size || memchr(in, 0, size)))
        return DECLINED;
    at.out[size] = '\0';
    store_pointer(value, at.out);
    return (struct place){in + size, at.out + size + 1};
}

static ALWAYS_INLINE struct place get_text(const struct bounds *bounds, struct place at,
                                           void *value)
{
    size_t size = (size_t)*at.in - MP_FIXSTR;
    lanes low = lanes_load(at.in + 1);
    lanes high = lanes_load(at.in + 17);
    uint32_t plain = lanes_bits(low > 0) | lanes_bits(high > 0) << 16;
    if (unlikely((size_t)__builtin_ctz(~plain | 1U << 31) < size || room_at(bounds, at.out) < 32))
        return get_any_text(bounds, at, value);
    memcpy(at.out, &low, sizeof low);
    memcpy(at.out + 16, &high, sizeof high);
    at.out[size] = '\0';
    store_pointer(value, at.out);
    return (struct place){at.in + 1 + size, at.out + size + 1};
}

static struct place get_struct(const struct bounds *bounds, struct place at, const ta_type *type,
                               char *value, size_t depth);
static struct place get_list(const struct bounds *bounds, struct place at, const ta_type *type,
                             void *value, size_t depth);
static struct place get_optional(const struct bounds *bounds, struct place at, const ta_type *type,
                                 void *value, size_t depth);

static ALWAYS_INLINE struct place get(const struct bounds *bounds, struct place at, unsigned kind,
                                      const ta_type *type, void *value, size_t depth)
{
    if (kind == TA_KIND_STRING)
        return get_text(bounds, at, value);
    if (kind < TA_KIND_STRING)
        return (struct place){msgpack_get_scalar(at.in, kind, value), at.out};
    if (kind == TA_KIND_LIST)
        return get_list(bounds, at, type, value, depth);
    if (kind == TA_KIND_STRUCT)
        return get_struct(bounds, at, type, value, depth);
    return kind == TA_KIND_OPTIONAL ? get_optional(bounds, at, type, value, depth) : DECLINED;
}

static NOINLINE struct place get_optional(const struct bounds *bounds, struct place at,
                                          const ta_type *type, void *value, size_t depth)
{
    if (*at.in == MP_NIL) {
        memset(value, 0, type->size);
        return (struct place){at.in + 1, at.out};
    }
    *optional_flag(type, value) = true;
    return get(bounds, at, type->item->kind, type->item, value, depth);
}

static NOINLINE struct place get_struct(const struct bounds *bounds, struct place at,
                                        const ta_type *type, char *value, size_t depth)
{
    size_t count = type->count;
    if (unlikely(depth == 0 || (type->flags & (TA_FLAG_ARGUMENTS | TA_FLAG_PARTIAL))))
        return DECLINED;
    if (likely(count < 16 && *at.in == MP_FIXMAP + count))
        at.in += 1;
    else if (*at.in == MP_MAP16 && load_be16(at.in + 1) == count)
        at.in += 3;
    else
        return DECLINED;
    for (const ta_field *field = type->fields, *last = field + count; field < last; field++) {
        if (unlikely(at.in >= bounds->safe || !(at.in = msgpack_get_name(at.in, field))))
            return DECLINED;
        at = get(bounds, at, field->type->kind, field->type, value + field->offset, depth - 1);
        if (unlikely(!at.in))
            break;
    }
    return at;
}

/* These stop before the first item that is not usual, and leave `*next` there. */

static ALWAYS_INLINE struct place get_items_of(const struct bounds *bounds, struct place at,
                                               unsigned kind, const ta_type *type, char **next,
                                               const char *last, size_t depth)
{
    const size_t size = type->size;
    char *item = *next;
    for (; item < last && likely(at.in < bounds->safe); item += size) {
        struct place after = get(bounds, at, kind, type, item, depth);
        if (unlikely(!after.in || after.in > bounds->end))
            break;
        at = after;
    }
    *next = item;
    return at;
}

/* The commonest kinds get loops of their own. */
static ALWAYS_INLINE struct place get_items(const struct bounds *bounds, struct place at,
                                            const ta_type *type, char **next, const char *last,
                                            size_t depth)
{
    if (type->kind == TA_KIND_STRING)
        return get_items_of(bounds, at, TA_KIND_STRING, type, next, last, depth);
    if (type->kind == TA_KIND_INT32)
        return get_items_of(bounds, at, TA_KIND_INT32, type, next, last, depth);
    if (type->kind == TA_KIND_INT64)
        return get_items_of(bounds, at, TA_KIND_INT64, type, next, last, depth);
    if (type->kind == TA_KIND_DOUBLE)
        return get_items_of(bounds, at, TA_KIND_DOUBLE, type, next, last, depth);
    return get_items_of(bounds, at, type->kind, type, next, last, depth);
}

static NOINLINE struct place get_list(const struct bounds *bounds, struct place at,
                                      const ta_type *type, void *value, size_t depth)
{
    size_t count = (size_t)*at.in - MP_FIXARRAY;
    size_t size = count * type->item->size;
    if (unlikely(count > 15 || depth == 0 || size + 8 > room_at(bounds, at.out)))
        return DECLINED;
    char *next = at.out + (-(uintptr_t)at.out & 7);
    char *last = next + size;
    memcpy(value, &(struct sequence){next, count}, sizeof(struct sequence));
    at = get_items(bounds, (struct place){at.in + 1, last}, type->item, &next, last, depth - 1);
    return likely(next == last) ? at : DECLINED;
}

/* With a rule that denies, every container is left to the walk, which asks the filter. */
static size_t depth_allowed(const struct decoder *decoder)
{
    const struct walk *walk = &decoder->walk;
    if (unlikely(decoder->filter->deny || walk->depth >= walk->max_depth))
        return 0;
    return size_min(walk->max_depth - walk->depth, MOST_DEPTH);
}

const uint8_t *tai_msgpack_usual(struct decoder *decoder, const uint8_t *in, const ta_type *type,
                                 void *value)
{
    if (unlikely(in >= decoder->safe))
        return NULL;
    struct lease lease = lease_begin(decoder);
    struct bounds bounds = {decoder->safe, decoder->end, lease.end};
    struct place at = get(&bounds, (struct place){in, lease.cursor}, type->kind, type, value,
                          depth_allowed(decoder));
    if (!at.in || unlikely(at.in > bounds.end))
        return NULL;
    lease_end(decoder, (struct lease){at.out, lease.end, 0});
    return at.in;
}

const uint8_t *tai_msgpack_usual_items(struct decoder *decoder, const uint8_t *in,
                                       struct level *level)
{
    const ta_type *type = level->type->item;
    struct lease lease = lease_begin(decoder);
    struct bounds bounds = {decoder->safe, decoder->end, lease.end};
    char *next = level->base + level->index * type->size;
    struct place at = get_items(&bounds, (struct place){in, lease.cursor}, type, &next,
                                level->base + level->count * type->size, depth_allowed(decoder));
    level->index = (size_t)(next - level->base) / type->size;
    lease_end(decoder, (struct lease){at.out, lease.end, 0});
    return at.in;
}
