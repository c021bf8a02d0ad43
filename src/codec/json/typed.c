/*
 * The general reader for JSON text. Each value is first offered to its plan. Where the plan stops,
 * the text goes token by token through common/coerce.h.
 *
 * - A level's `index` counts the children that have begun. For an array or arguments, `at` is the
 *   opening bracket. For a list, set or map, `base` is its items so far and `source` is its
 *   destination.
 * - A value that needs a tree, such as a reference, is skipped and leaves a *gap*. Reading
 *   continues, so that a wrong token anywhere is rejected before any tree is built.
 * - Malformed text is reported first, and then a wrong length, wherever they are in the text.
 */
#include "codec/common/coerce.h"
#include "codec/common/path.h"
#include "codec/json/lists.h"
#include "codec/json/token.h"

#include <tellask/value.h>

/* Lookahead rescans nested values. It may scan at most this many times the input's size. */
enum { LOOK_AHEAD = 4 };

static bool looked_ahead(struct decoder *decoder, const uint8_t *from, const uint8_t *to)
{
    if (!to)
        return false;
    decoder->work_left -= size_min((size_t)(to - from), decoder->work_left);
    return true;
}

/* After a gap, the result will be discarded. */
static const uint8_t *leave_gap(struct decoder *decoder, const uint8_t *in)
{
    decoder->needs_tree = false;
    decoder->json.has_gaps = true;
    decoder->arena = &decoder->trees;
    return tai_json_skip(decoder, in);
}

/* References. */

/*
 * Checks for an object whose only key is dollars and "ref", and whose value is a path. Returns the
 * number of dollars, or 0. `in` is after the opening brace.
 */
static size_t dollars_of_reference(struct decoder *decoder, const uint8_t *in)
{
    ta_value token;
    if (json_peek(decoder, &in) != '"' || decoder->end - in < 2 ||
        likely(in[1] != '$' && in[1] != '\\') || !(in = tai_json_key(decoder, in, &token)))
        return 0;
    size_t dollars = tai_path_key_dollars(token.as.string, token.count);
    bool is_path = dollars > 0 && json_peek(decoder, &in) == '"' &&
                   (in = tai_json_token(decoder, in, &token)) && json_peek(decoder, &in) == '}' &&
                   tai_path_is_valid(token.as.string, token.count);
    return is_path ? dollars : 0;
}

/* The writer adds a dollar to a key that looks like a reference's. This removes it. */
static const uint8_t *get_key(struct decoder *decoder, const uint8_t *in, const struct level *level,
                              ta_value *key)
{
    bool is_lookalike = level->index == 0 && dollars_of_reference(decoder, in);
    in = tai_json_key(decoder, in, key);
    if (in && is_lookalike)
        *key = ta_text(key->as.string + 1, key->count - 1);
    return in;
}

/* The token source's functions. */

static bool find_class(struct decoder *decoder, const ta_value *token, ta_value *name)
{
    (void)token;
    const uint8_t *first = decoder->json.opener + 1;
    const uint8_t *in = first;
    while (json_next_member(decoder, &in, '}', in == first)) {
        ta_value key;
        if (!(in = tai_json_key(decoder, in, &key)))
            return false;
        if (token_is_class_key(&key) && !json_is_opener(json_peek(decoder, &in)))
            return tai_json_token(decoder, in, name);
        bool is_name = token_is_class_key(&key);
        decoder->needs_tree = is_name ? *in == '{' && dollars_of_reference(decoder, in + 1) == 1
                                      : decoder->work_left == 0;
        if (is_name || decoder->needs_tree)
            return !decoder->needs_tree;
        const uint8_t *value = in;
        if (!looked_ahead(decoder, value, in = tai_json_skip(decoder, in)))
            return false;
    }
    return in != NULL;
}

static bool read_dynamic(struct decoder *decoder, ta_value *value)
{
    const uint8_t *end = tai_json_skip(decoder, decoder->json.opener);
    if (!end)
        return false;
    struct walk *walk = &decoder->walk;
    const uint8_t *const text_end = decoder->end;
    const uint8_t *const safe = decoder->safe;
    const size_t max_depth = walk->max_depth;

    /* Present the value to the parser as a whole text, with the remaining depth. */
    struct tree tree = {.top = value};
    decoder->end = end;
    decoder->safe = safe < end ? safe : end;
    walk->max_depth = size_add(max_depth, walk->unseen + walk->afters) - walk->depth;
    bool is_parsed = tai_json_parse_from(decoder, decoder->json.opener, &tree);
    walk->max_depth = max_depth;
    decoder->end = text_end;
    decoder->safe = safe;
    decoder->cursor = end;
    decoder->needs_tree = tree.has_paths || tree.is_too_deep;
    return is_parsed && !decoder->needs_tree;
}

/* Values. */

static bool has_fixed_length(const struct level *level)
{
    return level->form == FORM_FIELDS ||
           (level->form == FORM_LIST && level->type->kind == TA_KIND_ARRAY);
}

static bool is_at_depth_limit(const struct walk *walk)
{
    return walk->depth - walk->afters >= size_add(walk->max_depth, walk->unseen);
}

/*
 * Returns the count to open a container with: its type's fixed length, or else whether it has any
 * items. An array at the depth limit leaves no level for check_lengths, so it is counted here.
 */
static size_t presumed_count(struct decoder *decoder, const uint8_t *in, const ta_type *type)
{
    while (type->kind == TA_KIND_OPTIONAL || type->kind == TA_KIND_POINTER ||
           type->kind == TA_KIND_CUSTOM)
        type = type->item;
    size_t count;
    if (type->kind == TA_KIND_ARRAY && is_at_depth_limit(&decoder->walk))
        return tai_json_count(decoder, in, &count) ? size_min(count, UINT32_MAX) : 0;
    if (type->kind == TA_KIND_ARRAY)
        return array_length(type);
    if (type->kind == TA_KIND_STRUCT)
        return type->count;
    if (*in == '{' && (type->kind == TA_KIND_REF || type->kind == TA_KIND_STREAM))
        return tai_json_count(decoder, in, &count) ? size_min(count, 2) : 0;
    unsigned closer = *in++ + 2U;
    return json_peek(decoder, &in) != closer;
}

static const uint8_t *get_container(struct decoder *decoder, const uint8_t *in, const ta_type *type,
                                    void *value)
{
    struct walk *walk = &decoder->walk;
    if (*in == '{' && type->kind != TA_KIND_VOID && dollars_of_reference(decoder, in + 1) == 1)
        return leave_gap(decoder, in);
    size_t containers = walk->depth - walk->afters;
    ta_value token = {.kind = *in == '{' ? TA_DICT : TA_LIST,
                      .count = (uint32_t)presumed_count(decoder, in, type)};
    decoder->json.opener = in;
    decoder->cursor = NULL;
    if (!tai_coerce(decoder, type, &token, value))
        return decoder->needs_tree ? leave_gap(decoder, in) : NULL;
    if (walk->depth - walk->afters == containers)
        return decoder->cursor ? decoder->cursor : tai_json_skip(decoder, in);

    struct level *level = walk_top(walk);
    level->at = (size_t)(in - decoder->start);
    bool gathers = level->form != FORM_NAMED && !has_fixed_length(level);
    return !gathers || json_list_open(decoder) ? in + 1 : NULL;
}

/* Reads a whole value, or leaves its open containers on the walk. */
static const uint8_t *get_value(struct decoder *decoder, const uint8_t *in, const ta_type *type,
                                void *value)
{
    const struct op *plan = plans_find(&decoder->json.plans, &tai_json_reader, type);
    if (plan && likely(in < decoder->safe)) {
        const uint8_t *next = op_read(plan, in, value, decoder, plan_depth(&decoder->walk));
        if (likely(next && next <= decoder->end))
            return next;
        if (plan_hand_over(&decoder->walk))
            return decoder->cursor;
    }
    if (json_is_opener(json_peek(decoder, &in)))
        return get_container(decoder, in, type, value);
    ta_value token;
    in = tai_json_token(decoder, in, &token);
    return in && tai_coerce(decoder, type, &token, value) ? in : NULL;
}

/* Members. Each of these reads one member of the top level. */

static const uint8_t *get_field(struct decoder *decoder, const uint8_t *in, struct level *level)
{
    ta_value key;
    if (!(in = get_key(decoder, in, level, &key)) || !tai_coerce_key(decoder, level, &key))
        return NULL;
    const ta_field *field = level->field;
    return field ? get_value(decoder, in, field->type, level->base + field->offset)
                 : tai_json_skip(decoder, in);
}

static const uint8_t *get_item(struct decoder *decoder, const uint8_t *in, struct level *level)
{
    const ta_type *type;
    if (!has_fixed_length(level)) {
        size_t size = level->type->item->size;
        size_t count = level->form == FORM_MAP ? level->index / 2 : level->index;
        if (!(level->base = json_list_room(decoder, count * size, size))) {
            decoder->walk.depth--;
            return NULL;
        }
    }
    if (level->form == FORM_MAP) {
        ta_value key;
        if (!(in = get_key(decoder, in, level, &key)))
            return NULL;
        size_t depth = decoder->walk.depth;
        void *place = level_next(level, &type);
        bool is_coerced = tai_coerce(decoder, type, &key, place);
        while (is_coerced && decoder->walk.depth > depth)
            is_coerced = tai_coerce_level(decoder);
        if (!is_coerced)
            return NULL;
        level = walk_top(&decoder->walk);
    }
    void *value = level_next(level, &type);
    return get_value(decoder, in, type, value);
}

/* Levels. */

/* Pops a level whose length was presumed, and coerces it again with its real length. */
static bool recheck_length(struct decoder *decoder, size_t count)
{
    struct level level = *walk_pop(&decoder->walk);
    ta_value token = {.kind = TA_LIST, .count = (uint32_t)size_min(count, UINT32_MAX)};
    return tai_coerce(decoder, level.type, &token, level.base) && walk_pop(&decoder->walk);
}

static bool close_level(struct decoder *decoder, const struct level *level)
{
    if (level->form == FORM_NAMED)
        return tai_coerce_level(decoder);
    if (has_fixed_length(level))
        return recheck_length(decoder, level->index);
    decoder->walk.depth--;
    return tai_json_close_list(decoder, level->type,
                               level->form == FORM_MAP ? level->index / 2 : level->index,
                               (void *)level->source);
}

static const uint8_t *step(struct decoder *decoder, const uint8_t *in)
{
    struct level *level = walk_top(&decoder->walk);
    if (level->form == FORM_AFTER && decoder->json.has_gaps)
        return walk_pop(&decoder->walk) ? in : NULL;
    if (level->form == FORM_AFTER)
        return tai_coerce_level(decoder) ? in : NULL;
    unsigned closer = level->form == FORM_NAMED || level->form == FORM_MAP ? '}' : ']';
    if (!json_next_member(decoder, &in, closer, level->index == 0))
        return in && close_level(decoder, level) ? in : NULL;
    if (level->form == FORM_NAMED)
        return get_field(decoder, in, level);
    if (!has_fixed_length(level) || level->index < level->count)
        return get_item(decoder, in, level);
    size_t count;
    if (tai_json_count(decoder, decoder->start + level->at, &count))
        recheck_length(decoder, count);
    return NULL;
}

/* Errors. */

/* If an enclosing container has the wrong length, the outermost such one replaces the error. */
static void check_lengths(struct decoder *decoder)
{
    struct walk *walk = &decoder->walk;
    const size_t depth = walk->depth;
    size_t afters = 0;
    for (size_t i = 0; i < depth && decoder->work_left > 0; i++) {
        const struct level *level = &walk->levels[i];
        afters += level->form == FORM_AFTER;
        if (!has_fixed_length(level))
            continue;
        const uint8_t *opener = decoder->start + level->at;
        size_t count;
        if (!looked_ahead(decoder, opener, tai_json_count(decoder, opener, &count)) ||
            count == level->count)
            continue;
        struct level kept = *level;
        walk->depth = i + 1;
        walk->afters = afters;
        if (!recheck_length(decoder, count)) {
            tai_walk_locate(walk);
            return;
        }
        walk->levels[i] = kept;
    }
}

static COLD void explain(struct decoder *decoder, const uint8_t *first, bool is_checked)
{
    tai_walk_locate(&decoder->walk);
    if (decoder->walk.error->view.code == TA_ENOMEM)
        return;
    const uint8_t *end = is_checked ? decoder->end : tai_json_skip(decoder, first);
    if (end && tai_json_check_end(decoder, end))
        check_lengths(decoder);
}

bool tai_json_read(struct decoder *decoder, const ta_type *type, void *value, bool is_checked)
{
    struct arena *results = decoder->arena;
    const uint8_t *first = json_text_start(decoder);
    json_peek(decoder, &first);
    static const struct token_source source = {find_class, read_dynamic};
    decoder->source = &source;
    decoder->from_text = true;
    decoder->needs_tree = false;
    decoder->items_left = SIZE_MAX;
    decoder->work_left = size_multiply((size_t)(decoder->end - first) + 16 * KIB, LOOK_AHEAD);

    const uint8_t *in = get_value(decoder, first, type, value);
    while (likely(in) && decoder->walk.depth > 0)
        in = step(decoder, in);
    if (unlikely(!in))
        explain(decoder, first, is_checked);
    bool is_read = in && (in == decoder->end || tai_json_check_end(decoder, in));

    walk_finish(&decoder->walk);
    decoder->from_text = false;
    decoder->arena = results;
    decoder->needs_tree = is_read && decoder->json.has_gaps;
    if (unlikely(decoder->json.has_gaps))
        tai_arena_rewind(&decoder->trees);
    decoder->json.has_gaps = false;
    decoder->json.open_lists = 0;
    return is_read;
}

const uint8_t *tai_json_read_by_plan(struct decoder *decoder, const uint8_t *in,
                                     const ta_type *type, void *value)
{
    const struct op *plan = plans_find(&decoder->json.plans, &tai_json_reader, type);
    if (!plan || unlikely(in >= decoder->safe))
        return NULL;
    decoder->bytes_left = decoder->max_decoded;
    in = op_read(plan, in, value, decoder, decoder->walk.stop);
    if (likely(in && in <= decoder->end))
        return in;
    plan_hand_over(&decoder->walk);
    walk_finish(&decoder->walk);
    decoder->json.open_lists = 0;
    return NULL;
}

void tai_json_free_buffers(struct decoder *decoder)
{
    tai_json_free_lists(decoder);
    tai_buffer_free(&decoder->json.text);
    tai_buffer_free(&decoder->json.nesting);
}
