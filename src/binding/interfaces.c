/*
 * Declaring a schema's interfaces and methods. A method's parameters are a struct of its name.
 */
#include "binding/types.h"

static struct interface_draft *add_interface(ta_schema *schema, struct declared_name name)
{
    if (!tai_schema_take_name(schema, &name))
        return NULL;
    for (size_t i = 0; i < draft_count(schema, DRAFT_INTERFACE); i++) {
        const struct interface_draft *known = draft_at(schema, DRAFT_INTERFACE, i);
        if (!tai_schema_check_distinct(schema, (struct declared_name){known->table.name, NULL},
                                       name, "interface"))
            return NULL;
    }
    struct interface_draft *interface = tai_schema_add(schema, DRAFT_INTERFACE, sizeof *interface);
    if (interface)
        interface->table = (ta_interface){.name = name.name, .methods = interface->methods};
    return interface;
}

const ta_interface *ta_schema_interface(ta_schema *schema, const char *name)
{
    if (!tai_schema_may_change(schema, __func__))
        return NULL;
    struct interface_draft *interface = add_interface(schema, (struct declared_name){name, NULL});
    if (!interface)
        tai_schema_locate(schema, "interface", name);
    return interface ? &interface->table : NULL;
}

static bool check_result(ta_schema *schema, ta_method_kind kind, const ta_type *result)
{
    if ((unsigned)kind > TA_METHOD_STREAM)
        return schema_refuse(schema, TA_EINVAL,
                             "`kind` must be 0 (tell), 1 (ask) or 2 (stream), not %d", (int)kind);
    if (kind == TA_METHOD_TELL)
        return !result || schema_refuse(schema, TA_EINVAL, "`result` must be NULL for a tell");
    return tai_types_check(schema, result, "result", kind == TA_METHOD_ASK ? ALLOW_VOID : 0);
}

static bool is_reserved(const char *name)
{
    return name && strncmp(name, "rpc.", 4) == 0;
}

static bool check_place(ta_schema *schema, const struct interface_draft *interface,
                        struct declared_name name)
{
    if (is_reserved(name.name) || is_reserved(name.alias))
        return schema_refuse(schema, TA_EINVAL, "names that begin with \"rpc.\" are reserved");
    if (interface->count == TA_MAX_METHODS)
        return schema_refuse(schema, TA_ELIMIT, "there is room for %d methods (TA_MAX_METHODS)",
                             TA_MAX_METHODS);
    for (size_t i = 0; i < interface->count; i++) {
        struct declared_name earlier = {interface->methods[i]->name, interface->methods[i]->alias};
        if (!tai_schema_check_distinct(schema, earlier, name, "method"))
            return false;
    }
    return true;
}

static const ta_method *add_method(ta_schema *schema, struct interface_draft *interface,
                                   ta_method table)
{
    static const ta_field no_fields[1];
    struct declared_name name = {table.name, table.alias};
    if (!tai_schema_take_name(schema, &name) || !check_place(schema, interface, name) ||
        !tai_schema_check_flags(schema, table.flags, TA_FLAG_IDEMPOTENT, "TA_FLAG_IDEMPOTENT"))
        return NULL;
    struct type_draft *arguments = tai_types_add(schema, (ta_type){.kind = TA_KIND_STRUCT,
                                                                   .flags = TA_FLAG_ARGUMENTS,
                                                                   .name = name.name,
                                                                   .fields = no_fields,
                                                                   .alias = name.alias});
    struct method_draft *method =
        arguments ? tai_schema_add(schema, DRAFT_METHOD, sizeof *method) : NULL;
    if (!method)
        return NULL;
    table.index = interface->count++;
    table.name_size = (uint32_t)strlen(name.name);
    table.name = name.name;
    table.alias = name.alias;
    table.interface = &interface->table;
    *method = (struct method_draft){table, arguments};
    arguments->method = &method->table;
    return interface->methods[table.index] = &method->table;
}

const ta_method *ta_schema_method(ta_schema *schema, const ta_interface *interface,
                                  ta_method_kind kind, const char *name, const char *alias,
                                  const ta_type *result, uint32_t flags)
{
    if (!tai_schema_may_change(schema, __func__))
        return NULL;
    struct interface_draft *owner =
        tai_schema_find(schema, DRAFT_INTERFACE, interface, "interface");
    ta_method table = {.kind = (uint16_t)kind,
                       .flags = flags,
                       .name = name,
                       .alias = alias,
                       .result = result ? result : ta_typeof(void)};
    const ta_method *method =
        owner && check_result(schema, kind, result) ? add_method(schema, owner, table) : NULL;
    if (!method)
        tai_schema_locate(schema, "method", name);
    if (!method && owner)
        tai_schema_locate(schema, "interface", interface->name);
    return method;
}

int ta_schema_parameter(ta_schema *schema, const ta_method *method, const char *name,
                        const char *alias, const ta_type *type, const char *fallback)
{
    if (!tai_schema_may_change(schema, __func__))
        return schema_status(schema);
    const struct method_draft *owner = tai_schema_find(schema, DRAFT_METHOD, method, "method");
    ta_field field = {.name = name, .type = type, .alias = alias};
    if (owner && tai_types_check(schema, type, "type", ALLOW_STREAM) &&
        tai_types_add_field(schema, owner->arguments, field, fallback))
        return TA_OK;
    int status = tai_schema_locate(schema, "parameter", name);
    return owner ? tai_schema_locate_type(schema, owner->arguments) : status;
}
