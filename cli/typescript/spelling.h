/*
 * A peer's names in TypeScript. Whatever a name holds, it comes out as text, in printable ASCII.
 */
#ifndef CLI_TYPESCRIPT_SPELLING_H
#define CLI_TYPESCRIPT_SPELLING_H

#include "../cli.h"

/* Each `name` is a string. */

void put_literal(FILE *out, const ta_value *name);

/* Bare if it can be, and otherwise in quotes. */
void put_property(FILE *out, const ta_value *name);

/* `name` may be NULL. One that cannot stand as it is gets a `$` and its position. */
void put_parameter(FILE *out, const ta_value *name, size_t index);

/* Its letters and digits in PascalCase, from malloc. No underscore follows the first character. */
char *pascal_case(const ta_value *name);

#endif
