/*
 * Making and freeing parts: see state.h.
 */
#ifndef ACTOR_OWNED_PARTS_H
#define ACTOR_OWNED_PARTS_H

#include "actor/owned/state.h"

static inline void *part_value(const struct owned_part *copy)
{
    return (void *)(copy + 1);
}

/*
 * Copies a value deeply, and retains its references. `*copy` is NULL if the value's own bytes are
 * all that there is to copy. On failure it sets ta_last_error.
 */
int tai_part_copy(ta_ctx *cx, const ta_type *type, const void *value, struct owned_part **copy);

/* Frees a chain of parts, and all that their items own. */
void tai_parts_free(ta_ctx *cx, struct owned_part *chain);

/* Frees the parts of a chain whose fields lie within these bytes of the item or the state. */
void tai_parts_free_within(ta_ctx *cx, struct owned_part **chain, size_t offset, size_t size);

/* A field has got a part of its own. The copies that included it release its references. */
void tai_parts_supersede(ta_ctx *cx, struct owned_part *chain, size_t offset, const ta_type *type);

#endif
