/*
 * Reading dynamic values from MessagePack, in runs that keep their state in registers. A run stops
 * at whatever is not usual, and leaves that value to msgpack_token.c.
 */
#include "base/text.h"
#include "codec/msgpack_token.h"

/* Its level's index is out of date while it lasts. */
struct run {
    ta_value *next;
    ta_value *last;
    struct lease lease;
};

static ALWAYS_INLINE void run_resume(struct run *run, const struct level *level)
{
    run->next = (ta_value *)(void *)level->base + level->index;
    run->last = (ta_value *)(void *)level->base + level->count;
}

static ALWAYS_INLINE const uint8_t *get_short_text(struct run *run, const uint8_t *in, size_t size)
{
    lanes low = lanes_load(in);
    lanes high = lanes_load(in + 16);
    uint32_t foreign = lanes_bits(low < 0) | lanes_bits(high < 0) << 16 | 1U << 31;
    if (unlikely(lease_room(&run->lease) < 32 || (size_t)__builtin_ctz(foreign) < size))
        return NULL;
    char *text = run->lease.cursor;
    memcpy(text, &low, sizeof low);
    memcpy(text + 16, &high, sizeof high);
    text[size] = '\0';
    run->lease.cursor += size + 1;
    value_set(run->next++, TA_STRING, size, (uintptr_t)text);
    return in + size;
}

static ALWAYS_INLINE const uint8_t *get_text(struct run *run, const uint8_t *in, size_t size)
{
    char *text = run->lease.cursor;
    if (unlikely(lease_room(&run->lease) <= size || !text_copy_is_plain(text, in, size)))
        return NULL;
    text[size] = '\0';
    run->lease.cursor += size + 1;
    value_set(run->next++, TA_STRING, size, (uintptr_t)text);
    return in + size;
}

/* An array that begins with an extension may be a shaped struct. */
static ALWAYS_INLINE const uint8_t *get_container(struct decoder *decoder, struct run *run,
                                                  const uint8_t *in, bool is_list, size_t count)
{
    struct walk *walk = &decoder->walk;
    size_t children = count << !is_list;
    unsigned kind = is_list ? TA_LIST : TA_DICT;
    if (unlikely(walk->depth >= walk->stop || children > decoder->items_left))
        return NULL;
    if (count == 0) {
        value_set(run->next++, kind, 0, (uintptr_t)tai_decoder_no_items);
        return in;
    }
    ta_value *items = *in != MP_FIXEXT2 ? lease_take(&run->lease, children * sizeof *items) : NULL;
    if (unlikely(!items))
        return NULL;
    decoder->items_left -= children;
    value_set(run->next++, kind, count, (uintptr_t)items);
    struct level *top = walk_top(walk);
    top->index = (size_t)(run->next - (ta_value *)(void *)top->base);
    walk_push(walk, is_list ? FORM_ITEMS : FORM_PAIRS, top->type, items, children);
    run->next = items;
    run->last = items + children;
    return in;
}

static ALWAYS_INLINE const uint8_t *get_scalar(struct run *run, unsigned kind, uint64_t payload,
                                               const uint8_t *next, const uint8_t *end)
{
    if (unlikely(next > end))
        return NULL;
    value_set(run->next++, kind, 0, payload);
    return next;
}

static ALWAYS_INLINE const uint8_t *get_tagged(struct decoder *decoder, struct run *run,
                                               const uint8_t *in, const uint8_t *end)
{
    double real = 0;
    int64_t number = 0;
    switch (*in) {
    case MP_NIL:
        return get_scalar(run, TA_NIL, 0, in + 1, end);
    case MP_FALSE:
    case MP_TRUE:
        return get_scalar(run, TA_BOOL, *in & 1, in + 1, end);
    case MP_FLOAT32:
        msgpack_get_real(in, in + 9, &real);
        return get_scalar(run, TA_FLOAT, load_le64(&real), in + 5, end);
    case MP_UINT8:
        return get_scalar(run, TA_INT, in[1], in + 2, end);
    case MP_UINT16:
        return get_scalar(run, TA_INT, load_be16(in + 1), in + 3, end);
    case MP_UINT32:
        return get_scalar(run, TA_INT, load_be32(in + 1), in + 5, end);
    case MP_STR8:
        return in[1] + 2 <= end - in ? get_text(run, in + 2, in[1]) : NULL;
    case MP_ARRAY16:
    case MP_MAP16:
        return end - in > 3
                   ? get_container(decoder, run, in + 3, *in == MP_ARRAY16, load_be16(in + 1))
                   : NULL;
    default:
        in = msgpack_get_int(in, in + 9, &number);
        return in ? get_scalar(run, TA_INT, (uint64_t)number, in, end) : NULL;
    }
}

/* On NULL it has changed nothing. */
static ALWAYS_INLINE const uint8_t *run_on(struct decoder *decoder, struct run *run,
                                           const uint8_t *in, const uint8_t *end)
{
    size_t tag = *in;
    if (tag < MP_FIXMAP) {
        value_set(run->next++, TA_INT, 0, tag);
        return in + 1;
    }
    if (tag == MP_FLOAT64)
        return get_scalar(run, TA_FLOAT, load_be64(in + 1), in + 9, end);
    if (tag < MP_FIXSTR)
        return get_container(decoder, run, in + 1, tag >= MP_FIXARRAY, tag & 15);
    if (tag < MP_NIL)
        return likely(in + (tag - MP_FIXSTR) < end) ? get_short_text(run, in + 1, tag - MP_FIXSTR)
                                                    : NULL;
    return get_tagged(decoder, run, in, end);
}

const uint8_t *tai_msgpack_dynamic_levels(struct decoder *decoder, const uint8_t *in)
{
    struct walk *walk = &decoder->walk;
    const uint8_t *const safe = decoder->safe;
    const uint8_t *const end = decoder->end;
    struct run run = {.lease = lease_begin(decoder)};
    while (walk->depth > 0 &&
           (walk_top(walk)->form == FORM_ITEMS || walk_top(walk)->form == FORM_PAIRS)) {
        run_resume(&run, walk_top(walk));
        while (likely(run.next < run.last && in < safe)) {
            const uint8_t *next = run_on(decoder, &run, in, end);
            if (unlikely(!next))
                break;
            in = next;
        }
        if (likely(run.next == run.last)) {
            walk->depth--;
            continue;
        }
        struct level *top = walk_top(walk);
        top->index = (size_t)(run.next - (ta_value *)(void *)top->base) + 1;
        lease_end(decoder, run.lease);
        if (!(in = tai_msgpack_dynamic(decoder, in, run.next)))
            return NULL;
        run.lease = lease_begin(decoder);
    }
    lease_end(decoder, run.lease);
    return in;
}
