#include "spore/place.h"

#include "value/custom.h"
#include "value/walk.h"

#include <tellask/runtime.h>

/* Pointers that lead only to each other. */
enum { MAX_INDIRECTIONS = 64 };

TA_EXISTING(ta_pair, (ta_value, key), (ta_value, value));

static enum sight leaf(union seen *seen, ta_value value)
{
    seen->leaf = value;
    return SIGHT_LEAF;
}

static enum sight holder(union seen *seen, enum holder_kind kind, const ta_type *type,
                         const void *base, size_t count)
{
    seen->holder = (struct holder){kind, type, base, count};
    return SIGHT_HOLDER;
}

static enum sight failed(union seen *seen, const char *problem)
{
    seen->problem = problem;
    return SIGHT_FAILED;
}

static enum sight look_at_enum(struct place place, union seen *seen)
{
    int32_t number = (int32_t)load_le32(place.at);
    for (size_t i = 0; i < place.type->count; i++)
        if (place.type->fields[i].offset == number)
            return leaf(seen, ta_string(place.type->fields[i].name));
    return leaf(seen, ta_int(number));
}

static enum sight look_at_named(const ta_type *type, const void *at, union seen *seen)
{
    if (!type || !at)
        return leaf(seen, ta_nil());
    if (type->kind != TA_KIND_STRUCT)
        return failed(seen, "an object holds what is no struct");
    return holder(seen, HOLDER_NAMED, type, at, type->count + 1);
}

static enum sight look_at_variant(struct place place, union seen *seen)
{
    uint32_t which = load_le32(place.at);
    if (which > place.type->count)
        return failed(seen, "a variant has an invalid kind");
    if (which == 0)
        return leaf(seen, ta_nil());
    const ta_field *field = &place.type->fields[which - 1];
    const void *at = (const char *)place.at + field->offset;
    return field->type->kind == TA_KIND_POINTER
               ? look_at_named(field->type->item, load_pointer(at), seen)
               : look_at_named(field->type, at, seen);
}

static enum sight look_at_dynamic(const ta_value *value, union seen *seen)
{
    if (value->kind == TA_LIST)
        return holder(seen, HOLDER_LIST, ta_typeof(ta_value), value->as.items, value->count);
    if (value->kind == TA_DICT)
        return holder(seen, HOLDER_MAP, ta_typeof(ta_pair), value->as.pairs, value->count);
    return leaf(seen, *value);
}

static enum sight look_directly(struct place place, union seen *seen)
{
    const ta_type *type = place.type;
    const void *at = place.at;
    const struct sequence *sequence = at;
    switch (type->kind) {
    case TA_KIND_BOOL:
        return leaf(seen, ta_bool(*(const bool *)at));
    case TA_KIND_INT8:
        return leaf(seen, ta_int(*(const int8_t *)at));
    case TA_KIND_INT16:
        return leaf(seen, ta_int((int16_t)load_le16(at)));
    case TA_KIND_INT32:
        return leaf(seen, ta_int((int32_t)load_le32(at)));
    case TA_KIND_INT64:
        return leaf(seen, ta_int((int64_t)load_le64(at)));
    case TA_KIND_UINT8:
        return leaf(seen, ta_int(*(const uint8_t *)at));
    case TA_KIND_UINT16:
        return leaf(seen, ta_int(load_le16(at)));
    case TA_KIND_UINT32:
        return leaf(seen, ta_int(load_le32(at)));
    case TA_KIND_UINT64:
        return leaf(seen, ta_uint(load_le64(at)));
    case TA_KIND_FLOAT:
        return leaf(seen, ta_float(*(const float *)at));
    case TA_KIND_DOUBLE:
        return leaf(seen, ta_float(*(const double *)at));
    case TA_KIND_STRING:
        return leaf(seen, ta_string(load_pointer(at)));
    case TA_KIND_CHARS:
        return leaf(seen, ta_text(at, strnlen(at, type->size)));
    case TA_KIND_BYTES:
        return leaf(seen, ta_binary(sequence->items, sequence->count));
    case TA_KIND_TIME:
        return leaf(
            seen, ta_timestamp(((const ta_time *)at)->seconds, ((const ta_time *)at)->nanoseconds));
    case TA_KIND_ENUM:
        return look_at_enum(place, seen);
    case TA_KIND_LIST:
    case TA_KIND_SET:
        return holder(seen, HOLDER_LIST, type->item, sequence->items, sequence->count);
    case TA_KIND_MAP:
        return holder(seen, HOLDER_MAP, type->item, sequence->items, sequence->count);
    case TA_KIND_ARRAY:
        return holder(seen, HOLDER_LIST, type->item, at, type->size / type->item->size);
    case TA_KIND_STRUCT:
        return holder(seen, HOLDER_STRUCT, type, at, type->count);
    case TA_KIND_VARIANT:
        return look_at_variant(place, seen);
    case TA_KIND_OBJECT:
        return look_at_named(((const ta_object *)at)->type, ((const ta_object *)at)->value, seen);
    case TA_KIND_ANY:
        return look_at_dynamic(at, seen);
    default:
        return leaf(seen, ta_nil());
    }
}

static void *from_scratch(void *cx, size_t size)
{
    return ta_scratch(cx, size);
}

static const char *pack(ta_ctx *cx, struct place *place)
{
    ta_space space = {from_scratch, cx, false};
    size_t size = place->type->item->size;
    void *packed = ta_space_alloc(&space, size);
    const char *problem =
        packed ? place->type->packing->pack(&space, place->at, memset(packed, 0, size)) : NULL;
    place->at = packed;
    return space.starved ? "out of memory" : problem;
}

enum sight tai_place_look(ta_ctx *cx, struct place place, union seen *seen)
{
    for (unsigned i = 0; i < MAX_INDIRECTIONS; i++, place.type = place.type->item) {
        const char *problem = NULL;
        if (place.type->kind == TA_KIND_POINTER)
            place.at = load_pointer(place.at);
        else if (place.type->kind == TA_KIND_OPTIONAL)
            place.at = ((const char *)place.at)[place.type->item->size] ? place.at : NULL;
        else if (place.type->kind == TA_KIND_CUSTOM)
            problem = pack(cx, &place);
        else
            return look_directly(place, seen);
        if (problem)
            return failed(seen, problem);
        if (!place.at)
            return leaf(seen, ta_nil());
    }
    return failed(seen, "pointers lead only to pointers");
}

struct place tai_holder_step(const struct holder *holder, size_t step)
{
    const ta_type *type = holder->type;
    if (holder_has_fields(holder))
        return step < type->count ? (struct place){type->fields[step].type,
                                                   holder->base + type->fields[step].offset}
                                  : (struct place){ta_typeof(ta_str), (const void *)&type->name};
    const char *item = holder->base + (step & ~STEP_KEY) * type->size;
    if (holder->kind == HOLDER_LIST)
        return (struct place){type, item};
    const ta_field *half = &type->fields[step & STEP_KEY ? 0 : 1];
    return (struct place){half->type, item + half->offset};
}

bool tai_holder_alike(const struct holder *one, const struct holder *other)
{
    const ta_type *a = one->type;
    const ta_type *b = other->type;
    return one->kind == other->kind &&
           (a == b || (a->kind == b->kind && a->size == b->size && a->count == b->count &&
                       strcmp(a->name, b->name) == 0));
}
