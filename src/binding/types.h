/*
 * Declaring a schema's types. Nothing is laid out yet, so a type may name one that is incomplete.
 *
 * - A built-in, a reference or a wrapper is made once, however often it is asked for.
 */
#ifndef BINDING_TYPES_H
#define BINDING_TYPES_H

#include "binding/schema.h"

/* The types that may stand only in some places. */
enum { ALLOW_VOID = 1, ALLOW_STREAM = 2 };

/* These fail as those of schema.h do. */

struct type_draft *tai_types_add(ta_schema *schema, ta_type table);

/* Checks a type that the user has passed as `parameter`. */
bool tai_types_check(ta_schema *schema, const ta_type *type, const char *parameter,
                     unsigned allowed);

/* Checks and copies the field's names, and appends it. `fallback` is JSON, or NULL. */
bool tai_types_add_field(ta_schema *schema, struct type_draft *owner, ta_field field,
                         const char *fallback);

#endif
