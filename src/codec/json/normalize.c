/*
 * Converts dynamic leaves to the values that their JSON text reads back as.
 */
#include "codec/json/normalize.h"

#include "codec/common/number.h"
#include "codec/common/text_forms.h"

#include <math.h>

static bool normalize_bytes(ta_value *leaf, struct arena *scratch)
{
    uint8_t *text = arena_alloc(scratch, base64_size(leaf->count) + 1);
    if (text)
        *leaf = ta_text((const char *)text,
                        (size_t)(tai_base64_put(text, leaf->as.bytes, leaf->count) - text));
    return text;
}

static bool normalize_extension(ta_value *leaf, struct arena *scratch)
{
    ta_pair *pairs = arena_alloc(scratch, 2 * sizeof *pairs);
    if (!pairs)
        return false;
    pairs[0] = (ta_pair){ta_string("ext"), ta_int(leaf->ext_type)};
    pairs[1] = (ta_pair){ta_string("data"), ta_binary(leaf->as.bytes, leaf->count)};
    *leaf = ta_dict(pairs, 2);
    return true;
}

static bool normalize_number_or_time(ta_value *leaf, struct arena *scratch)
{
    uint8_t *text = arena_alloc(scratch, NUMBER_ROOM);
    if (!text)
        return false;
    const uint8_t *end = leaf->kind == TA_INT    ? number_put_int(text, leaf->as.integer)
                         : leaf->kind == TA_UINT ? number_put_uint(text, leaf->as.uinteger)
                         : leaf->kind == TA_FLOAT
                             ? tai_number_put_double(text, leaf->as.real)
                             : tai_time_put(text, (ta_time){leaf->as.seconds, leaf->count});
    *leaf = ta_text((const char *)text, (size_t)(end - text));
    return true;
}

bool tai_json_normalize(ta_value *leaf, bool is_key, struct arena *scratch)
{
    if (leaf->kind == TA_BYTES)
        return normalize_bytes(leaf, scratch);
    if (leaf->kind == TA_EXT)
        return normalize_extension(leaf, scratch);
    if (leaf->kind == TA_FLOAT && !isfinite(leaf->as.real))
        *leaf = ta_string(isnan(leaf->as.real) ? "NaN"
                          : leaf->as.real > 0  ? "Infinity"
                                               : "-Infinity");
    else if (is_key && leaf->kind <= TA_BOOL)
        *leaf = ta_string(leaf->kind == TA_NIL ? "null" : leaf->as.boolean ? "true" : "false");
    else if (leaf->kind == TA_TIME || (is_key && leaf->kind != TA_STRING))
        return normalize_number_or_time(leaf, scratch);
    return true;
}
