/*
 * Fields: finding the container behind a user's field, and keeping the field up to date.
 *
 * - Items that the store does not know are read only if their field is in the state or in an item.
 *   Anywhere else they may be those of a stale copy, and so be freed.
 * - A container that is not in an item moves to another field if its own no longer holds it. A
 *   loose one always does, since its field cannot be read.
 */
#ifndef ACTOR_OWNED_FIELD_H
#define ACTOR_OWNED_FIELD_H

#include "actor/core/durable.h"
#include "actor/owned/place.h"

static ALWAYS_INLINE bool field_holds(const void *field, const struct owned_container *container)
{
    return load_pointer(field) == container->items &&
           (container->part.type->kind == TA_KIND_STRING ||
            sequence_of(field).count == container->count);
}

/* Returns the field's container if it was used lately and is the running actor's, or NULL. */
static ALWAYS_INLINE struct owned_container *field_recent(ta_ctx *cx, const ta_type *type,
                                                          const void *field)
{
    struct owned_container *container = store_of(cx) ? *recent_slot(store_of(cx), field) : NULL;
    assume(!container || container->home);
    bool is_it = container && container->home == field && container->part.type == type &&
                 container->actor == turn_of(cx)->actor && field_holds(field, container);
    return likely(is_it) ? container : NULL;
}

/* Returns the container that belongs to the place, even if the field's count is wrong; or NULL. */
struct owned_container *tai_field_container(ta_ctx *cx, const ta_type *type,
                                            const struct place *place);

/* Returns a container with a deep copy of the value, in no field yet. Returns NULL on failure. */
struct owned_container *tai_field_copy(ta_ctx *cx, const ta_type *type, const void *value);

/* Makes a container from tai_field_copy belong to a prepared place. */
void tai_field_attach(ta_ctx *cx, const struct place *place, struct owned_container *container);

struct owned_container *tai_field_open_slowly(ta_ctx *cx, const ta_type *type, void *field);

/*
 * Returns the field's container, which it makes if the field is empty or borrowed. field_update
 * must follow. Returns NULL, with ta_last_error set, on failure.
 */
static ALWAYS_INLINE struct owned_container *field_open(ta_ctx *cx, const ta_type *type,
                                                        void *field)
{
    turn_note_change(cx, field, false);
    struct owned_container *container = field_recent(cx, type, field);
    return likely(container) ? container : tai_field_open_slowly(cx, type, field);
}

void tai_field_free_empty(ta_ctx *cx, struct owned_container *container);

/* Writes the container to its field, or frees it if it is empty. Returns `status`. */
static ALWAYS_INLINE int field_update(ta_ctx *cx, struct owned_container *container, int status)
{
    if (unlikely(container->count == 0))
        tai_field_free_empty(cx, container);
    else if (container->part.type->kind == TA_KIND_STRING)
        store_pointer(container->home, container->items);
    else
        sequence_set(container->home, container->items, container->count);
    return status;
}

COLD int tai_field_stale(ta_ctx *cx, const ta_type *type);

#endif
