/*
 * Reads and writes a pointer and its count, which may be of any integer type.
 */
#include "value/counted.h"

#include <inttypes.h>

static uint64_t largest_of(const ta_type *integer)
{
    return UINT64_MAX >> (64 - 8 * integer->size + (integer->kind <= TA_KIND_INT64));
}

bool tai_counted_read(const ta_type *type, const void *value, struct sequence *all,
                      struct error *error)
{
    const ta_field *field = type->fields;
    const uint64_t largest = largest_of(field->type);
    uint64_t count = 0;
    memcpy(&count, (const char *)value + field->offset, field->type->size);
    *all = (struct sequence){load_pointer(value), (size_t)count};
    if (count > largest)
        return !tai_error_set(error, TA_ETYPE, "its count %s is negative: %" PRId64, field->name,
                              (int64_t)(count | ~largest));
    if (count > 0 && !all->items)
        return !tai_error_set(error, TA_ETYPE, "it is NULL, but its count %s is %" PRIu64,
                              field->name, count);
    const ta_type *item = type->item->item;
    if (count > (size_t)PTRDIFF_MAX / (item ? size_max(item->size, 1) : 1))
        return !tai_error_set(error, TA_ETYPE, "its count %s is more than memory holds: %" PRIu64,
                              field->name, count);
    return true;
}

bool tai_counted_write(const ta_type *type, void *value, struct sequence all, struct error *error)
{
    const ta_field *field = type->fields;
    const uint64_t count = all.count;
    if (count > largest_of(field->type))
        return !tai_error_set(error, TA_ETYPE,
                              "%zu %s are too many for its count %s, which holds up to %" PRIu64,
                              all.count, type->item->kind == TA_KIND_BYTES ? "bytes" : "items",
                              field->name, largest_of(field->type));
    store_pointer(value, count > 0 ? all.items : NULL);
    memcpy((char *)value + field->offset, &count, field->type->size);
    return true;
}
