/*
 * The general encoding walk. Each format includes this file once, after it has defined:
 *
 *     FORMAT_IS_TEXT                    true for JSON
 *     FORMAT_PLANS, FORMAT_WRITER       its cache of plans, and their backend
 *     FORMAT_NORMALIZE                  its normalize_fn, or NULL if values read back unchanged
 *
 * It also defines these functions, which may assume ENCODER_SLACK bytes of room:
 *
 *     put_nil, put_bool, put_int, put_uint, put_double, put_float, put_time
 *     put_string, put_bytes, put_ext    make more room themselves
 *     put_plain                         a string that fits; NULL if it needs validating
 *     put_short_name                    a declared name as a key; NULL likewise
 *     open_list, open_dict, close_list, close_dict
 *     open_shaped                       a struct without keys
 *     open_links                        a list of pointers, in a graph
 *     put_empty                         a list or a dictionary without items
 *     end_key, put_colon, end_value     punctuation
 *     put_first, put_again              for what is shared
 *
 * Consecutive leaves are written by fast loops that keep their state in registers. Such a loop
 * leaves every uncommon value to the slow path, which alone reports errors.
 */

static uint8_t *put_value(struct encoder *encoder, uint8_t *out, const ta_type *type,
                          const void *value);

static ALWAYS_INLINE bool form_is_list(enum form form)
{
    return form == FORM_FIELDS || form == FORM_LIST || form == FORM_ITEMS;
}

static ALWAYS_INLINE struct level *push(struct encoder *encoder, const uint8_t *out, enum form form,
                                        const ta_type *type, const void *base, size_t count)
{
    struct level *level = walk_push(&encoder->walk, form, type, base, count);
    if (FORMAT_IS_TEXT && likely(level))
        level->at = (size_t)(out - encoder->sink->start);
    return level;
}

static uint8_t *enter(struct encoder *encoder, uint8_t *out, enum form form, const ta_type *type,
                      const void *base, size_t count)
{
    if (unlikely(count >= UINT32_MAX - 1))
        return tai_encoder_refuse(encoder, TA_ELIMIT, "a list or map has 2^32 - 2 items or more");
    bool has_pairs = form == FORM_MAP || form == FORM_PAIRS;
    if (unlikely(!push(encoder, out, form, type, base, has_pairs ? count * 2 : count)))
        return NULL;
    return form_is_list(form) ? open_list(out, (uint32_t)count) : open_dict(out, (uint32_t)count);
}

static ALWAYS_INLINE uint8_t *leave(struct encoder *encoder, uint8_t *out)
{
    struct walk *walk = &encoder->walk;
    walk->depth--;
    if (!FORMAT_IS_TEXT)
        return out;
    out = encoder_room(encoder, out, 0);
    if (likely(out))
        out = form_is_list(walk->levels[walk->depth].form)
                  ? close_list(out)
                  : close_dict(encoder, out, &walk->levels[walk->depth]);
    return likely(out) && walk->depth > 0 ? end_value(out) : out;
}

/*
 * Writes the mark for an object with identity. A repeat becomes a reference, and sets `repeated`.
 */
static NOINLINE uint8_t *put_identity(struct encoder *encoder, uint8_t *out, struct identity *key)
{
    struct identity *entry = NULL;
    enum visit_result result = tai_tracker_visit(&encoder->tracker, key, &entry);
    if (result != VISIT_FIRST && result != VISIT_AGAIN)
        return tai_encoder_handle_visit(encoder, out, result);
    key->named |= entry->named;
    key->repeated = result == VISIT_AGAIN;
    out = key->repeated ? put_again(encoder, out, entry) : put_first(encoder, out, entry);
    return out ? encoder_room(encoder, out, 0) : NULL;
}

static uint8_t *put_checked_time(struct encoder *encoder, uint8_t *out, ta_time time)
{
    if (time.nanoseconds >= 1000000000)
        return tai_encoder_refuse(encoder, TA_ETYPE, "a timestamp has 10^9 nanoseconds or more");
    return put_time(out, time);
}

/* `out` is not past the limit. */
static ALWAYS_INLINE uint8_t *put_text_if_plain(uint8_t *out, const uint8_t *limit,
                                                const char *text, size_t size)
{
    return likely(size <= (size_t)(limit - out) && size < UINT32_MAX) ? put_plain(out, text, size)
                                                                      : NULL;
}

/* Returns whether a plan wrote or began the value. `*out` may move in either case. */
static ALWAYS_INLINE bool put_by_plan(struct encoder *encoder, uint8_t **out, const ta_type *type,
                                      const void *value)
{
    struct op *plan = plans_find(&encoder->FORMAT_PLANS, &FORMAT_WRITER, type);
    if (!plan)
        return false;
    encoder->limit = encoder_limit(encoder);
    uint8_t *end = op_write(plan, *out, value, encoder, plan_depth(&encoder->walk));
    *out = likely(end) ? end : encoder->cursor;
    return end || plan_hand_over(&encoder->walk);
}

#include "codec/common/encode_dynamic.h"
#include "codec/common/encode_typed.h"

static ALWAYS_INLINE uint8_t *put_top(struct encoder *encoder, uint8_t *out, const ta_type *type,
                                      const void *value)
{
    out = encoder_room(encoder, out, 0);
    if (unlikely(!out))
        return NULL;
    if (unlikely(encoder->tracker.tracking == TRACK_GRAPH) && type->kind == TA_KIND_STRUCT)
        return put_target(encoder, out, type, value, false);
    return put_value(encoder, out, type, value);
}

/* If the walk already has levels, a plan has begun the value, and this continues it. */
static ALWAYS_INLINE uint8_t *encode(struct encoder *encoder, uint8_t *out, const ta_type *type,
                                     const void *value)
{
    struct walk *walk = &encoder->walk;
    if (walk->depth == 0)
        out = put_top(encoder, out, type, value);
    while (walk->depth > 0 && likely(out)) {
        enum form form = walk_top(walk)->form;
        if (form == FORM_NAMED || form == FORM_FIELDS)
            out = put_fields(encoder, out);
        else if (form == FORM_LIST)
            out = put_items(encoder, out);
        else if (form == FORM_MAP)
            out = put_entries(encoder, out);
        else
            out = put_dynamic_levels(encoder, out);
    }
    return out;
}
