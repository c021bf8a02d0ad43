/*
 * Writes a description as a TypeScript module that contains only types.
 *
 * - The module compiles even if parts of the description are missing or malformed.
 */
#ifndef CLI_TYPESCRIPT_MODULE_H
#define CLI_TYPESCRIPT_MODULE_H

#include "../cli.h"

/* Returns an exit status. The description is a tree of bounded depth, as target_open leaves it. */
int print_typescript(FILE *out, const ta_value *description);

#endif
