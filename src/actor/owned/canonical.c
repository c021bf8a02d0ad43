#include "actor/owned/canonical.h"

#include "value/custom.h"
#include "value/identity.h"
#include "value/type.h"
#include "value/walk.h"

#include <math.h>

struct canonical_writer {
    struct buffer *out;
    struct arena scratch;
    struct identities met;
    struct walk walk;
};

static bool visit(struct canonical_writer *writer, const ta_type *type, const char *value);

static bool put(struct canonical_writer *writer, const void *bytes, size_t size)
{
    return size == 0 || tai_buffer_append(writer->out, bytes, size) ||
           !tai_error_no_memory(writer->walk.error);
}

static bool put_number(struct canonical_writer *writer, uint64_t number)
{
    return put(writer, &number, sizeof number);
}

static bool put_sized(struct canonical_writer *writer, const void *bytes, size_t size)
{
    return put_number(writer, size) && put(writer, bytes, size);
}

static bool put_text(struct canonical_writer *writer, const char *text)
{
    return put_sized(writer, text, text ? strlen(text) : 0);
}

static bool put_real(struct canonical_writer *writer, double real)
{
    return put_number(writer, isnan(real) ? UINT64_MAX : load_le64(&real));
}

static bool enter(struct canonical_writer *writer, enum form form, const ta_type *type,
                  const void *base, size_t count)
{
    return walk_push(&writer->walk, form, type, base, count) != NULL;
}

/* An object is written as its number in the order of first visits, which ends any cycle. */
static bool put_identity(struct canonical_writer *writer, struct identity identity, bool *is_new)
{
    *is_new = false;
    if (!identity.address)
        return put_number(writer, 0);
    size_t index = tai_identities_add(&writer->met, &identity);
    if (index == SIZE_MAX)
        return !tai_error_no_memory(writer->walk.error);
    *is_new = !identities_at(&writer->met, index)->repeated;
    return put_number(writer, index + 1);
}

static bool visit_target(struct canonical_writer *writer, const ta_type *type, const void *target)
{
    bool is_new;
    return put_identity(writer, identity_of_target(target, type), &is_new) &&
           (!is_new || visit(writer, type, target));
}

static bool visit_dynamic(struct canonical_writer *writer, const ta_type *type,
                          const ta_value *value)
{
    if (value->kind > TA_DICT || (value->kind >= TA_STRING && value->count == UINT32_MAX))
        return !tai_error_set(writer->walk.error, TA_EINVAL,
                              "a dynamic value is too large, or of no kind");
    bool is_int = value->kind == TA_UINT && value->as.uinteger <= INT64_MAX;
    if (!put_number(writer, is_int ? TA_INT : value->kind))
        return false;
    bool is_new;
    switch (value->kind) {
    case TA_NIL:
        return true;
    case TA_BOOL:
        return put_number(writer, value->as.boolean);
    case TA_INT:
    case TA_UINT:
        return put_number(writer, value->as.uinteger);
    case TA_FLOAT:
        return put_real(writer, value->as.real);
    case TA_TIME:
        return put_number(writer, value->as.uinteger) && put_number(writer, value->count);
    case TA_LIST:
    case TA_DICT:
        return put_number(writer, value->count) &&
               (value->count == 0 ||
                (put_identity(writer, identity_of_container(value), &is_new) &&
                 (!is_new || enter(writer, FORM_ITEMS, type, value->as.items,
                                   size_multiply(value->count, value->kind == TA_DICT ? 2 : 1)))));
    default:
        return (value->kind != TA_EXT || put(writer, &value->ext_type, 1)) &&
               put_sized(writer, value->as.bytes, value->count);
    }
}

static bool visit_variant(struct canonical_writer *writer, const ta_type *type, const char *value)
{
    const ta_field *held;
    return tai_type_alternative(type, value, &held, writer->walk.error) &&
           put_number(writer, load_le32(value)) &&
           (!held || (tai_type_check_class(type_behind(held->type), writer->walk.error) &&
                      visit(writer, held->type, value + held->offset)));
}

static bool visit_object(struct canonical_writer *writer, const ta_object *object)
{
    if (!object->type || !object->value)
        return put_number(writer, UINT64_MAX);
    return tai_type_check_class(object->type, writer->walk.error) &&
           put_text(writer, object->type->name) &&
           visit_target(writer, object->type, object->value);
}

/* It recurses only through wrapper types, so the declarations bound its depth. */
static bool visit(struct canonical_writer *writer, const ta_type *type, const char *value)
{
    const void *bytes = value;
    switch (type->kind) {
    case TA_KIND_FLOAT:
        return put_real(writer, *(const float *)bytes);
    case TA_KIND_DOUBLE:
        return put_real(writer, *(const double *)bytes);
    case TA_KIND_STRING:
        return put_text(writer, load_pointer(value));
    case TA_KIND_CHARS:
        return put_sized(writer, value, strnlen(value, type->size));
    case TA_KIND_BYTES:
        return put_sized(writer, sequence_of(value).items, sequence_of(value).count);
    case TA_KIND_TIME:
        return put_number(writer, (uint64_t)((const ta_time *)bytes)->seconds) &&
               put_number(writer, ((const ta_time *)bytes)->nanoseconds);
    case TA_KIND_OPTIONAL:
        return put_number(writer, *optional_flag(type, value)) &&
               (!*optional_flag(type, value) || visit(writer, type->item, value));
    case TA_KIND_LIST:
    case TA_KIND_SET:
    case TA_KIND_MAP:
        return put_number(writer, sequence_of(value).count) &&
               enter(writer, FORM_LIST, type, sequence_of(value).items, sequence_of(value).count);
    case TA_KIND_ARRAY:
        return enter(writer, FORM_LIST, type, value, array_length(type));
    case TA_KIND_STRUCT:
        return enter(writer, FORM_FIELDS, type, value, type->count);
    case TA_KIND_POINTER:
        return visit_target(writer, type->item, load_pointer(value));
    case TA_KIND_VARIANT:
        return visit_variant(writer, type, value);
    case TA_KIND_OBJECT:
        return visit_object(writer, bytes);
    case TA_KIND_CUSTOM:
        value = tai_custom_pack(type, value, &writer->scratch, writer->walk.error);
        return value && visit(writer, type->item, value);
    case TA_KIND_ANY:
        return visit_dynamic(writer, type, bytes);
    default:
        return put(writer, value, type->size);
    }
}

int tai_canonical_write(const ta_type *type, const void *value, struct buffer *out,
                        struct error *error)
{
    struct canonical_writer writer;
    writer.out = out;
    writer.scratch = (struct arena){0};
    identities_init(&writer.met);
    walk_init(&writer.walk, SIZE_MAX, error);
    out->size = 0;
    bool going = visit(&writer, type, value);
    while (going && writer.walk.depth > 0) {
        struct level *level = walk_top(&writer.walk);
        if (level->index < level->count) {
            const char *child = level_next(level, &type);
            going = visit(&writer, type, child);
        } else {
            walk_pop(&writer.walk);
        }
    }
    walk_finish(&writer.walk);
    tai_identities_free(&writer.met);
    tai_arena_free(&writer.scratch);
    return going ? TA_OK : error->view.code;
}
