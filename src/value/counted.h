/*
 * A pointer with a separate count: a custom type with TA_FLAG_COUNTED, whose packed form is a list
 * or bytes. The value is the pointer. The type's one field says where the count is, from there.
 *
 * - Only a field of a struct has this type, and nothing else writes its count.
 */
#ifndef VALUE_COUNTED_H
#define VALUE_COUNTED_H

#include "value/walk.h"

static inline bool type_is_counted(const ta_type *type)
{
    return type->flags & TA_FLAG_COUNTED;
}

/* Fails if the count is negative or too large, or if it counts the items of NULL. */
SHARED bool tai_counted_read(const ta_type *type, const void *value, struct sequence *all,
                             struct error *error);

/* Fails if the count's type cannot hold their number. Without items, the pointer becomes NULL. */
bool tai_counted_write(const ta_type *type, void *value, struct sequence all, struct error *error);

#endif
