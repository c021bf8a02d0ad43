/*
 * Deep copies. A copy is measured first and then made in one block, the value at its start.
 */
#ifndef VALUE_COPY_H
#define VALUE_COPY_H

#include "base/error.h"

#include <tellask/types.h>

int tai_copy_measure_deep(const ta_type *type, const void *value, size_t limit, size_t *size,
                          struct error *error);
int tai_copy_deep(const ta_type *type, void *block, struct error *error);

/* The size of a copy, a multiple of 8. Past `limit` it fails, naming max_decoded_bytes. */
static inline int copy_measure(const ta_type *type, const void *value, size_t limit, size_t *size,
                               struct error *error)
{
    *size = (type->size + (size_t)7) & ~(size_t)7;
    if (!(type->flags & TA_FLAG_DEEP))
        return TA_OK;
    return tai_copy_measure_deep(type, value, limit, size, error);
}

/* Fills a block of the size measured. Fails only if memory for a deep walk runs out. */
static inline int copy_into(const ta_type *type, void *block, const void *value,
                            struct error *error)
{
    if (type->size > 0)
        memcpy(block, value, type->size);
    return type->flags & TA_FLAG_DEEP ? tai_copy_deep(type, block, error) : TA_OK;
}

/* A copy in a block from ta_alloc; NULL on failure. */
void *tai_copy_new(const ta_type *type, const void *value, size_t limit, struct error *error);

#endif
