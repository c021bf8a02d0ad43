#include "binding/schema.h"

#include "base/text.h"
#include "rpc/dialect.h"

#include <tellask/declare.h>

enum { NAME_PADDING = sizeof TA_PADDED_("") };

const ta_error *ta_schema_error(const ta_schema *schema)
{
    return schema ? &schema->error.view : &tai_out_of_memory;
}

bool tai_schema_may_change(ta_schema *schema, const char *function)
{
    if (schema && schema->is_finished)
        return schema_refuse(schema, TA_EINVAL,
                             "%s: the schema is finished, and cannot change; open another",
                             function);
    return schema && schema->error.view.code == TA_OK;
}

int tai_schema_locate(ta_schema *schema, const char *what, const char *name)
{
    if (!name)
        return tai_error_prefix(&schema->error, "the %s without a name", what);
    return tai_error_prefix(&schema->error, "the %s %s", what, tai_quote(name, strlen(name)).text);
}

int tai_schema_locate_type(ta_schema *schema, const struct type_draft *type)
{
    const ta_type *table = &type->table;
    if (type->method) {
        tai_schema_locate(schema, "method", type->method->name);
        return tai_schema_locate(schema, "interface", type->method->interface->name);
    }
    return tai_schema_locate(schema,
                             table->kind == TA_KIND_STRUCT    ? "struct"
                             : table->kind == TA_KIND_ENUM    ? "enum"
                             : table->kind == TA_KIND_VARIANT ? "variant"
                                                              : "type",
                             table->name);
}

void *tai_schema_add(ta_schema *schema, enum draft_role role, size_t size)
{
    void *draft = arena_alloc(&schema->arena, size);
    if (draft && tai_buffer_append(&schema->drafts[role], (const void *)&draft, sizeof draft))
        return memset(draft, 0, size);
    tai_error_no_memory(&schema->error);
    return NULL;
}

static bool has_draft(const ta_schema *schema, enum draft_role role, const void *table)
{
    for (size_t i = draft_count(schema, role); i-- > 0;)
        if (draft_at(schema, role, i) == table)
            return true;
    return false;
}

void *tai_schema_find(ta_schema *schema, enum draft_role role, const void *table,
                      const char *parameter)
{
    static const char *const roles[] = {"a type", "an interface", "a method", "a behavior"};
    if (has_draft(schema, role, table))
        return (void *)table;
    const char *actual = table ? "from elsewhere" : "NULL";
    for (enum draft_role other = DRAFT_TYPE; other < DRAFT_ROLES; other++)
        if (has_draft(schema, other, table))
            actual = roles[other];
    tai_error_set(&schema->error, TA_EINVAL, "`%s` must be %s of this schema, but is %s", parameter,
                  roles[role], actual);
    return NULL;
}

const char *tai_schema_copy(ta_schema *schema, const char *text)
{
    size_t size = strlen(text);
    char *copy = arena_alloc(&schema->arena, size + NAME_PADDING);
    if (!copy) {
        tai_error_no_memory(&schema->error);
        return NULL;
    }
    memset(copy + size, 0, NAME_PADDING);
    return memcpy(copy, text, size);
}

static bool take_text(ta_schema *schema, const char **text, const char *what)
{
    size_t size = *text ? strlen(*text) : 0;
    if (size == 0 || size > MAX_NAME_BYTES)
        return schema_refuse(schema, TA_EINVAL, "its %s has %zu bytes, but needs 1 to %d", what,
                             size, MAX_NAME_BYTES);
    if (tai_utf8_valid_prefix(*text, size) < size)
        return schema_refuse(schema, TA_EINVAL, "its %s is not UTF-8", what);
    for (const uint8_t *byte = (const uint8_t *)*text; *byte; byte++)
        if (*byte < ' ' || *byte == 0x7f || (*byte == 0xc2 && byte[1] < 0xa0))
            return schema_refuse(schema, TA_EINVAL, "its %s has a control character", what);
    *text = tai_schema_copy(schema, *text);
    return *text != NULL;
}

bool tai_schema_take_name(ta_schema *schema, struct declared_name *given)
{
    if (!take_text(schema, &given->name, "name") ||
        (given->alias && !take_text(schema, &given->alias, "alias")))
        return false;
    return !given->alias || strcmp(given->name, given->alias) != 0 ||
           schema_refuse(schema, TA_EINVAL, "its alias is the same as its name");
}

static bool answers_to(struct declared_name declared, const char *name)
{
    return name && (strcmp(declared.name, name) == 0 ||
                    (declared.alias && strcmp(declared.alias, name) == 0));
}

bool tai_schema_check_distinct(ta_schema *schema, struct declared_name earlier,
                               struct declared_name later, const char *what)
{
    bool name_is_taken = answers_to(earlier, later.name);
    return (!name_is_taken && !answers_to(earlier, later.alias)) ||
           schema_refuse(schema, TA_EINVAL, "its %s is taken by the earlier %s %s",
                         name_is_taken ? "name" : "alias", what,
                         tai_quote(earlier.name, strlen(earlier.name)).text);
}

bool tai_schema_check_flags(ta_schema *schema, uint32_t flags, uint32_t allowed,
                            const char *constant)
{
    return !(flags & ~allowed) ||
           schema_refuse(schema, TA_EINVAL, "`flags` must be 0 or %s (%u), not %u", constant,
                         allowed, flags);
}
