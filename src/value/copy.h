/*
 * Deep copies. A copy is one block, with the value at its start. It preserves sharing and cycles,
 * unless it is asked to expand them.
 *
 * - copy_try copies in one pass into the room available. If that fails, measure the value first.
 * - The type's plan handles a value that has nothing to share. The general traversal handles other
 *   values and all errors. Both produce a copy of the same size.
 * - If the value has counted handles, the block ends with a list of them and then their number.
 */
#ifndef VALUE_COPY_H
#define VALUE_COPY_H

#include "base/error.h"
#include "value/arena.h"
#include "value/plan.h"

#include <tellask/types.h>

struct copy {
    struct plans *plans; /* or NULL; a plan that cannot copy the value sets it to NULL */
    size_t limit;        /* measuring fails beyond it, naming max_decoded_bytes */
    bool expands;

    /* Results of measuring, or of copy_try. */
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

/* Whether a value may contain counted handles. Its type must not be deep. */
bool tai_copy_may_hold(const ta_type *type, const void *value);

/*
 * Copies into `room` bytes, or only measures if `block` is NULL. Returns false if it stopped early.
 */
bool tai_copy_by_plan(const ta_type *type, void *block, size_t room, const void *value,
                      struct copy *copy);

int tai_copy_measure_deep(const ta_type *type, const void *value, struct copy *copy,
                          struct error *error);
int tai_copy_deep(const ta_type *type, void *block, const void *value, struct copy *copy,
                  struct error *error);

/* Returns true if the copy fit in `room` bytes. After false, the block's contents are garbage. */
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

/* Copies into a block of the measured size. */
static inline int copy_into(const ta_type *type, void *block, const void *value, struct copy *copy,
                            struct error *error)
{
    if (copy->is_deep)
        return tai_copy_deep(type, block, value, copy, error);
    if (type->size > 0)
        memcpy(block, value, type->size);
    return TA_OK;
}

/* Copies into the arena's current chunk. Returns NULL on failure. */
void *tai_copy_to_arena(const ta_type *type, struct arena *arena, const void *value,
                        struct copy *copy, struct error *error);

/* Copies into a block from ta_alloc, without retaining handles. Returns NULL on failure. */
void *tai_copy_new(const ta_type *type, const void *value, struct error *error);

#endif
