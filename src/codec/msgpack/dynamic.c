/*
 * The fast loop for reading dynamic values from MessagePack. A *run* keeps its state in registers.
 * It stops at any uncommon value, and leaves that to token.c.
 */
#include "base/text.h"
#include "codec/msgpack/token.h"

/* Where a run resumes after a container. That container is the value before `next`. */
struct resume_point {
    ta_value *next;
    ta_value *last;
};

enum { MAX_RESUME_POINTS = 32 };

/* During a run, the top level's index is stale, and the containers it opens are not in the walk. */
struct read_run {
    ta_value *next;
    ta_value *last;
    struct bump bump;
    size_t items_left;
    struct resume_point *rest;
    struct resume_point *rest_end;
};

static ALWAYS_INLINE struct read_run run_begin(struct decoder *decoder, struct resume_point *rests)
{
    struct walk *walk = &decoder->walk;
    const struct level *top = walk_top(walk);
    ta_value *base = (ta_value *)(void *)top->base;
    size_t room =
        walk->stop > walk->depth ? size_min(walk->stop - walk->depth, MAX_RESUME_POINTS) : 0;
    return (struct read_run){
        base + top->index, base + top->count, bump_begin(decoder), decoder->items_left, rests,
        rests + room};
}

static ALWAYS_INLINE void run_end(struct decoder *decoder, const struct read_run *run,
                                  const struct resume_point *rests)
{
    struct walk *walk = &decoder->walk;
    struct level *top = walk_top(walk);
    for (; rests < run->rest; rests++) {
        const ta_value *open = rests->next - 1;
        bool is_list = open->kind == TA_LIST;
        top->index = (size_t)(rests->next - (ta_value *)(void *)top->base);
        top = walk_push(walk, is_list ? FORM_ITEMS : FORM_PAIRS, top->type, open->as.items,
                        (size_t)open->count << !is_list);
    }
    top->index = (size_t)(run->next - (ta_value *)(void *)top->base);
    decoder->items_left = run->items_left;
    bump_end(decoder, run->bump);
}

static ALWAYS_INLINE const uint8_t *get_short_text(struct read_run *run, const uint8_t *in,
                                                   size_t size)
{
    lanes low = lanes_load(in);
    lanes high = lanes_load(in + 16);
    uint32_t foreign = lanes_bits(low < 0) | lanes_bits(high < 0) << 16 | 1U << 31;
    if (unlikely(bump_room(&run->bump) < 32 || (size_t)__builtin_ctz(foreign) < size))
        return NULL;
    char *text = run->bump.cursor;
    memcpy(text, &low, sizeof low);
    memcpy(text + 16, &high, sizeof high);
    text[size] = '\0';
    arena_fetch(run->bump.ahead, text);
    run->bump.cursor += size + 1;
    value_set(run->next++, TA_STRING, size, (uintptr_t)text);
    return in + size;
}

static ALWAYS_INLINE const uint8_t *get_text(struct read_run *run, const uint8_t *in, size_t size)
{
    char *text = run->bump.cursor;
    if (unlikely(bump_room(&run->bump) <= size || !text_copy_is_plain(text, in, size)))
        return NULL;
    text[size] = '\0';
    arena_fetch(run->bump.ahead, text);
    run->bump.cursor += size + 1;
    value_set(run->next++, TA_STRING, size, (uintptr_t)text);
    return in + size;
}

/* An array that begins with an extension may be a shaped struct. */
static ALWAYS_INLINE const uint8_t *get_container(struct read_run *run, const uint8_t *in,
                                                  bool is_list, size_t count)
{
    size_t children = count << !is_list;
    unsigned kind = is_list ? TA_LIST : TA_DICT;
    if (unlikely(run->rest == run->rest_end || children > run->items_left))
        return NULL;
    if (count == 0) {
        value_set(run->next++, kind, 0, (uintptr_t)tai_decoder_no_items);
        return in;
    }
    ta_value *items = *in != MP_FIXEXT2 ? bump_take(&run->bump, children * sizeof *items) : NULL;
    if (unlikely(!items))
        return NULL;
    run->items_left -= children;
    value_set(run->next++, kind, count, (uintptr_t)items);
    *run->rest++ = (struct resume_point){run->next, run->last};
    run->next = items;
    run->last = items + children;
    return in;
}

static ALWAYS_INLINE const uint8_t *get_scalar(struct read_run *run, unsigned kind,
                                               uint64_t payload, const uint8_t *next,
                                               const uint8_t *end)
{
    if (unlikely(next > end))
        return NULL;
    value_set(run->next++, kind, 0, payload);
    return next;
}

static ALWAYS_INLINE const uint8_t *get_tagged(struct read_run *run, const uint8_t *in,
                                               const uint8_t *end)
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
        return end - in > 3 ? get_container(run, in + 3, *in == MP_ARRAY16, load_be16(in + 1))
                            : NULL;
    default:
        in = msgpack_get_int(in, in + 9, &number);
        return in ? get_scalar(run, TA_INT, (uint64_t)number, in, end) : NULL;
    }
}

/* Reads one value. If it returns NULL, it has changed nothing. */
static ALWAYS_INLINE const uint8_t *run_on(struct read_run *run, const uint8_t *in,
                                           const uint8_t *end)
{
    size_t tag = *in;
    arena_fetch(run->bump.ahead, run->next);
    if (tag < MP_FIXMAP) {
        value_set(run->next++, TA_INT, 0, tag);
        return in + 1;
    }
    if (tag == MP_FLOAT64)
        return get_scalar(run, TA_FLOAT, load_be64(in + 1), in + 9, end);
    if (tag < MP_FIXSTR)
        return get_container(run, in + 1, tag >= MP_FIXARRAY, tag & 15);
    if (tag < MP_NIL)
        return likely(in + (tag - MP_FIXSTR) < end) ? get_short_text(run, in + 1, tag - MP_FIXSTR)
                                                    : NULL;
    return get_tagged(run, in, end);
}

/* Reads the top level until it ends, or until an uncommon value. */
static NOINLINE const uint8_t *read_run(struct decoder *decoder, const uint8_t *in)
{
    const uint8_t *const safe = decoder->safe;
    const uint8_t *const end = decoder->end;
    struct resume_point rests[MAX_RESUME_POINTS];
    struct read_run run = run_begin(decoder, rests);
    while (likely(in < safe)) {
        if (run.next < run.last) {
            const uint8_t *next = run_on(&run, in, end);
            if (unlikely(!next))
                break;
            in = next;
        } else if (likely(run.rest > rests)) {
            run.rest--;
            run.next = run.rest->next;
            run.last = run.rest->last;
        } else {
            break;
        }
    }
    run_end(decoder, &run, rests);
    return in;
}

const uint8_t *tai_msgpack_dynamic_levels(struct decoder *decoder, const uint8_t *in)
{
    struct walk *walk = &decoder->walk;
    while (in && walk->depth > 0 &&
           (walk_top(walk)->form == FORM_ITEMS || walk_top(walk)->form == FORM_PAIRS)) {
        in = read_run(decoder, in);
        struct level *top = walk_top(walk);
        const ta_type *type;
        if (top->index < top->count)
            in = tai_msgpack_dynamic(decoder, in, (ta_value *)(void *)level_next(top, &type));
        else
            walk->depth--;
    }
    return in;
}
