/*
 * How a spore travels: as its source alone, or as a dictionary. Running one is src/spore's job.
 */
#include <tellask/spore.h>

static bool is_given(ta_str text)
{
    return text && *text;
}

static const char *check(const ta_spore *spore)
{
    if (is_given(spore->source) && is_given(spore->name))
        return "it has both a source and a name";
    const ta_value *captures = &spore->captures;
    if (captures->kind != TA_NIL && captures->kind != TA_DICT)
        return "its captures must be a map from names to values";
    for (size_t i = 0; captures->kind == TA_DICT && i < captures->count; i++)
        if (captures->as.pairs[i].key.kind != TA_STRING)
            return "the name of a capture must be a string";
    return NULL;
}

const char *ta_raw_spore_pack(ta_space *space, const ta_spore *spore, ta_value *packed)
{
    bool has_captures = spore->captures.kind != TA_NIL;
    if (!has_captures && !is_given(spore->name)) {
        *packed = ta_string(spore->source);
        return NULL;
    }
    ta_pair *pairs = ta_space_alloc(space, 2 * sizeof *pairs);
    if (!pairs)
        return NULL;
    pairs[0] = is_given(spore->name) ? ta_capture("name", ta_string(spore->name))
                                     : ta_capture("source", ta_string(spore->source));
    pairs[1] = ta_capture("captures", spore->captures);
    *packed = ta_dict(pairs, has_captures ? 2 : 1);
    return check(spore);
}

static const char *read_text(const ta_value *value, ta_str *text)
{
    if (value->kind != TA_STRING)
        return "its source or name must be a string";
    if (value->count > 0 && memchr(value->as.string, 0, value->count))
        return "its source or name holds U+0000";
    *text = value->as.string;
    return NULL;
}

const char *ta_raw_spore_unpack(ta_space *space, ta_value packed, ta_spore *spore)
{
    (void)space;
    spore->source = spore->name = "";
    if (packed.kind == TA_STRING)
        return read_text(&packed, &spore->source);

    const ta_value *source = ta_find(&packed, "source");
    const ta_value *name = ta_find(&packed, "name");
    const ta_value *captures = ta_find(&packed, "captures");
    if (!source && !name)
        return "expected Lua source, or a map with \"source\" or \"name\", and \"captures\"";
    const char *problem = source ? read_text(source, &spore->source) : NULL;
    if (!problem && name)
        problem = read_text(name, &spore->name);

    /* Lua and PHP write an empty map as an empty list. */
    if (captures && !(captures->kind == TA_LIST && captures->count == 0))
        spore->captures = *captures;
    return problem ? problem : check(spore);
}
