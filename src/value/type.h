/*
 * Queries on type and interface tables.
 *
 * - Each source file has its own copy of a table, so tables are compared by content.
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
bool tai_type_equal(const ta_type *a, const ta_type *b);

/* Like tai_type_equal, but named types must also have the same name. */
bool tai_type_same(const ta_type *a, const ta_type *b);

bool tai_type_is_named(const ta_type *type, const void *name, size_t size);

/* Finds the variant's current alternative, or NULL. Fails if the variant's kind is invalid. */
bool tai_type_alternative(const ta_type *type, const void *value, const ta_field **alternative,
                          struct error *error);

/* Fails unless the type is a struct. Only structs can be sent with their type's name. */
bool tai_type_check_class(const ta_type *type, struct error *error);

/* An enum's number. One of under 4 bytes is signed only if its table has a negative value. */
static inline int64_t enum_load(const ta_type *type, const void *value)
{
    if (likely(type->size == sizeof(int32_t)))
        return (int32_t)load_le32(value);
    uint64_t bits = 0;
    memcpy(&bits, value, type->size);
    unsigned unused = 64 - 8 * type->size;
    for (size_t i = 0; i < type->count; i++)
        if (type->fields[i].offset < 0)
            return (int64_t)(bits << unused) >> unused;
    return (int64_t)bits;
}

static inline void enum_store(const ta_type *type, void *value, const ta_field *choice)
{
    memcpy(value, &(int64_t){choice->offset}, type->size);
}

/* Returns the struct type that a variant's alternative is, or points to. */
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

/* These look up a name or an alias, and return NULL if there is no match. */
const ta_field *tai_type_field(const ta_type *type, const void *name, size_t size);
const ta_method *tai_interface_method(const ta_interface *interface, const void *name, size_t size);
const ta_method *tai_behavior_method(const ta_behavior *behavior, const void *name, size_t size);

/* Returns the table of the actor's index-th interface, or NULL after the last. */
static inline const ta_behavior *behavior_facet(const ta_behavior *behavior, size_t index)
{
    return index == 0 ? behavior : behavior->also ? behavior->also[index - 1] : NULL;
}

/* An internal flag for a list type whose table is temporary. Its address must not be cached. */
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
