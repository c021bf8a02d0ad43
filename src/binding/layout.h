/*
 * Gives each type the size, offsets and flags that the C compiler gives the macros' type.
 *
 * - tests/binding/schema_test.c holds the two together.
 * - A type's flags are those of what is in its own bytes, as in detail/type_macros.h.
 */
#ifndef BINDING_LAYOUT_H
#define BINDING_LAYOUT_H

#include "binding/schema.h"

/* On failure, it sets the schema's error and returns false. */
bool tai_layout_all(ta_schema *schema);

#endif
