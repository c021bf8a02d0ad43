/*
 * A described type as a TypeScript type. What is missing or odd is `unknown`.
 */
#ifndef CLI_TYPESCRIPT_TYPES_H
#define CLI_TYPESCRIPT_TYPES_H

#include "symbols.h"

/* JavaScript may send more forms of a value than it receives. */
enum direction { RECEIVED, SENT };

/* What a module imports, and then what it defines, if it uses them. */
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
    struct symbol *first_sent; /* those whose Init or Handler has been named, in that order */
    struct symbol *last_sent;
    unsigned depth;
};

/* `type` may be NULL. */
void put_ts_type(struct module *module, const ta_value *type, enum direction direction);

/* As a method's result is received: a reference is not null there. */
void put_ts_result(struct module *module, const ta_value *type);

/* Its identifier; or, if it is sent, that of its Init or Handler. */
void put_symbol(struct module *module, struct symbol *symbol, enum direction direction);

void put_helper(struct module *module, enum helper helper);

/* The imports and definitions of the helpers that have been used. */
void put_preamble(FILE *out, const struct module *module);

#endif
