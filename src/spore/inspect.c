#include "spore/inspect.h"

#include "value/counted.h"
#include "value/custom.h"
#include "value/type.h"
#include "value/walk.h"

#include <tellask/runtime.h>

/* Stops a cycle of pointers that lead only to each other. */
enum { MAX_INDIRECTIONS = 64 };

TA_EXISTING(ta_pair, (ta_value, key), (ta_value, value));

static enum inspection leaf(union inspected *inspected, ta_value value)
{
    inspected->leaf = value;
    return INSPECTED_LEAF;
}

static enum inspection container(union inspected *inspected, enum container_kind kind,
                                 const ta_type *type, const void *base, size_t count)
{
    inspected->container = (struct container){kind, type, base, count};
    return INSPECTED_CONTAINER;
}

static enum inspection failed(union inspected *inspected, const char *problem)
{
    inspected->problem = problem;
    return INSPECTION_FAILED;
}

static enum inspection inspect_enum(struct location location, union inspected *inspected)
{
    int64_t number = enum_load(location.type, location.at);
    for (size_t i = 0; i < location.type->count; i++)
        if (location.type->fields[i].offset == number)
            return leaf(inspected, ta_string(location.type->fields[i].name));
    return leaf(inspected, ta_int(number));
}

static enum inspection inspect_named(const ta_type *type, const void *at,
                                     union inspected *inspected)
{
    if (!type || !at)
        return leaf(inspected, ta_nil());
    if (type->kind != TA_KIND_STRUCT)
        return failed(inspected, "an object holds what is no struct");
    return container(inspected, CONTAINER_NAMED, type, at, type->count + 1);
}

static enum inspection inspect_variant(struct location location, union inspected *inspected)
{
    uint32_t which = load_le32(location.at);
    if (which > location.type->count)
        return failed(inspected, "a variant has an invalid kind");
    if (which == 0)
        return leaf(inspected, ta_nil());
    const ta_field *field = &location.type->fields[which - 1];
    const void *at = (const char *)location.at + field->offset;
    return field->type->kind == TA_KIND_POINTER
               ? inspect_named(field->type->item, load_pointer(at), inspected)
               : inspect_named(field->type, at, inspected);
}

static enum inspection inspect_dynamic(const ta_value *value, union inspected *inspected)
{
    if (value->kind == TA_LIST)
        return container(inspected, CONTAINER_LIST, ta_typeof(ta_value), value->as.items,
                         value->count);
    if (value->kind == TA_DICT)
        return container(inspected, CONTAINER_MAP, ta_typeof(ta_pair), value->as.pairs,
                         value->count);
    return leaf(inspected, *value);
}

static enum inspection inspect_directly(struct location location, union inspected *inspected)
{
    const ta_type *type = location.type;
    const void *at = location.at;
    const struct sequence *sequence = at;
    switch (type->kind) {
    case TA_KIND_BOOL:
        return leaf(inspected, ta_bool(*(const bool *)at));
    case TA_KIND_INT8:
        return leaf(inspected, ta_int(*(const int8_t *)at));
    case TA_KIND_INT16:
        return leaf(inspected, ta_int((int16_t)load_le16(at)));
    case TA_KIND_INT32:
        return leaf(inspected, ta_int((int32_t)load_le32(at)));
    case TA_KIND_INT64:
        return leaf(inspected, ta_int((int64_t)load_le64(at)));
    case TA_KIND_UINT8:
        return leaf(inspected, ta_int(*(const uint8_t *)at));
    case TA_KIND_UINT16:
        return leaf(inspected, ta_int(load_le16(at)));
    case TA_KIND_UINT32:
        return leaf(inspected, ta_int(load_le32(at)));
    case TA_KIND_UINT64:
        return leaf(inspected, ta_uint(load_le64(at)));
    case TA_KIND_FLOAT:
        return leaf(inspected, ta_float(*(const float *)at));
    case TA_KIND_DOUBLE:
        return leaf(inspected, ta_float(*(const double *)at));
    case TA_KIND_STRING:
        return leaf(inspected, ta_string(load_pointer(at)));
    case TA_KIND_CHARS:
        return leaf(inspected, ta_text(at, strnlen(at, type->size)));
    case TA_KIND_BYTES:
        return leaf(inspected, ta_binary(sequence->items, sequence->count));
    case TA_KIND_TIME:
        return leaf(inspected, ta_timestamp(((const ta_time *)at)->seconds,
                                            ((const ta_time *)at)->nanoseconds));
    case TA_KIND_ENUM:
        return inspect_enum(location, inspected);
    case TA_KIND_LIST:
    case TA_KIND_SET:
        return container(inspected, CONTAINER_LIST, type->item, sequence->items, sequence->count);
    case TA_KIND_MAP:
        return container(inspected, CONTAINER_MAP, type->item, sequence->items, sequence->count);
    case TA_KIND_ARRAY:
        return container(inspected, CONTAINER_LIST, type->item, at, type->size / type->item->size);
    case TA_KIND_STRUCT:
        return container(inspected, CONTAINER_STRUCT, type, at, type->count);
    case TA_KIND_VARIANT:
        return inspect_variant(location, inspected);
    case TA_KIND_OBJECT:
        return inspect_named(((const ta_object *)at)->type, ((const ta_object *)at)->value,
                             inspected);
    case TA_KIND_ANY:
        return inspect_dynamic(at, inspected);
    default:
        return leaf(inspected, ta_nil());
    }
}

static void *from_scratch(void *cx, size_t size)
{
    return ta_scratch(cx, size);
}

static const char *pack(ta_ctx *cx, struct location *location)
{
    ta_space space = {from_scratch, cx, false};
    size_t size = location->type->item->size;
    void *packed = ta_space_alloc(&space, size);
    const char *problem =
        packed ? location->type->packing->pack(&space, location->at, memset(packed, 0, size))
               : NULL;
    location->at = packed;
    return space.starved ? "out of memory" : problem;
}

static enum inspection inspect_counted(ta_ctx *cx, struct location location,
                                       union inspected *inspected)
{
    struct sequence all;
    struct error error;
    if (!tai_counted_read(location.type, location.at, &all, &error))
        return failed(inspected, ta_fmt(cx, "%s", error.view.message));
    return inspect_directly((struct location){location.type->item, &all}, inspected);
}

enum inspection tai_inspect_value(ta_ctx *cx, struct location location, union inspected *inspected)
{
    for (unsigned i = 0; i < MAX_INDIRECTIONS; i++, location.type = location.type->item) {
        const char *problem = NULL;
        if (location.type->kind == TA_KIND_POINTER)
            location.at = load_pointer(location.at);
        else if (location.type->kind == TA_KIND_OPTIONAL)
            location.at =
                ((const char *)location.at)[location.type->item->size] ? location.at : NULL;
        else if (type_is_counted(location.type))
            return inspect_counted(cx, location, inspected);
        else if (location.type->kind == TA_KIND_CUSTOM)
            problem = pack(cx, &location);
        else
            return inspect_directly(location, inspected);
        if (problem)
            return failed(inspected, problem);
        if (!location.at)
            return leaf(inspected, ta_nil());
    }
    return failed(inspected, "pointers lead only to pointers");
}

struct location tai_inspect_child(const struct container *container, size_t position)
{
    const ta_type *type = container->type;
    if (container_has_fields(container))
        return position < type->count
                   ? (struct location){type->fields[position].type,
                                       container->base + type->fields[position].offset}
                   : (struct location){ta_typeof(ta_str), (const void *)&type->name};
    const char *item = container->base + (position & ~CHILD_KEY) * type->size;
    if (container->kind == CONTAINER_LIST)
        return (struct location){type, item};
    const ta_field *half = &type->fields[position & CHILD_KEY ? 0 : 1];
    return (struct location){half->type, item + half->offset};
}

bool tai_inspect_same_shape(const struct container *one, const struct container *other)
{
    const ta_type *a = one->type;
    const ta_type *b = other->type;
    return one->kind == other->kind &&
           (a == b || (a->kind == b->kind && a->size == b->size && a->count == b->count &&
                       strcmp(a->name, b->name) == 0));
}
