/*
 * Deep copies. A copy is measured first and then made in one block, the value at its start. It has
 * the sharing and the cycles of the original, unless it is to expand them.
 */
#ifndef VALUE_COPY_H
#define VALUE_COPY_H

#include "base/error.h"

#include <tellask/types.h>

struct copy_plan {
    size_t limit; /* past it measuring fails, naming max_decoded_bytes */
    bool expands;

    /* What measuring finds. */
    size_t size; /* a multiple of 8 */
    bool shares;
};

int tai_copy_measure_deep(const ta_type *type, const void *value, struct copy_plan *plan,
                          struct error *error);
int tai_copy_deep(const ta_type *type, void *block, const struct copy_plan *plan,
                  struct error *error);

static inline int copy_measure(const ta_type *type, const void *value, struct copy_plan *plan,
                               struct error *error)
{
    plan->size = (type->size + (size_t)7) & ~(size_t)7;
    return type->flags & TA_FLAG_DEEP ? tai_copy_measure_deep(type, value, plan, error) : TA_OK;
}

/* Fills a block of the size measured. */
static inline int copy_into(const ta_type *type, void *block, const void *value,
                            const struct copy_plan *plan, struct error *error)
{
    if (type->size > 0)
        memcpy(block, value, type->size);
    return type->flags & TA_FLAG_DEEP ? tai_copy_deep(type, block, plan, error) : TA_OK;
}

/* A copy in a block from ta_alloc; NULL on failure. */
void *tai_copy_new(const ta_type *type, const void *value, size_t limit, struct error *error);

#endif
