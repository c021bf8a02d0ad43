/*
 * A container's rows: adding, moving and removing them, with their parts and their index.
 *
 * - Free rows lie before and after the items, so both ends change in amortized constant time.
 * - A function that fails moves no item, and has set ta_last_error.
 * - These do not write the user's field. field_update does that afterwards.
 */
#ifndef ACTOR_OWNED_CONTAINER_H
#define ACTOR_OWNED_CONTAINER_H

#include "actor/owned/state.h"

static ALWAYS_INLINE char *container_item(const struct owned_container *container, size_t index)
{
    return container->items + index * container->item_size;
}

/* An empty container of the running actor, which is in no field yet. The store must exist. */
struct owned_container *tai_container_new(ta_ctx *cx, const ta_type *type);

/* Makes room for `more` items after the last. */
int tai_container_reserve(ta_ctx *cx, struct owned_container *container, size_t more);

/* Adds a deep copy before `index`. `hash` is that of its key, if the container has keys. */
int tai_container_insert(ta_ctx *cx, struct owned_container *container, size_t index,
                         const void *item, uint32_t hash);

/* Replaces an item with a deep copy. The key must stay equal. */
int tai_container_replace(ta_ctx *cx, struct owned_container *container, size_t index,
                          const void *item);

void tai_container_remove(ta_ctx *cx, struct owned_container *container, size_t index,
                          size_t count);
void tai_container_swap_remove(ta_ctx *cx, struct owned_container *container, size_t index);
void tai_container_remove_marked(ta_ctx *cx, struct owned_container *container, const bool *marks);

#endif
