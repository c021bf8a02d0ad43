#include "binding/types.h"

#include "value/type.h"

#include <stdalign.h>

struct type_draft *tai_types_add(ta_schema *schema, ta_type table)
{
    if (draft_count(schema, DRAFT_TYPE) == MAX_SCHEMA_TYPES) {
        tai_error_set(&schema->error, TA_ELIMIT,
                      "a schema has room for %d types, counting one for each method",
                      MAX_SCHEMA_TYPES);
        return NULL;
    }
    struct type_draft *type = tai_schema_add(schema, DRAFT_TYPE, sizeof *type);
    if (type)
        type->table = table;
    return type;
}

bool tai_types_check(ta_schema *schema, const ta_type *type, const char *parameter,
                     unsigned allowed)
{
    if (!tai_schema_find(schema, DRAFT_TYPE, type, parameter))
        return false;
    if (type->kind == TA_KIND_VOID && !(allowed & ALLOW_VOID))
        return schema_refuse(schema, TA_EINVAL,
                             "`%s` is void, which only a result of an ask can be", parameter);
    if (type->kind == TA_KIND_STREAM && !(allowed & ALLOW_STREAM))
        return schema_refuse(schema, TA_EINVAL, "`%s` is a stream, which only a parameter can be",
                             parameter);
    return true;
}

/* Types without a name of the user's. */

/* Returns the type that has this kind, item, interface and `fixed`, and makes it at first use. */
static struct type_draft *intern(ta_schema *schema, ta_type table, uint32_t fixed)
{
    for (size_t i = 0; i < draft_count(schema, DRAFT_TYPE); i++) {
        struct type_draft *known = draft_at(schema, DRAFT_TYPE, i);
        if (known->table.kind == table.kind && known->table.item == table.item &&
            known->table.interface == table.interface && known->fixed == fixed)
            return known;
    }
    struct type_draft *type = tai_types_add(schema, table);
    if (type)
        type->fixed = fixed;
    return type;
}

static const ta_type *result_of(ta_schema *schema, const struct type_draft *type,
                                const char *function)
{
    if (!type)
        tai_error_prefix(&schema->error, "%s", function);
    return type ? &type->table : NULL;
}

#define BUILTIN(T) {ta_typeof(T), alignof(T)}

static const struct {
    const ta_type *table;
    uint32_t alignment;
} builtins[] = {
    BUILTIN(bool),        BUILTIN(int8_t),  BUILTIN(int16_t),  BUILTIN(int32_t),
    BUILTIN(int64_t),     BUILTIN(uint8_t), BUILTIN(uint16_t), BUILTIN(uint32_t),
    BUILTIN(uint64_t),    BUILTIN(float),   BUILTIN(double),   BUILTIN(ta_str),
    BUILTIN(ta_bytes),    BUILTIN(ta_time), BUILTIN(ta_value), BUILTIN(ta_object),
    {ta_typeof(void), 1},
};

const ta_type *ta_schema_builtin(ta_schema *schema, const char *name)
{
    if (!tai_schema_may_change(schema, __func__))
        return NULL;
    for (size_t i = 0; name && i < count_of(builtins); i++) {
        ta_type table = *builtins[i].table;
        if (strcmp(table.name, name) != 0)
            continue;
        table.size = 0;
        struct type_draft *type = intern(schema, table, builtins[i].table->size);
        if (type)
            type->alignment = builtins[i].alignment;
        return result_of(schema, type, __func__);
    }
    tai_error_set(&schema->error, TA_EINVAL,
                  "it is not built in; those are bool, int8 to int64, uint8 to uint64, float, "
                  "double, string, bytes, timestamp, any, object and void");
    tai_schema_locate(schema, "type", name);
    return NULL;
}

static struct type_draft *wrap(ta_schema *schema, ta_type table, uint32_t length)
{
    return tai_types_check(schema, table.item, "item", 0) ? intern(schema, table, length) : NULL;
}

static const ta_type *wrapper(ta_schema *schema, const char *function, ta_kind kind,
                              const char *name, const ta_type *item)
{
    if (!tai_schema_may_change(schema, function))
        return NULL;
    ta_type table = {.kind = (uint16_t)kind, .name = name, .item = item};
    return result_of(schema, wrap(schema, table, 0), function);
}

const ta_type *ta_schema_list(ta_schema *schema, const ta_type *item)
{
    return wrapper(schema, __func__, TA_KIND_LIST, "list", item);
}

const ta_type *ta_schema_set(ta_schema *schema, const ta_type *item)
{
    return wrapper(schema, __func__, TA_KIND_SET, "set", item);
}

const ta_type *ta_schema_optional(ta_schema *schema, const ta_type *item)
{
    return wrapper(schema, __func__, TA_KIND_OPTIONAL, "optional", item);
}

const ta_type *ta_schema_pointer(ta_schema *schema, const ta_type *item)
{
    return wrapper(schema, __func__, TA_KIND_POINTER, "pointer", item);
}

const ta_type *ta_schema_stream(ta_schema *schema, const ta_type *item)
{
    return wrapper(schema, __func__, TA_KIND_STREAM, "stream", item);
}

static struct type_draft *map_of(ta_schema *schema, const ta_type *key, const ta_type *value)
{
    if (!tai_types_check(schema, key, "key", 0) || !tai_types_check(schema, value, "value", 0))
        return NULL;
    for (size_t i = 0; i < draft_count(schema, DRAFT_TYPE); i++) {
        struct type_draft *known = draft_at(schema, DRAFT_TYPE, i);
        if (known->table.kind == TA_KIND_MAP && type_key(&known->table) == key &&
            known->table.item->fields[1].type == value)
            return known;
    }
    struct type_draft *entry =
        tai_types_add(schema, (ta_type){.kind = TA_KIND_STRUCT, .name = "entry"});
    if (!entry ||
        !tai_types_add_field(schema, entry, (ta_field){.name = "key", .type = key}, NULL) ||
        !tai_types_add_field(schema, entry, (ta_field){.name = "value", .type = value}, NULL))
        return NULL;
    return tai_types_add(schema,
                         (ta_type){.kind = TA_KIND_MAP, .name = "map", .item = &entry->table});
}

const ta_type *ta_schema_map(ta_schema *schema, const ta_type *key, const ta_type *value)
{
    if (!tai_schema_may_change(schema, __func__))
        return NULL;
    return result_of(schema, map_of(schema, key, value), __func__);
}

static bool check_length(ta_schema *schema, size_t length, const char *parameter)
{
    return (length > 0 && length <= MAX_TYPE_BYTES) ||
           schema_refuse(schema, length ? TA_ELIMIT : TA_EINVAL, "`%s` must be 1 to %d, not %zu",
                         parameter, MAX_TYPE_BYTES, length);
}

const ta_type *ta_schema_array(ta_schema *schema, const ta_type *item, size_t length)
{
    if (!tai_schema_may_change(schema, __func__))
        return NULL;
    ta_type table = {.kind = TA_KIND_ARRAY, .name = "array", .item = item};
    bool is_valid = check_length(schema, length, "length");
    return result_of(schema, is_valid ? wrap(schema, table, (uint32_t)length) : NULL, __func__);
}

const ta_type *ta_schema_chars(ta_schema *schema, size_t size)
{
    if (!tai_schema_may_change(schema, __func__))
        return NULL;
    ta_type table = {.kind = TA_KIND_CHARS, .name = "string"};
    bool is_valid = check_length(schema, size, "size");
    return result_of(schema, is_valid ? intern(schema, table, (uint32_t)size) : NULL, __func__);
}

const ta_type *ta_schema_ref(ta_schema *schema, const ta_interface *interface)
{
    if (!tai_schema_may_change(schema, __func__))
        return NULL;
    ta_type table = {.kind = TA_KIND_REF, .name = "ref", .interface = interface};
    bool is_valid = !interface || tai_schema_find(schema, DRAFT_INTERFACE, interface, "interface");
    return result_of(schema, is_valid ? intern(schema, table, 0) : NULL, __func__);
}

/* Fields, of every kind. */

static bool add_default(ta_schema *schema, struct type_draft *owner, const char *json)
{
    struct default_draft draft = {owner, owner->table.count, tai_schema_copy(schema, json)};
    return draft.json && (tai_buffer_append(&schema->defaults, &draft, sizeof draft) ||
                          !tai_error_no_memory(&schema->error));
}

bool tai_types_add_field(ta_schema *schema, struct type_draft *owner, ta_field field,
                         const char *fallback)
{
    ta_type *table = &owner->table;
    struct declared_name name = {field.name, field.alias};
    if (!tai_schema_take_name(schema, &name))
        return false;
    if (table->count == TA_MAX_FIELDS)
        return schema_refuse(schema, TA_ELIMIT, "there is room for %d %ss (TA_MAX_FIELDS)",
                             TA_MAX_FIELDS, field_word(owner));
    for (size_t i = 0; i < table->count; i++) {
        struct declared_name earlier = {table->fields[i].name, table->fields[i].alias};
        if (!tai_schema_check_distinct(schema, earlier, name, field_word(owner)))
            return false;
    }
    if (!tai_buffer_reserve(&owner->fields, 2 * sizeof field))
        return !tai_error_no_memory(&schema->error);
    table->fields = draft_fields(owner);
    if (fallback && !add_default(schema, owner, fallback))
        return false;
    field.name = name.name;
    field.name_size = (uint32_t)strlen(name.name);
    field.alias = name.alias;
    draft_fields(owner)[table->count++] = field;
    draft_fields(owner)[table->count] = (ta_field){0};
    owner->fields.size += sizeof field;
    return true;
}

/* Structs, enums and variants. */

static struct type_draft *add_declared(ta_schema *schema, ta_type table)
{
    bool is_struct = table.kind == TA_KIND_STRUCT;
    struct declared_name name = {table.name, table.alias};
    if (!tai_schema_take_name(schema, &name) ||
        !tai_schema_check_flags(schema, table.flags, is_struct ? TA_FLAG_STRICT : TA_FLAG_TOLERANT,
                                is_struct ? "TA_FLAG_STRICT" : "TA_FLAG_TOLERANT"))
        return NULL;
    for (size_t i = 0; i < draft_count(schema, DRAFT_TYPE); i++) {
        const struct type_draft *known = draft_at(schema, DRAFT_TYPE, i);
        struct declared_name earlier = {known->table.name, known->table.alias};
        if (known->is_declared && !tai_schema_check_distinct(schema, earlier, name, "type"))
            return NULL;
    }
    table.name = name.name;
    table.alias = name.alias;
    return tai_types_add(schema, table);
}

static const ta_type *declare(ta_schema *schema, const char *function, ta_type table)
{
    if (!tai_schema_may_change(schema, function))
        return NULL;
    struct type_draft *type = add_declared(schema, table);
    if (!type) {
        tai_schema_locate_type(schema, &(struct type_draft){.table = table});
        return NULL;
    }
    type->is_declared = true;
    return &type->table;
}

const ta_type *ta_schema_struct(ta_schema *schema, const char *name, const char *alias,
                                uint32_t flags)
{
    return declare(schema, __func__,
                   (ta_type){.kind = TA_KIND_STRUCT, .flags = flags, .name = name, .alias = alias});
}

const ta_type *ta_schema_enum(ta_schema *schema, const char *name, uint32_t flags)
{
    return declare(schema, __func__, (ta_type){.kind = TA_KIND_ENUM, .flags = flags, .name = name});
}

const ta_type *ta_schema_variant(ta_schema *schema, const char *name, uint32_t flags)
{
    return declare(schema, __func__,
                   (ta_type){.kind = TA_KIND_VARIANT, .flags = flags, .name = name});
}

static bool check_field(ta_schema *schema, const ta_field *field, const char *fallback)
{
    if (!tai_types_check(schema, field->type, "type", 0) ||
        !tai_schema_check_flags(schema, field->flags, TA_FLAG_REQUIRED, "TA_FLAG_REQUIRED"))
        return false;
    return !field->flags || !fallback ||
           schema_refuse(schema, TA_EINVAL, "it is required, so it cannot have a default");
}

static bool check_value(ta_schema *schema, const ta_type *owner, int32_t number)
{
    for (size_t i = 0; i < owner->count; i++)
        if (owner->fields[i].offset == number)
            return schema_refuse(schema, TA_EINVAL, "its number %d is taken by the value \"%s\"",
                                 number, owner->fields[i].name);
    return true;
}

/* An alternative travels under its struct's name, so no two may have the same struct. */
static bool check_alternative(ta_schema *schema, const ta_type *owner, const ta_type *type)
{
    if (!tai_types_check(schema, type, "type", 0))
        return false;
    if (type_behind(type)->kind != TA_KIND_STRUCT)
        return schema_refuse(schema, TA_EINVAL, "it must be a struct or a pointer to one, not %s",
                             type_behind(type)->name);
    for (size_t i = 0; i < owner->count; i++)
        if (type_behind(owner->fields[i].type) == type_behind(type))
            return schema_refuse(schema, TA_EINVAL, "its struct is taken by the alternative \"%s\"",
                                 owner->fields[i].name);
    return true;
}

static int add_member(ta_schema *schema, const char *function, ta_kind kind, const ta_type *table,
                      ta_field field, const char *fallback)
{
    if (!tai_schema_may_change(schema, function))
        return schema_status(schema);
    struct type_draft *owner = tai_schema_find(schema, DRAFT_TYPE, table, "owner");
    if (owner && (table->kind != kind || !owner->is_declared))
        tai_error_set(&schema->error, TA_EINVAL, "`owner` must be %s, not the type \"%s\"",
                      kind == TA_KIND_STRUCT ? "a struct"
                      : kind == TA_KIND_ENUM ? "an enum"
                                             : "a variant",
                      table->name);
    if (!owner || schema_status(schema) != TA_OK)
        return tai_error_prefix(&schema->error, "%s", function);
    bool is_valid = kind == TA_KIND_STRUCT ? check_field(schema, &field, fallback)
                    : kind == TA_KIND_ENUM ? check_value(schema, table, field.offset)
                                           : check_alternative(schema, table, field.type);
    if (is_valid && tai_types_add_field(schema, owner, field, fallback))
        return TA_OK;
    tai_schema_locate(schema, field_word(owner), field.name);
    return tai_schema_locate_type(schema, owner);
}

int ta_schema_field(ta_schema *schema, const ta_type *owner, const char *name, const char *alias,
                    const ta_type *type, uint32_t flags, const char *fallback)
{
    ta_field field = {.name = name, .type = type, .flags = flags, .alias = alias};
    return add_member(schema, __func__, TA_KIND_STRUCT, owner, field, fallback);
}

int ta_schema_enum_value(ta_schema *schema, const ta_type *owner, const char *name,
                         const char *alias, int32_t number)
{
    ta_field field = {.name = name, .offset = number, .alias = alias};
    return add_member(schema, __func__, TA_KIND_ENUM, owner, field, NULL);
}

int ta_schema_alternative(ta_schema *schema, const ta_type *owner, const char *name,
                          const ta_type *type)
{
    ta_field field = {.name = name, .type = type};
    return add_member(schema, __func__, TA_KIND_VARIANT, owner, field, NULL);
}
