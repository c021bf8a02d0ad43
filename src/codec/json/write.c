/*
 * The general writer for JSON. A comma follows every value, and closing a container removes the
 * last one.
 */
#include "base/sort.h"
#include "base/text.h"
#include "codec/common/number.h"
#include "codec/common/path.h"
#include "codec/common/text_forms.h"
#include "codec/json/json.h"
#include "codec/json/normalize.h"
#include "codec/json/text.h"
#include "value/custom.h"
#include "value/type.h"

#include <math.h>
#include <tellask/heap.h>

#define FORMAT_IS_TEXT true
#define FORMAT_NORMALIZE tai_json_normalize
#define FORMAT_PLANS json_plans
#define FORMAT_WRITER tai_json_writer

#define put_uint number_put_uint
#define put_int number_put_int
#define put_raw json_put_raw
#define put_literal json_put_literal
#define put_nil(out) put_literal(out, "null")
#define open_list(out, count) put_literal(out, "[")
#define open_dict(out, count) put_literal(out, "{")
#define put_empty(out, is_list) put_raw(out, (is_list) ? "[]" : "{}", 2)
#define put_colon(out) put_literal(out, ":")
#define end_value(out) put_literal(out, ",")
#define open_shaped(out, count, number) NULL
#define open_links(out, level) NULL

/* Up to this depth a reference gives its whole path, even where "@" or ".." would do. */
enum { ABSOLUTE_DEPTH = 32 };

static ALWAYS_INLINE uint8_t *put_bool(uint8_t *out, bool value)
{
    return value ? put_literal(out, "true") : put_literal(out, "false");
}

static uint8_t *put_unbounded(uint8_t *out, double value)
{
    if (isnan(value))
        return put_literal(out, "\"NaN\"");
    return value > 0 ? put_literal(out, "\"Infinity\"") : put_literal(out, "\"-Infinity\"");
}

static ALWAYS_INLINE uint8_t *put_double(uint8_t *out, double value)
{
    return isfinite(value) ? tai_number_put_double(out, value) : put_unbounded(out, value);
}

static ALWAYS_INLINE uint8_t *put_float(uint8_t *out, float value)
{
    return isfinite(value) ? tai_number_put_float(out, value) : put_unbounded(out, value);
}

static uint8_t *put_time(uint8_t *out, ta_time time)
{
    return put_literal(tai_time_put(put_literal(out, "\""), time), "\"");
}

static ALWAYS_INLINE uint8_t *put_plain(uint8_t *out, const char *text, size_t size)
{
    *out = '"';
    if (unlikely(!json_copy_is_plain(out + 1, (const uint8_t *)text, size)))
        return NULL;
    return put_literal(out + 1 + size, "\"");
}

static uint8_t *put_string(struct encoder *encoder, uint8_t *out, const char *text, size_t size)
{
    out = encoder_room(encoder, out, size);
    if (!out || !tai_encoder_check_text(encoder, out, text, size))
        return NULL;
    return json_put_escaped(out, text, size, encoder, encoder_room);
}

static ALWAYS_INLINE uint8_t *put_short_name(uint8_t *out, const ta_field *field)
{
    size_t size = field->name_size;
    lanes name = lanes_load(field->name);
    if (unlikely((size_t)__builtin_ctz(lanes_bits(json_lanes_unusual(name)) | 1U << 16) != size))
        return NULL;
    *out = '"';
    memcpy(out + 1, &name, sizeof name);
    return put_literal(out + 1 + size, "\":");
}

static uint8_t *put_bytes(struct encoder *encoder, uint8_t *out, const void *bytes, size_t size)
{
    out = encoder_room(encoder, out, base64_size(size));
    return out ? put_literal(tai_base64_put(put_literal(out, "\""), bytes, size), "\"") : NULL;
}

static uint8_t *put_ext(struct encoder *encoder, uint8_t *out, const ta_value *value)
{
    out = put_int(put_literal(out, "{\"ext\":"), value->ext_type);
    out = put_bytes(encoder, put_literal(out, ",\"data\":"), value->as.bytes, value->count);
    return out ? put_literal(out, "}") : NULL;
}

static uint8_t *refuse_key(struct encoder *encoder)
{
    return tai_encoder_refuse(encoder, TA_ETYPE,
                              "JSON cannot have a list, a map or an extension as a key");
}

/* A key that is not a string is put in quotes. */
static uint8_t *end_key(struct encoder *encoder, uint8_t *out, size_t start)
{
    uint8_t *key = encoder->sink->start + start;
    if (likely(*key == '"'))
        return put_literal(out, ":");
    if (*key == '[' || *key == '{')
        return refuse_key(encoder);
    memmove(key + 1, key, (size_t)(out - key));
    *key = '"';
    return put_literal(out + 1, "\":");
}

static ALWAYS_INLINE uint8_t *close_list(uint8_t *out)
{
    return put_literal(out - (out[-1] == ','), "]");
}

/* `key` is just inside the quotes of the only key of the object that ends at `out`. */
static NOINLINE uint8_t *escape_lookalike(struct encoder *encoder, uint8_t *key, uint8_t *out)
{
    const uint8_t *quote = memchr(key, '"', (size_t)(out - key));
    if (!tai_path_key_dollars((const char *)key, (size_t)(quote - key)) || quote[2] != '"')
        return out;
    const uint8_t *text = quote + 3;
    uint8_t *path = ta_alloc((size_t)(out - text));
    if (!path)
        return tai_encoder_refuse(encoder, TA_ENOMEM, "out of memory");
    struct unescaped done = tai_json_unescape(path, text, out - 2);
    bool is_path = tai_path_is_valid((const char *)path, done.size);
    ta_free(path);
    if (is_path)
        memmove(key + 1, key, (size_t)(out - key));
    return out + is_path;
}

static uint8_t *check_keys(struct encoder *encoder, uint8_t *out, const struct level *level);

/* `level` may be NULL for a struct that does not have just one field. */
static ALWAYS_INLINE uint8_t *close_dict(struct encoder *encoder, uint8_t *out,
                                         const struct level *level)
{
    out = put_literal(out - (out[-1] == ','), "}");
    if (level && unlikely(level->mark || encoder->has_odd_key) && level->form == FORM_PAIRS &&
        level->count > 2)
        return check_keys(encoder, out, level);
    if (!level || level->count != (level->form == FORM_NAMED ? 1 : 2))
        return out;
    uint8_t *key = encoder->sink->start + level->at + 2;
    return unlikely(*key == '$') ? escape_lookalike(encoder, key, out) : out;
}

/* A level's mark and an identity's value are nodes of the path tree. */

static uint8_t *put_first(struct encoder *encoder, uint8_t *out, struct identity *entry);

static uint8_t *put_again(struct encoder *encoder, uint8_t *out, const struct identity *entry)
{
    struct path_tree *paths = &encoder->paths;
    const struct walk *walk = &encoder->walk;
    const struct path_node *step = path_tree_node(paths, entry->value);
    if (step->depth > ABSOLUTE_DEPTH && step->depth < walk->depth &&
        walk->depth - step->depth <= 2 && walk->levels[step->depth].base == entry->address)
        return walk->depth - step->depth == 1 ? put_literal(out, "{\"$ref\":\"@\"}")
                                              : put_literal(out, "{\"$ref\":\"..\"}");
    paths->written += step->size;
    if (paths->written > MAX_GROWTH && encoder->max_bytes == SIZE_MAX)
        return tai_encoder_refuse(encoder, TA_ELIMIT,
                                  "the paths of its references come to over 1 GiB (limit "
                                  "max_message_bytes); use MessagePack");
    if (!(out = encoder_room(encoder, out, step->size)))
        return NULL;
    return put_literal(tai_path_tree_put(paths, entry->value, put_literal(out, "{\"$ref\":\"")),
                       "\"}");
}

#include "codec/common/encode_walk.h"

/* Writes the key of the level's current child again. */
static uint8_t *put_key_of(struct encoder *encoder, uint8_t *out, struct level level)
{
    if (level.form == FORM_NAMED)
        return put_name(encoder, out, level.field->name, level.field->name_size);
    size_t start = (size_t)(out - encoder->sink->start);
    const ta_type *type;
    level.index -= 2;
    const char *key = level_next(&level, &type);
    out = put_value(encoder, out, type, key);
    return out ? end_key(encoder, out, start) : NULL;
}

/*
 * Copies the JSON text of each key to the scratch arena. It uses the output as temporary space,
 * which may move it.
 */
static uint8_t *copy_keys(struct encoder *encoder, uint8_t *out, struct level level, ta_bytes *keys)
{
    size_t start = (size_t)(out - encoder->sink->start);
    for (level.index = 2; level.index <= level.count; level.index += 2) {
        out = encoder_room(encoder, out, 0);
        uint8_t *end = out ? put_key_of(encoder, out, level) : NULL;
        if (!end)
            return NULL;
        out = encoder->sink->start + start;
        size_t size = (size_t)(end - out) - strlen("\"\":");
        void *copy = arena_alloc(&encoder->scratch, size + 1);
        if (!copy)
            return tai_encoder_refuse(encoder, TA_ENOMEM, "out of memory");
        *keys++ = (ta_bytes){memcpy(copy, out + 1, size), size};
    }
    return out;
}

static int order_keys(void *context, const void *left, const void *right)
{
    (void)context;
    const ta_bytes *a = left;
    const ta_bytes *b = right;
    return bytes_order(a->data, a->size, b->data, b->size);
}

static bool has_mixed_keys(const struct level *level)
{
    const ta_pair *pairs = (const void *)level->base;
    for (size_t i = 1; i < level->count / 2; i++)
        if (pairs[i].key.kind != pairs[0].key.kind)
            return true;
    return false;
}

/*
 * Rejects keys of different kinds that JSON would merge, such as 1 and "1". If a reference's path
 * leads through the dictionary, it rejects all duplicate keys.
 */
static NOINLINE uint8_t *check_keys(struct encoder *encoder, uint8_t *out,
                                    const struct level *level)
{
    if (encoder->for_display || (!level->mark && !has_mixed_keys(level)))
        return out;
    size_t count = level->count / 2;
    ta_bytes *keys = arena_alloc(&encoder->scratch, count * sizeof *keys);
    if (keys && !(out = copy_keys(encoder, out, *level, keys)))
        return NULL;
    const void **sorted = keys ? tai_sort(keys, count, sizeof *keys, order_keys, NULL) : NULL;
    if (!sorted)
        return tai_encoder_refuse(encoder, TA_ENOMEM, "out of memory");
    for (size_t i = 1; out && i < count; i++) {
        const ta_bytes *key = sorted[i];
        if (order_keys(NULL, sorted[i - 1], key) == 0)
            out = tai_encoder_refuse(encoder, TA_ETYPE,
                                     "in JSON the key %s would come twice; use MessagePack",
                                     tai_quote(key->data, key->size).text);
    }
    ta_free((void *)sorted);
    return out ? encoder_room(encoder, out, 0) : NULL;
}

/* Adds a node for the level's current child. It uses the output as temporary space. */
static uint8_t *extend_path(struct encoder *encoder, uint8_t *out, const struct level *level,
                            size_t *step)
{
    size_t start = (size_t)(out - encoder->sink->start);
    if (form_is_list(level->form)) {
        *step = tai_path_tree_add_index(&encoder->paths, (size_t)level->mark, level->index - 1);
        return out;
    }
    if (level->form == FORM_PAIRS && level->index % 2 == 1)
        return refuse_key(encoder);
    uint8_t *end = put_key_of(encoder, out, *level);
    if (!end)
        return NULL;
    out = encoder->sink->start + start;
    *step =
        tai_path_tree_add_key(&encoder->paths, (size_t)level->mark, out, (size_t)(end - out) - 1);
    return out;
}

static uint8_t *put_first(struct encoder *encoder, uint8_t *out, struct identity *entry)
{
    struct walk *walk = &encoder->walk;
    size_t known = walk->depth;
    while (known > 0 && walk->levels[known - 1].mark == 0)
        known--;
    size_t step = known > 0
                      ? (size_t)walk->levels[--known].mark
                      : tai_path_tree_begin(&encoder->paths, encoder->root ? encoder->root : "$");
    for (; out && step > 0 && known < walk->depth; known++) {
        walk->levels[known].mark = step;
        out = extend_path(encoder, out, &walk->levels[known], &step);
    }
    entry->value = step;
    return step > 0 || !out ? out : tai_encoder_refuse(encoder, TA_ENOMEM, "out of memory");
}

uint8_t *tai_json_write(struct encoder *encoder, uint8_t *out, const ta_type *type,
                        const void *value)
{
    return encode(encoder, out, type, value);
}
