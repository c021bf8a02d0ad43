/*
 * A description as a TypeScript module that holds only types. Any part of it may be missing or odd,
 * and the module still compiles.
 */
#ifndef CLI_TYPESCRIPT_MODULE_H
#define CLI_TYPESCRIPT_MODULE_H

#include "../cli.h"

/* Returns an exit status. The description is a tree of bounded depth, as target_open leaves it. */
int print_typescript(FILE *out, const ta_value *description);

#endif
