/*
 * Deep copies. A copy is measured first and then made in one block, the value at its start. It has
 * the sharing and the cycles of the original, unless it is to expand them.
 *
 * If it has counted handles in it, the block ends with a list of them, and then their number.
 */
#ifndef VALUE_COPY_H
#define VALUE_COPY_H

#include "base/error.h"

#include <tellask/types.h>

struct copy_plan {
    size_t limit; /* past it measuring fails, naming max_decoded_bytes */
    bool expands;

    /* What measuring finds. */
    bool is_deep;
    bool shares;
    size_t size; /* a multiple of 8 */
    size_t holds;
};

/* For a type that is not deep. */
bool tai_copy_may_hold(const ta_type *type, const void *value);

int tai_copy_measure_deep(const ta_type *type, const void *value, struct copy_plan *plan,
                          struct error *error);
int tai_copy_deep(const ta_type *type, void *block, const struct copy_plan *plan,
                  struct error *error);

static inline int copy_measure(const ta_type *type, const void *value, struct copy_plan *plan,
                               struct error *error)
{
    plan->size = (type->size + (size_t)7) & ~(size_t)7;
    plan->is_deep = (type->flags & (TA_FLAG_DEEP | TA_FLAG_HANDLES)) &&
                    ((type->flags & TA_FLAG_DEEP) || tai_copy_may_hold(type, value));
    return plan->is_deep ? tai_copy_measure_deep(type, value, plan, error) : TA_OK;
}

/* Fills a block of the size measured. */
static inline int copy_into(const ta_type *type, void *block, const void *value,
                            const struct copy_plan *plan, struct error *error)
{
    if (type->size > 0)
        memcpy(block, value, type->size);
    return plan->is_deep ? tai_copy_deep(type, block, plan, error) : TA_OK;
}

/* A copy in a block from ta_alloc, which holds nothing; NULL on failure. */
void *tai_copy_new(const ta_type *type, const void *value, struct error *error);

#endif
