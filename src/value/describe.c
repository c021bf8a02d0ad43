/*
 * Builds the description of an interface, with every type and interface that it reaches.
 */
#include "value/describe.h"

#include "base/buffer.h"
#include "value/type.h"

#include <stdio.h>
#include <tellask/value.h>

/* A struct, enum, variant or interface that the description refers to, and so must define. */
struct type_mention {
    const char *name;
    const ta_type *type;
    const ta_interface *interface;
};

/* Errors are sticky: after one the functions return nil, and the caller checks once. */
struct describer {
    struct arena *arena;
    struct buffer mentions;
    bool failed;
};

static void *allocate(struct describer *describer, size_t size)
{
    void *block = arena_alloc(describer->arena, size + 1);
    describer->failed |= !block;
    return block;
}

static ta_value dict(struct describer *describer, const ta_pair *pairs, size_t count)
{
    ta_pair *copy = allocate(describer, count * sizeof *pairs);
    if (!copy)
        return ta_nil();
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (pairs[i].value.kind != TA_NIL)
            copy[kept++] = pairs[i];
    return ta_dict(copy, kept);
}

/* Leaves out the entries whose value is nil. */
#define DICT(describer, ...) \
    dict(describer, (ta_pair[]){__VA_ARGS__}, sizeof((ta_pair[]){__VA_ARGS__}) / sizeof(ta_pair))

static ta_pair entry(const char *key, ta_value value)
{
    return (ta_pair){ta_string(key), value};
}

static ta_value flag(uint32_t flags, uint32_t wanted)
{
    return flags & wanted ? ta_bool(true) : ta_nil();
}

static ta_value text_if_any(const char *text)
{
    return text ? ta_string(text) : ta_nil();
}

static bool is_same(const struct type_mention *a, const struct type_mention *b)
{
    if (a->type && b->type)
        return strcmp(a->type->name, b->type->name) == 0 && tai_type_equal(a->type, b->type);
    return a->interface && b->interface && strcmp(a->interface->name, b->interface->name) == 0;
}

/* Returns the name to use. Different types with the same name get a numeric suffix. */
static ta_value mention(struct describer *describer, struct type_mention fresh)
{
    const struct type_mention *known = buffer_items(&describer->mentions, struct type_mention);
    size_t count = buffer_count(&describer->mentions, struct type_mention);
    bool taken = false;
    for (size_t i = 0; i < count; i++) {
        if (is_same(&known[i], &fresh))
            return ta_string(known[i].name);
        taken |= fresh.type && known[i].type && strcmp(known[i].name, fresh.name) == 0;
    }
    size_t size = strlen(fresh.name) + 24;
    char *numbered = taken ? allocate(describer, size) : NULL;
    if (numbered) {
        snprintf(numbered, size, "%s_%zu", fresh.name, count);
        fresh.name = numbered;
    }
    describer->failed |= !tai_buffer_append(&describer->mentions, &fresh, sizeof fresh);
    return ta_string(fresh.name);
}

static ta_value use_of(struct describer *describer, const ta_type *type);

static ta_value use_of_map(struct describer *describer, const ta_type *type)
{
    ta_value key = use_of(describer, type->item->fields[0].type);
    ta_value value = use_of(describer, type->item->fields[1].type);
    return DICT(describer, entry("map", value), entry("key", key));
}

static ta_value use_of(struct describer *describer, const ta_type *type)
{
    const ta_interface *interface = type->interface;
    if (type->flags & TA_FLAG_SPORE)
        return ta_string("spore");
    switch (type->kind) {
    case TA_KIND_LIST:
        return DICT(describer, entry("list", use_of(describer, type->item)));
    case TA_KIND_OPTIONAL:
        return DICT(describer, entry("optional", use_of(describer, type->item)));
    case TA_KIND_SET:
        return DICT(describer, entry("set", use_of(describer, type->item)));
    case TA_KIND_STREAM:
        return DICT(describer, entry("stream", use_of(describer, type->item)));
    case TA_KIND_POINTER:
        return DICT(describer, entry("pointer", use_of(describer, type->item)));
    case TA_KIND_ARRAY:
        return DICT(describer, entry("list", use_of(describer, type->item)),
                    entry("length", ta_uint(type->size / type->item->size)));
    case TA_KIND_CUSTOM:
        return use_of(describer, type->item);
    case TA_KIND_MAP:
        return use_of_map(describer, type);
    case TA_KIND_STRUCT:
    case TA_KIND_ENUM:
    case TA_KIND_VARIANT:
        return DICT(
            describer,
            entry("type", mention(describer, (struct type_mention){type->name, type, NULL})));
    case TA_KIND_REF:
        if (!interface)
            return ta_string("ref");
        return DICT(describer,
                    entry("ref", mention(describer,
                                         (struct type_mention){interface->name, NULL, interface})));
    default:
        return ta_string(type->name);
    }
}

static ta_value fields_of(struct describer *describer, const ta_type *type)
{
    ta_value *items = allocate(describer, type->count * sizeof *items);
    if (!items)
        return ta_nil();
    for (size_t i = 0; i < type->count; i++) {
        const ta_field *field = &type->fields[i];
        bool is_value = type->kind == TA_KIND_ENUM;
        bool required =
            type->flags & TA_FLAG_ARGUMENTS ? !field->fallback : field->flags & TA_FLAG_REQUIRED;
        items[i] = DICT(describer, entry("name", ta_string(field->name)),
                        entry("number", is_value ? ta_int(field->offset) : ta_nil()),
                        entry("type", is_value ? ta_nil() : use_of(describer, field->type)),
                        entry("required", required ? ta_bool(true) : ta_nil()),
                        entry("alias", text_if_any(field->alias)));
    }
    return ta_array(items, type->count);
}

static ta_value method_of(struct describer *describer, const ta_method *method)
{
    static const char *const kinds[] = {"tell", "ask", "stream"};
    ta_value params = fields_of(describer, method->arguments);
    ta_value result = method->kind == TA_METHOD_TELL ? ta_nil() : use_of(describer, method->result);
    return DICT(describer, entry("name", ta_string(method->name)),
                entry("kind", ta_string(kinds[method->kind])), entry("params", params),
                entry("result", result),
                entry("idempotent", flag(method->flags, TA_FLAG_IDEMPOTENT)),
                entry("alias", text_if_any(method->alias)));
}

static ta_value methods_of(struct describer *describer, const ta_behavior *behavior)
{
    size_t count = 0;
    for (size_t i = 0; behavior_facet(behavior, i); i++)
        count += behavior_facet(behavior, i)->interface->count;
    ta_value *items = allocate(describer, count * sizeof *items);
    if (!items)
        return ta_nil();
    for (size_t i = 0, done = 0; done < count; i++) {
        const ta_interface *interface = behavior_facet(behavior, i)->interface;
        for (size_t k = 0; k < interface->count; k++)
            items[done++] = method_of(describer, interface->methods[k]);
    }
    return ta_array(items, count);
}

static ta_value definition_of(struct describer *describer, struct type_mention what)
{
    if (what.interface)
        return DICT(
            describer,
            entry("methods", methods_of(describer, &(ta_behavior){.interface = what.interface})));
    const ta_type *type = what.type;
    if (type->kind == TA_KIND_STRUCT)
        return DICT(describer, entry("kind", ta_string("struct")),
                    entry("name", text_if_any(what.name == type->name ? NULL : type->name)),
                    entry("fields", fields_of(describer, type)),
                    entry("strict", flag(type->flags, TA_FLAG_STRICT)),
                    entry("alias", text_if_any(type->alias)));
    bool is_enum = type->kind == TA_KIND_ENUM;
    return DICT(describer, entry("kind", ta_string(is_enum ? "enum" : "variant")),
                entry(is_enum ? "values" : "alternatives", fields_of(describer, type)),
                entry("tolerant", flag(type->flags, TA_FLAG_TOLERANT)));
}

static ta_value dict_of_buffer(struct describer *describer, struct buffer *pairs)
{
    ta_value value = dict(describer, buffer_items(pairs, ta_pair), buffer_count(pairs, ta_pair));
    tai_buffer_free(pairs);
    return value;
}

bool tai_describe(const ta_behavior *behavior, struct arena *arena, ta_value *description)
{
    const ta_interface *interface = behavior->interface;
    struct describer describer = {.arena = arena};
    mention(&describer, (struct type_mention){interface->name, NULL, interface});
    ta_value methods = methods_of(&describer, behavior);

    /* A definition may refer to more types, so the list grows during the loop. */
    struct buffer types = {0};
    struct buffer interfaces = {0};
    for (size_t i = 1; i < buffer_count(&describer.mentions, struct type_mention); i++) {
        struct type_mention what = buffer_items(&describer.mentions, struct type_mention)[i];
        ta_pair pair = entry(what.name, definition_of(&describer, what));
        describer.failed |=
            !tai_buffer_append(what.type ? &types : &interfaces, &pair, sizeof pair);
    }
    *description =
        DICT(&describer, entry("name", ta_string(interface->name)), entry("methods", methods),
             entry("types", dict_of_buffer(&describer, &types)),
             entry("interfaces", dict_of_buffer(&describer, &interfaces)));
    tai_buffer_free(&describer.mentions);
    return !describer.failed;
}
