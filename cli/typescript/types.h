/*
 * Writes a described type as a TypeScript type. A missing or malformed type becomes `unknown`.
 */
#ifndef CLI_TYPESCRIPT_TYPES_H
#define CLI_TYPESCRIPT_TYPES_H

#include "symbols.h"

/* JavaScript may send more forms of a value than it receives. */
enum direction { RECEIVED, SENT };

/* The helper types that a module may need: first the imported ones, then those that it defines. */
enum helper {
    HELPER_AWAITABLE,
    HELPER_INT64,
    HELPER_REFERENCE,
    HELPER_REMOTE,
    HELPER_SOURCE,
    HELPER_SPORE,
    HELPER_STREAM,
    HELPER_DICTIONARY,
    HELPER_ENUM_MAP,
    HELPER_SET,
    HELPER_COUNT
};

struct module {
    FILE *out;
    struct symbols symbols;
    bool uses[HELPER_COUNT];
    struct symbol *first_sent; /* those whose Init or Handler is used, in order of use */
    struct symbol *last_sent;
    unsigned depth;
};

/* `type` may be NULL. */
void put_ts_type(struct module *module, const ta_value *type, enum direction direction);

/* Writes a method's result type. A reference is not nullable there. */
void put_ts_result(struct module *module, const ta_value *type);

/* Writes the symbol's identifier. For a sent value, that is its Init or Handler type. */
void put_symbol(struct module *module, struct symbol *symbol, enum direction direction);

void put_helper(struct module *module, enum helper helper);

/* The imports and definitions of the helpers that have been used. */
void put_preamble(FILE *out, const struct module *module);

#endif
