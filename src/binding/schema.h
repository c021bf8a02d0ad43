/*
 * A schema: the owner of tables that are built at run time.
 *
 * - Each public table is the first member of a *draft*, which has what building it needs. A pointer
 *   from the user is looked up among the drafts before it is read.
 * - Until the schema is finished, a type has no size, a method no arguments, an interface no
 *   methods, and a behavior no interface. That is how their use is refused.
 * - The first error is final, so a failure need not undo anything.
 */
#ifndef BINDING_SCHEMA_H
#define BINDING_SCHEMA_H

#include "base/buffer.h"
#include "base/error.h"
#include "value/arena.h"

#include <stdatomic.h>
#include <tellask/binding.h>

/* The library recurses over declarations, so these bound its stack. */
enum { MAX_SCHEMA_TYPES = 4096, MAX_TYPE_NESTING = 64 };
enum { MAX_TYPE_BYTES = 16 << 20 };

enum draft_role { DRAFT_TYPE, DRAFT_INTERFACE, DRAFT_METHOD, DRAFT_BEHAVIOR, DRAFT_ROLES };

struct type_draft {
    ta_type table;
    struct buffer fields; /* of ta_field; an empty one follows the last, as in the macros' tables */
    const ta_method *method; /* whose parameters these are, or NULL */
    uint32_t fixed;          /* a built-in's size; the length of an array or of chars */
    uint32_t alignment;
    uint32_t height;  /* the levels of nesting in its bytes; 0 until it is laid out */
    bool is_declared; /* the user has named it, unlike a map's entry or a method's parameters */
    bool is_open;     /* it is being laid out */
};

struct interface_draft {
    ta_interface table;
    uint32_t count;
    const ta_method *methods[TA_MAX_METHODS + 1];
};

struct method_draft {
    ta_method table;
    struct type_draft *arguments;
};

struct default_draft {
    struct type_draft *owner;
    uint32_t index; /* of the field, whose `fallback` is a kept value or NULL */
    const char *json;
};

struct ta_schema {
    struct arena arena;                /* the drafts and their names */
    struct buffer drafts[DRAFT_ROLES]; /* their addresses, oldest first */
    struct buffer defaults;            /* of default_draft */
    atomic_size_t running_actors;
    bool is_finished;
    struct error error;
};

static inline size_t draft_count(const ta_schema *schema, enum draft_role role)
{
    return buffer_count(&schema->drafts[role], void *);
}

static inline void *draft_at(const ta_schema *schema, enum draft_role role, size_t index)
{
    return buffer_items(&schema->drafts[role], void *)[index];
}

static inline ta_field *draft_fields(const struct type_draft *type)
{
    return buffer_items(&type->fields, ta_field);
}

static inline const char *field_word(const struct type_draft *owner)
{
    return owner->method                          ? "parameter"
           : owner->table.kind == TA_KIND_ENUM    ? "value"
           : owner->table.kind == TA_KIND_VARIANT ? "alternative"
                                                  : "field";
}

/* The result of a public function that returns a code. */
static inline int schema_status(const ta_schema *schema)
{
    return ta_schema_error(schema)->code;
}

/* Each function below that fails has set the schema's error, and returns false or NULL. */

#define schema_refuse(schema, ...) (tai_error_set(&(schema)->error, __VA_ARGS__), false)

/* Each public function that changes the schema begins with this. `schema` may be NULL. */
bool tai_schema_may_change(ta_schema *schema, const char *function);

/* Adds the place to the error, as in `the struct "line": the field "cup": ...`. Returns its code.
 */
int tai_schema_locate(ta_schema *schema, const char *what, const char *name);
int tai_schema_locate_type(ta_schema *schema, const struct type_draft *type);

/* Makes a zeroed draft. */
void *tai_schema_add(ta_schema *schema, enum draft_role role, size_t size);

/* Returns the draft of a table that the user has passed as `parameter`. */
void *tai_schema_find(ta_schema *schema, enum draft_role role, const void *table,
                      const char *parameter);

/* A copy that lasts as long as the schema. Zeros follow it, as a ta_field's name needs. */
const char *tai_schema_copy(ta_schema *schema, const char *text);

struct declared_name {
    const char *name;
    const char *alias; /* or NULL */
};

/* Checks the name and the alias, and replaces them with copies. */
bool tai_schema_take_name(ta_schema *schema, struct declared_name *given);

/* Fails if the two share a name or an alias. `what` is the kind of thing that has the earlier. */
bool tai_schema_check_distinct(ta_schema *schema, struct declared_name earlier,
                               struct declared_name later, const char *what);

/* `flags` may be 0 or `allowed`, whose constant is named `constant`. */
bool tai_schema_check_flags(ta_schema *schema, uint32_t flags, uint32_t allowed,
                            const char *constant);

#endif
