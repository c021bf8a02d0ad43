/*
 * The part of the encoding walk that writes dynamic values. Only encode_walk.h includes it.
 */

static uint8_t *put_container(struct encoder *encoder, uint8_t *out, const ta_type *type,
                              const ta_value *value, bool needs_visit)
{
    struct identity key = identity_of_container(value);
    if (key.address && (needs_visit || !tracker_note(&encoder->tracker, key.address))) {
        out = put_identity(encoder, out, &key);
        if (!out || key.repeated)
            return out;
    }
    return enter(encoder, out, value->kind == TA_LIST ? FORM_ITEMS : FORM_PAIRS, type,
                 value->as.items, value->count);
}

/* Writes a leaf, or opens a container. `needs_visit`: tracker_note has already returned false. */
static NOINLINE uint8_t *put_dynamic(struct encoder *encoder, uint8_t *out, const ta_type *type,
                                     const ta_value *value, bool needs_visit)
{
    switch (value->kind) {
    case TA_NIL:
        return put_nil(out);
    case TA_BOOL:
        return put_bool(out, value->as.boolean);
    case TA_INT:
        return put_int(out, value->as.integer);
    case TA_UINT:
        return put_uint(out, value->as.uinteger);
    case TA_FLOAT:
        return put_double(out, value->as.real);
    case TA_TIME:
        return put_checked_time(encoder, out, (ta_time){value->as.seconds, value->count});
    case TA_STRING:
        return put_string(encoder, out, value->as.string, value->count);
    case TA_BYTES:
        return put_bytes(encoder, out, value->as.bytes, value->count);
    case TA_EXT:
        return put_ext(encoder, out, value);
    case TA_LIST:
    case TA_DICT:
        return put_container(encoder, out, type, value, needs_visit);
    default:
        return tai_encoder_refuse(encoder, TA_EINVAL, "a dynamic value has the unknown kind %d",
                                  value->kind);
    }
}

/* The slow path: writes the top level's child that precedes `next`. */
static NOINLINE uint8_t *put_dynamic_child(struct encoder *encoder, uint8_t *out,
                                           const ta_value *next, bool needs_visit)
{
    struct walk *walk = &encoder->walk;
    size_t depth = walk->depth;
    struct level *top = walk_top(walk);
    top->index = (size_t)(next - (const ta_value *)(void *)top->base);
    bool is_key = FORMAT_IS_TEXT && top->form == FORM_PAIRS && top->index % 2 == 1;
    out = encoder_room(encoder, out, 0);
    if (!out)
        return NULL;
    size_t start = (size_t)(out - encoder->sink->start);
    encoder->has_odd_key |= is_key && next[-1].kind != TA_STRING;
    out = put_dynamic(encoder, out, top->type, next - 1, needs_visit);
    if (out && is_key)
        return end_key(encoder, out, start);
    return out && walk->depth == depth ? end_value(out) : out;
}

static ALWAYS_INLINE uint8_t *put_dynamic_leaf(uint8_t *out, const uint8_t *limit,
                                               const ta_value *value)
{
    if (value->kind == TA_STRING)
        return put_text_if_plain(out, limit, value->as.string, value->count);
    if (value->kind == TA_INT)
        return put_int(out, value->as.integer);
    if (value->kind == TA_FLOAT)
        return put_double(out, value->as.real);
    if (value->kind == TA_NIL)
        return put_nil(out);
    return value->kind == TA_BOOL ? put_bool(out, value->as.boolean) : NULL;
}

/* The state of the fast loop over dynamic values. The level's `index` is stale meanwhile. */
struct write_run {
    const ta_value *next;
    const ta_value *last;
    const uint8_t *limit;
    bool has_keys; /* only set for JSON */
};

static ALWAYS_INLINE struct write_run run_of_top(struct encoder *encoder)
{
    const struct level *top = walk_top(&encoder->walk);
    const ta_value *base = (const ta_value *)(void *)top->base;
    if (unlikely(top->count == 0))
        return (struct write_run){base, base, encoder_limit(encoder), false};
    return (struct write_run){base + top->index, base + top->count, encoder_limit(encoder),
                              FORMAT_IS_TEXT && top->form == FORM_PAIRS};
}

static ALWAYS_INLINE bool run_is_at_key(const struct write_run *run)
{
    return run->has_keys && ((uintptr_t)run->last - (uintptr_t)run->next) % sizeof(ta_pair) == 0;
}

/* Opens the container that the run has just passed, and continues inside it. */
static ALWAYS_INLINE uint8_t *run_into(struct encoder *encoder, uint8_t *out, struct write_run *run)
{
    const ta_value *value = run->next - 1;
    bool is_list = value->kind == TA_LIST;
    size_t children = (size_t)value->count << !is_list;
    struct level *top = walk_top(&encoder->walk);
    top->index = (size_t)(run->next - (const ta_value *)(void *)top->base);
    push(encoder, out, is_list ? FORM_ITEMS : FORM_PAIRS, top->type, value->as.items, children);
    *run = (struct write_run){value->as.items, value->as.items + children, run->limit,
                              FORMAT_IS_TEXT && !is_list};
    return is_list ? open_list(out, value->count) : open_dict(out, value->count);
}

/* Writes the run's next value if the fast path covers it. Otherwise it returns NULL. */
static ALWAYS_INLINE uint8_t *run_on(struct encoder *encoder, uint8_t *out, struct write_run *run,
                                     bool *needs_visit)
{
    bool is_key = run_is_at_key(run);
    const ta_value *value = run->next++;
    if (unlikely(out > run->limit))
        return NULL;
    if (is_key) {
        out = likely(value->kind == TA_STRING) ? put_dynamic_leaf(out, run->limit, value) : NULL;
        return likely(out) ? put_colon(out) : NULL;
    }
    if (value->kind < TA_LIST) {
        out = put_dynamic_leaf(out, run->limit, value);
        return likely(out) ? end_value(out) : NULL;
    }
    if (unlikely(value->kind > TA_DICT || encoder->walk.depth >= encoder->walk.stop))
        return NULL;
    if (unlikely(value->count - 1 >= UINT32_MAX - 2)) {
        if (value->count > 0 || value->is_shared)
            return NULL;
        return end_value(put_empty(out, value->kind == TA_LIST));
    }
    *needs_visit = !tracker_note(&encoder->tracker, value->as.items);
    return unlikely(*needs_visit) ? NULL : run_into(encoder, out, run);
}

/* Writes the top level, which is dynamic, and everything nested in it. */
static NOINLINE uint8_t *put_dynamic_levels(struct encoder *encoder, uint8_t *out)
{
    const size_t depth = encoder->walk.depth;
    struct write_run run = run_of_top(encoder);
    for (;;) {
        while (likely(run.next != run.last)) {
            bool needs_visit = false;
            uint8_t *end = run_on(encoder, out, &run, &needs_visit);
            if (unlikely(!end)) {
                end = put_dynamic_child(encoder, out, run.next, needs_visit);
                if (!end)
                    return NULL;
                run = run_of_top(encoder);
            }
            out = end;
        }
        out = leave(encoder, out);
        if (unlikely(!out || encoder->walk.depth < depth))
            return out;
        run = run_of_top(encoder);
    }
}
