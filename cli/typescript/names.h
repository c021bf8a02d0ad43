/*
 * Writes untrusted names as TypeScript identifiers and literals.
 *
 * - The output is printable ASCII, and a name can never become code.
 */
#ifndef CLI_TYPESCRIPT_NAMES_H
#define CLI_TYPESCRIPT_NAMES_H

#include "../cli.h"

/* Each `name` is a string. */

void put_literal(FILE *out, const ta_value *name);

/* Writes a property name, quoted only if necessary. */
void put_property(FILE *out, const ta_value *name);

/* `name` may be NULL. A name that is not a valid parameter gets a `$` and its position. */
void put_parameter(FILE *out, const ta_value *name, size_t index);

/*
 * Returns the name's letters and digits in PascalCase, from malloc. Only the first character can be
 * an underscore.
 */
char *pascal_case(const ta_value *name);

#endif
