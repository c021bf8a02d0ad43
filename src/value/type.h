/*
 * Questions about type and interface tables.
 */
#ifndef VALUE_TYPE_H
#define VALUE_TYPE_H

#include "base/error.h"

#include <tellask/types.h>

/* Writes the type's zero: "" for a string, an enum's first value, a struct's defaults. */
void tai_type_zero(const ta_type *type, void *value);

/* Writes the value that a missing field takes, into the struct at `base`. */
void tai_field_default(const ta_field *field, void *base);

/* Whether two tables describe the same C type. */
SHARED bool tai_type_equal(const ta_type *a, const ta_type *b);

/* Whether they also have the same name, if they are of a kind that is declared under one. */
bool tai_type_same(const ta_type *a, const ta_type *b);

bool tai_type_is_named(const ta_type *type, const void *name, size_t size);

/* What a variant holds, or NULL for none. False, with the error set, if its kind is invalid. */
bool tai_type_alternative(const ta_type *type, const void *value, const ta_field **alternative,
                          struct error *error);

/* Only a struct can travel under its name. */
bool tai_type_check_class(const ta_type *type, struct error *error);

/* The struct that a variant's alternative is or points to. */
static inline const ta_type *type_behind(const ta_type *type)
{
    return type->kind == TA_KIND_POINTER ? type->item : type;
}

/* The key of a map, or the item of a set. */
static inline const ta_type *type_key(const ta_type *type)
{
    return type->kind == TA_KIND_MAP ? type->item->fields[0].type : type->item;
}

/* Whether an earlier alternative's struct has the same name, so that a reader would choose that. */
bool tai_type_is_shadowed(const ta_type *variant, const ta_field *alternative);

/* Each finds by name or alias, and gives NULL if there is none. */
const ta_field *tai_type_field(const ta_type *type, const void *name, size_t size);
const ta_method *tai_interface_method(const ta_interface *interface, const void *name, size_t size);
const ta_method *tai_behavior_method(const ta_behavior *behavior, const void *name, size_t size);

/* The index-th of the tables that give an actor its interfaces; NULL just past the last. */
static inline const ta_behavior *behavior_facet(const ta_behavior *behavior, size_t index)
{
    return index == 0 ? behavior : behavior->also ? behavior->also[index - 1] : NULL;
}

/* A flag of our own, for a list whose table does not last. Its address must not be kept. */
enum { TYPE_TEMPORARY = 1 << 30 };

static inline ta_type list_type_of(const ta_type *item)
{
    return (ta_type){.kind = TA_KIND_LIST,
                     .flags = TA_FLAG_DEEP | TYPE_TEMPORARY,
                     .size = 2 * sizeof(size_t),
                     .name = "list",
                     .item = item};
}

#endif
