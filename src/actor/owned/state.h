/*
 * The records behind owned state. A user's field has only `items` and `count`, so a container's
 * record is found by the address of its items.
 *
 * - A *part* is a container, or the deep copy of one value. Each part belongs to one item of a
 *   container or to an owner, and is freed with that.
 * - The store knows the address range of each container's items, and of each owner's actor. So it
 *   can tell whose an address is without reading it.
 * - Between public calls no container is empty. An emptied field is {NULL, 0}.
 */
#ifndef ACTOR_OWNED_STATE_H
#define ACTOR_OWNED_STATE_H

#include "actor/core/actor.h"
#include "actor/owned/index.h"
#include "actor/owned/ranges.h"
#include "base/siphash.h"
#include "value/walk.h"

/* The copy of a value follows its part, in the same block. */
struct owned_part {
    alignas(8) struct owned_part *next; /* of the same item or state */
    const ta_type *type;
    size_t size;     /* of the copy, or of the container's columns and index */
    uint32_t offset; /* of its field, in the item or the state */
    bool is_container;
    bool has_holds; /* the copy retains references */
    bool is_loaded; /* it is a keyed actor's, and counts against max_loaded_bytes */
};

/* Where a field is. A loose field is elsewhere, and may have ended without notice. */
enum place_kind { PLACE_LOOSE, PLACE_STATE, PLACE_ITEM };

/*
 * A list, a map, a set or a string. `block`, `parts` and `hashes` are columns of `capacity` rows,
 * of which `count` are in use from `first` on. A string's items are its bytes and its NUL.
 */
struct owned_container {
    struct owned_part part;
    void *home;                /* the field that it was last reached through, or NULL */
    const struct actor *actor; /* its owner's; NULL for the loop */
    char *items;
    size_t count;
    size_t item_size;
    size_t flat_limit; /* up to this count, an append only copies bytes */

    size_t first;
    size_t capacity;
    char *block;
    struct owned_part **parts; /* each item's; only if items may point to something */
    uint32_t *hashes;          /* of each item's key; only in a map or a set */
    struct key_index index;
    uint32_t bias; /* an item's position in the index is its row plus this */

    enum place_kind place;
    struct list link; /* in its owner's list, unless it is in an item */
    struct address_range range;
};

/* What one actor, or the loop, owns. */
struct state_owner {
    struct passive_owned passive;
    struct address_range range;
    struct list containers;
    struct owned_part *copies; /* of the state's other fields */
};

enum { RECENT_CONTAINERS = 64 };

/* What this folder keeps for a loop, from its first use. */
struct owned_store {
    struct owned_container *recent[RECENT_CONTAINERS]; /* by their `home` */
    struct siphash secret;
    struct {
        uint64_t number; /* counted from 1 */
        uint32_t hash;
    } last_run; /* key.c writes this */
    struct address_range *ranges;
    struct state_owner *loop_owner; /* or NULL */
    struct buffer key_bytes[2];     /* key.c writes these */
};

/* Returns NULL before the first use. */
static ALWAYS_INLINE struct owned_store *store_of(const ta_ctx *cx)
{
    return cx->extensions[EXTENSION_OWNED].state;
}

static ALWAYS_INLINE struct owned_container **recent_slot(struct owned_store *store,
                                                          const void *field)
{
    return &store->recent[(uintptr_t)field / sizeof(struct sequence) % RECENT_CONTAINERS];
}

static inline bool type_points(const ta_type *type)
{
    return type->flags & (TA_FLAG_DEEP | TA_FLAG_HANDLES);
}

static inline bool type_has_keys(const ta_type *type)
{
    return type->kind == TA_KIND_MAP || type->kind == TA_KIND_SET;
}

static inline bool type_is_container(const ta_type *type)
{
    return type->kind == TA_KIND_STRING || type->kind == TA_KIND_LIST || type_has_keys(type);
}

#endif
