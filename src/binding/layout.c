#include "binding/layout.h"

#include "value/walk.h"

#include <stdalign.h>

enum { CONTENT_FLAGS = TA_FLAG_DEEP | TA_FLAG_HANDLES | TA_FLAG_STREAMS };

/* The bytes of a type so far. No sum or product of sizes within the limit overflows `size`. */
struct footprint {
    uint64_t size;
    uint32_t alignment;
    uint32_t flags;
    uint32_t height;
};

#define FOOTPRINT_OF(T, flags) ((struct footprint){sizeof(T), alignof(T), flags, 0})

static uint64_t aligned(uint64_t size, uint32_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

static struct footprint footprint_of(const ta_type *table)
{
    const struct type_draft *type = (const struct type_draft *)table;
    return (struct footprint){table->size, type->alignment, table->flags & CONTENT_FLAGS,
                              type->height};
}

/* Adds a member at offset zero, as to a union. */
static void overlay(struct footprint *whole, struct footprint member)
{
    whole->size = whole->size > member.size ? whole->size : member.size;
    whole->alignment = (uint32_t)size_max(whole->alignment, member.alignment);
    whole->height = (uint32_t)size_max(whole->height, member.height);
    whole->flags |= member.flags;
}

/* Adds a member at the end, as to a struct. Returns its offset. */
static int32_t append(struct footprint *whole, struct footprint member)
{
    uint64_t offset = aligned(whole->size, member.alignment);
    member.size += offset;
    overlay(whole, member);
    return (int32_t)offset;
}

static struct footprint place_fields(struct type_draft *type)
{
    struct footprint whole = {.alignment = 1};
    for (size_t i = 0; i < type->table.count; i++)
        draft_fields(type)[i].offset = append(&whole, footprint_of(draft_fields(type)[i].type));
    if (type->method)
        append(&whole, FOOTPRINT_OF(char, 0)); /* see TA_BUNDLE_ */
    return whole;
}

static struct footprint place_alternatives(struct type_draft *type)
{
    struct footprint any = {.alignment = 1};
    for (size_t i = 0; i < type->table.count; i++)
        overlay(&any, footprint_of(draft_fields(type)[i].type));
    struct footprint whole = FOOTPRINT_OF(int32_t, 0);
    int32_t offset = append(&whole, any);
    for (size_t i = 0; i < type->table.count; i++)
        draft_fields(type)[i].offset = offset;
    whole.flags = TA_FLAG_DEEP;
    return whole;
}

/* All that is in the type's own bytes has been laid out. */
static struct footprint measure(struct type_draft *type)
{
    struct footprint whole;
    switch (type->table.kind) {
    case TA_KIND_STRUCT:
        return place_fields(type);
    case TA_KIND_VARIANT:
        return place_alternatives(type);
    case TA_KIND_OPTIONAL:
        whole = footprint_of(type->table.item);
        append(&whole, FOOTPRINT_OF(bool, 0));
        return whole;
    case TA_KIND_ARRAY:
        whole = footprint_of(type->table.item);
        whole.size *= type->fixed;
        return whole;
    case TA_KIND_CHARS:
        return (struct footprint){.size = type->fixed, .alignment = 1};
    case TA_KIND_ENUM:
        return FOOTPRINT_OF(int32_t, 0);
    case TA_KIND_LIST:
    case TA_KIND_SET:
    case TA_KIND_MAP:
        return FOOTPRINT_OF(struct sequence, TA_FLAG_DEEP);
    case TA_KIND_POINTER:
        return FOOTPRINT_OF(void *, TA_FLAG_DEEP);
    case TA_KIND_REF:
        return FOOTPRINT_OF(ta_handle, TA_FLAG_HANDLES);
    case TA_KIND_STREAM:
        return FOOTPRINT_OF(ta_handle, TA_FLAG_HANDLES | TA_FLAG_STREAMS);
    default:
        return (struct footprint){.size = type->fixed, .alignment = type->alignment};
    }
}

static bool refuse_nesting(ta_schema *schema)
{
    return schema_refuse(schema, TA_ELIMIT, "it nests over %d levels deep", MAX_TYPE_NESTING);
}

static bool lay_out(ta_schema *schema, const ta_type *table, unsigned depth);

static bool lay_out_contents(ta_schema *schema, const struct type_draft *type, unsigned depth)
{
    const ta_type *table = &type->table;
    if (table->kind == TA_KIND_OPTIONAL || table->kind == TA_KIND_ARRAY)
        return lay_out(schema, table->item, depth + 1);
    for (size_t i = 0; table->kind != TA_KIND_ENUM && i < table->count; i++) {
        if (lay_out(schema, table->fields[i].type, depth + 1))
            continue;
        /* A cycle is told by its whole path. Other faults are told by the outermost field. */
        if (schema_status(schema) == TA_EINVAL || depth == 1)
            tai_schema_locate(schema, field_word(type), table->fields[i].name);
        return false;
    }
    return true;
}

static bool lay_out(ta_schema *schema, const ta_type *table, unsigned depth)
{
    struct type_draft *type = (struct type_draft *)table;
    if (type->height > 0)
        return true;
    if (type->is_open)
        return schema_refuse(schema, TA_EINVAL,
                             "it leads back to the type \"%s\", which would have no finite size; "
                             "use a list or a pointer",
                             table->name);
    if (depth > MAX_TYPE_NESTING)
        return refuse_nesting(schema);
    type->is_open = true;
    if (!lay_out_contents(schema, type, depth))
        return false;
    struct footprint whole = measure(type);
    whole.size = aligned(whole.size, whole.alignment);
    if (whole.height == MAX_TYPE_NESTING)
        return refuse_nesting(schema);
    if (whole.size > MAX_TYPE_BYTES)
        return schema_refuse(schema, TA_ELIMIT, "it would take over %s of memory",
                             tai_size_phrase(MAX_TYPE_BYTES).text);
    type->table.size = (uint32_t)whole.size;
    type->table.flags |= whole.flags;
    type->alignment = whole.alignment;
    type->height = whole.height + 1;
    return true;
}

/* Types with a name come first, so that an error begins at something that the user can find. */
bool tai_layout_all(ta_schema *schema)
{
    size_t count = draft_count(schema, DRAFT_TYPE);
    for (size_t i = 0; i < count; i++) {
        const struct type_draft *type = draft_at(schema, DRAFT_TYPE, i);
        if (type->is_declared && type->table.count == 0) {
            tai_error_set(&schema->error, TA_EINVAL, "it has no %s", field_word(type));
            return !tai_schema_locate_type(schema, type);
        }
    }
    for (size_t i = 0; i < 2 * count; i++) {
        const struct type_draft *type = draft_at(schema, DRAFT_TYPE, i % count);
        if ((i >= count || type->is_declared || type->method) && !lay_out(schema, &type->table, 1))
            return !tai_schema_locate_type(schema, type);
    }
    return true;
}
