/*
 * Defaults, comparison and lookups for type tables.
 */
#include "value/type.h"

#include "base/text.h"

#include <tellask/value.h>

/* The functions here recurse over the program's own declarations, never over a peer's data. */

void tai_type_zero(const ta_type *type, void *value)
{
    memset(value, 0, type->size);
    if (type->kind == TA_KIND_STRING)
        *(ta_str *)value = "";
    else if (type->kind == TA_KIND_ENUM)
        enum_store(type, value, type->fields);
    else if (type->flags & TA_FLAG_COUNTED)
        memset((char *)value + type->fields->offset, 0, type->fields->type->size);
    else if (type->kind == TA_KIND_STRUCT)
        for (size_t i = 0; i < type->count; i++)
            tai_field_default(&type->fields[i], value);
    else if (type->kind == TA_KIND_ARRAY)
        for (size_t at = 0; at < type->size; at += type->item->size)
            tai_type_zero(type->item, (char *)value + at);
}

void tai_field_default(const ta_field *field, void *base)
{
    void *value = (char *)base + field->offset;
    if (field->fallback)
        memcpy(value, field->fallback, field->type->size);
    else
        tai_type_zero(field->type, value);
}

/* The stack of pairs being compared. It ends the recursion for a recursive type. */
struct comparison {
    const ta_type *a;
    const ta_type *b;
    const struct comparison *outer;
};

static bool equal(const ta_type *a, const ta_type *b, const struct comparison *outer)
{
    if (a == b)
        return true;
    if (!a || !b || a->kind != b->kind || a->size != b->size || a->count != b->count)
        return false;
    for (const struct comparison *open = outer; open; open = open->outer)
        if (open->a == a && open->b == b)
            return true;

    struct comparison self = {a, b, outer};
    for (size_t i = 0; i < a->count; i++) {
        const ta_field *left = &a->fields[i];
        const ta_field *right = &b->fields[i];
        if (left->offset != right->offset || strcmp(left->name, right->name) != 0 ||
            !equal(left->type, right->type, &self))
            return false;
    }
    return equal(a->item, b->item, &self);
}

bool tai_type_equal(const ta_type *a, const ta_type *b)
{
    return equal(a, b, NULL);
}

bool tai_type_same(const ta_type *a, const ta_type *b)
{
    bool has_name = a->kind == TA_KIND_STRUCT || a->kind == TA_KIND_ENUM ||
                    a->kind == TA_KIND_VARIANT || a->kind == TA_KIND_CUSTOM;
    return a == b || ((!has_name || strcmp(a->name, b->name) == 0) && equal(a, b, NULL));
}

void *ta_raw_as(const ta_type *type, ta_object object)
{
    return object.type && tai_type_same(type, object.type) ? object.value : NULL;
}

bool tai_type_is_named(const ta_type *type, const void *name, size_t size)
{
    return text_is(name, size, type->name) || (type->alias && text_is(name, size, type->alias));
}

bool tai_type_alternative(const ta_type *type, const void *value, const ta_field **alternative,
                          struct error *error)
{
    uint32_t number = load_le32(value);
    *alternative = number > 0 && number <= type->count ? &type->fields[number - 1] : NULL;
    if (number > type->count)
        return !tai_error_set(error, TA_EINVAL, "%u is not a kind of the variant %s", number,
                              type->name);
    return true;
}

bool tai_type_check_class(const ta_type *type, struct error *error)
{
    return type->kind == TA_KIND_STRUCT ||
           !tai_error_set(error, TA_EINVAL, "a variant or ta_object must hold a struct, not %s",
                          type->name);
}

bool tai_type_is_shadowed(const ta_type *variant, const ta_field *alternative)
{
    for (const ta_field *earlier = variant->fields; earlier < alternative; earlier++)
        if (strcmp(type_behind(earlier->type)->name, type_behind(alternative->type)->name) == 0)
            return true;
    return false;
}

const ta_field *tai_type_field(const ta_type *type, const void *name, size_t size)
{
    for (size_t i = 0; i < type->count; i++)
        if (type->fields[i].name_size == size && bytes_equal(type->fields[i].name, name, size))
            return &type->fields[i];
    for (size_t i = 0; i < type->count; i++)
        if (type->fields[i].alias && text_is(name, size, type->fields[i].alias))
            return &type->fields[i];
    return NULL;
}

const ta_method *tai_interface_method(const ta_interface *interface, const void *name, size_t size)
{
    const ta_method *const *methods = interface->methods;
    for (size_t i = 0; i < interface->count; i++)
        if (methods[i]->name_size == size && bytes_equal(methods[i]->name, name, size))
            return methods[i];
    for (size_t i = 0; i < interface->count; i++)
        if (methods[i]->alias && text_is(name, size, methods[i]->alias))
            return methods[i];
    return NULL;
}

const ta_method *tai_behavior_method(const ta_behavior *behavior, const void *name, size_t size)
{
    const ta_method *method = NULL;
    for (size_t i = 0; !method && behavior_facet(behavior, i); i++)
        method = tai_interface_method(behavior_facet(behavior, i)->interface, name, size);
    return method;
}

const ta_value *ta_find(const ta_value *dict, const char *key)
{
    if (!dict || dict->kind != TA_DICT)
        return NULL;
    /* Search from the end, because the last of two equal keys wins, as in a struct. */
    for (size_t i = dict->count; i-- > 0;) {
        const ta_pair *pair = &dict->as.pairs[i];
        if (pair->key.kind == TA_STRING && text_is(pair->key.as.string, pair->key.count, key))
            return &pair->value;
    }
    return NULL;
}
