/*
 * Questions about type and interface tables.
 */
#ifndef VALUE_TYPE_H
#define VALUE_TYPE_H

#include "base/compiler.h"

#include <tellask/types.h>

/* Writes the type's zero: "" for a string, an enum's first value, a struct's defaults. */
void tai_type_zero(const ta_type *type, void *value);

/* Writes the value that a missing field takes, into the struct at `base`. */
void tai_field_default(const ta_field *field, void *base);

/* Whether two tables describe the same C type. */
bool tai_type_equal(const ta_type *a, const ta_type *b);

/* Each finds by name or alias, and gives NULL if there is none. */
const ta_field *tai_type_field(const ta_type *type, const void *name, size_t size);
const ta_method *tai_interface_method(const ta_interface *interface, const void *name, size_t size);

#endif
