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

static inline size_t part_overhead(const struct owned_part *part)
{
    return part->is_container ? sizeof(struct owned_container) : sizeof *part;
}

/* For a new part of size zero. It counts against max_loaded_bytes if a keyed actor is running. */
static inline void part_begin_counting(ta_ctx *cx, struct owned_part *part)
{
    part->is_loaded = unlikely(core_loop(cx)->keyed) && actor_keyed(turn_of(cx)->actor) != NULL;
    if (unlikely(part->is_loaded))
        cx->memory.loaded_bytes += part_overhead(part);
}

static inline void part_set_size(ta_ctx *cx, struct owned_part *part, size_t size)
{
    if (unlikely(part->is_loaded))
        cx->memory.loaded_bytes += size - part->size;
    part->size = size;
}

#endif
