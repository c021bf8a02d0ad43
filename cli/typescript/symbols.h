/*
 * The interfaces and types that a description defines, each with an identifier of its own.
 */
#ifndef CLI_TYPESCRIPT_SYMBOLS_H
#define CLI_TYPESCRIPT_SYMBOLS_H

#include "../cli.h"

enum symbol_kind { SYMBOL_ODD, SYMBOL_INTERFACE, SYMBOL_STRUCT, SYMBOL_ENUM, SYMBOL_VARIANT };

struct symbol {
    enum symbol_kind kind;
    const ta_value *name;
    ta_list(ta_value) members;   /* its methods, fields, values or alternatives */
    const ta_value *tag;         /* a struct's "@type" */
    const ta_value *sole_method; /* the name of an interface's only method, or NULL */
    char *identifier;
    bool is_sent;
    struct symbol *next_sent;
};

/* The indexes are <search.h> trees, so a huge description does not take quadratic time. */
struct symbols {
    struct symbol *items; /* the published interface is the first */
    size_t count;
    void *interfaces;
    void *types;
    void *identifiers;
    size_t clashes;
    bool failed; /* memory has run out */
};

void symbols_read(struct symbols *symbols, const ta_value *description);
void symbols_free(struct symbols *symbols);

/* These return NULL unless `name` is defined. It may be a value of any kind. */
struct symbol *find_interface(const struct symbols *symbols, const ta_value *name);
struct symbol *find_type(const struct symbols *symbols, const ta_value *name);

/* A member's name; NULL if it has none. */
const ta_value *name_of(const ta_value *member);

/* Like name_of, but also returns NULL for a name in the tree `seen`. It adds the name to that. */
const ta_value *new_name_of(struct symbols *symbols, void **seen, const ta_value *member);
void forget_names(void *seen);

/* Whether a proxy has the method as a member. */
bool is_member(const ta_value *name);

#endif
