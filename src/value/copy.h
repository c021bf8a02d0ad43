/*
 * Deep copies. A copy is one block, with the value at its start. It has the sharing and the cycles
 * of the original, unless it is to expand them.
 *
 * - copy_try makes it in one pass, in whatever room there is. Otherwise it is measured first.
 * - A value with nothing that can be shared is measured and copied by its type's plan. Any other,
 *   and every error, is left to the traversal. Both give a copy of the same size.
 * - If it has counted handles in it, the block ends with a list of them, and then their number.
 */
#ifndef VALUE_COPY_H
#define VALUE_COPY_H

#include "base/error.h"
#include "value/arena.h"
#include "value/plan.h"

#include <tellask/types.h>

struct copy {
    struct plans *plans; /* or NULL; a plan that cannot copy the value sets it to NULL */
    size_t limit;        /* past it measuring fails, naming max_decoded_bytes */
    bool expands;

    /* What measuring, or copy_try, finds. */
    bool is_deep;
    bool shares;
    size_t size; /* a multiple of 8 */
    size_t holds;

    /* While a plan runs. */
    char *block; /* NULL while it measures */
    size_t room; /* a multiple of 8 */
    size_t depth;
    ta_handle handles[16];
};

static inline void copy_init(struct copy *copy, struct plans *plans, size_t limit, bool expands)
{
    copy->plans = plans;
    copy->limit = limit;
    copy->expands = expands;
    copy->shares = false;
    copy->holds = 0;
}

static inline size_t copy_size_of_holds(size_t holds)
{
    return holds > 0 ? (holds + 1) * sizeof(ta_handle) : 0;
}

/* For a type that is not deep. */
bool tai_copy_may_hold(const ta_type *type, const void *value);

/* Copies into `room` bytes, or only measures if `block` is NULL. False if it did not finish. */
bool tai_copy_by_plan(const ta_type *type, void *block, size_t room, const void *value,
                      struct copy *copy);

int tai_copy_measure_deep(const ta_type *type, const void *value, struct copy *copy,
                          struct error *error);
int tai_copy_deep(const ta_type *type, void *block, const void *value, struct copy *copy,
                  struct error *error);

/* True if the copy now stands in the room. After false, the room holds nothing usable. */
static inline bool copy_try(const ta_type *type, void *block, size_t room, const void *value,
                            struct copy *copy)
{
    return (type->flags & TA_FLAG_DEEP) && room > type->size &&
           tai_copy_by_plan(type, block, room, value, copy);
}

static inline int copy_measure(const ta_type *type, const void *value, struct copy *copy,
                               struct error *error)
{
    copy->size = (type->size + (size_t)7) & ~(size_t)7;
    copy->is_deep = (type->flags & (TA_FLAG_DEEP | TA_FLAG_HANDLES)) &&
                    ((type->flags & TA_FLAG_DEEP) || tai_copy_may_hold(type, value));
    return copy->is_deep ? tai_copy_measure_deep(type, value, copy, error) : TA_OK;
}

/* Fills a block of the size measured. */
static inline int copy_into(const ta_type *type, void *block, const void *value, struct copy *copy,
                            struct error *error)
{
    if (copy->is_deep)
        return tai_copy_deep(type, block, value, copy, error);
    if (type->size > 0)
        memcpy(block, value, type->size);
    return TA_OK;
}

/* NULL on failure. The copy lies in the arena's current chunk. */
void *tai_copy_to_arena(const ta_type *type, struct arena *arena, const void *value,
                        struct copy *copy, struct error *error);

/* A copy in a block from ta_alloc, which holds nothing; NULL on failure. */
void *tai_copy_new(const ta_type *type, const void *value, struct error *error);

#endif
