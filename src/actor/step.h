/*
 * Steps: what runs, as a turn of its own, when a future ends.
 */
#ifndef ACTOR_STEP_H
#define ACTOR_STEP_H

#include "actor/future.h"

#include <tellask/heap.h>

static inline bool step_captures_inline(const ta_step *step)
{
    /* A bundle of captures ends in a byte that means nothing, and its padding. */
    const ta_type *type = step->captures;
    if (type->count == 0)
        return true;
    const ta_field *last = &type->fields[type->count - 1];
    return !(type->flags & TA_FLAG_DEEP) &&
           (size_t)last->offset + last->type->size <= sizeof(union cell);
}

static inline void step_free_captures(struct future *future)
{
    if (!step_captures_inline(future->step))
        ta_free(future->captures.pointer);
}

/* For a future that has ended and has a step. Running it consumes the future. */
void tai_step_run(ta_ctx *cx, struct future *future);
void tai_step_schedule(ta_ctx *cx, struct future *future);

#endif
