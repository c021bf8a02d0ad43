/*
 * The public functions of maps and sets. An entry begins with its key.
 */
#include "actor/owned/container.h"
#include "actor/owned/field.h"
#include "actor/owned/key.h"
#include "value/type.h"

#include <tellask/owned.h>

/* A borrowed map of up to this many entries is searched as it is. */
enum { FEW_KEYS = 8 };

static COLD int refuse_list(ta_ctx *cx)
{
    return loop_fail(cx, TA_EINVAL, "this is a list; the function needs a TA_SET or a TA_MAP");
}

static COLD void *refuse_other_than_map(ta_ctx *cx)
{
    loop_fail(cx, TA_EINVAL, "the function needs a TA_MAP");
    return NULL;
}

static ALWAYS_INLINE struct owned_container *open_keyed(ta_ctx *cx, const ta_type *type,
                                                        void *field)
{
    if (likely(type_has_keys(type)))
        return field_open(cx, type, field);
    refuse_list(cx);
    return NULL;
}

static ALWAYS_INLINE char *value_of(const ta_type *type, const char *entry)
{
    return entry ? (char *)entry + type->item->fields[1].offset : NULL;
}

/* Reading. */

static ALWAYS_INLINE const char *item_found(const ta_type *type, const char *items,
                                            struct key_search search)
{
    return search.index == KEY_ABSENT ? NULL : items + search.index * type->item->size;
}

/* A large borrowed map in the state is copied at its first search, so that the next ones are fast.
 */
static NOINLINE const char *find_slowly(ta_ctx *cx, const ta_type *type, const void *field,
                                        const void *key)
{
    struct place place;
    bool is_ours = tai_place_find(cx, (void *)field, &place) == TA_OK;
    if (!field || sequence_of(field).count == 0)
        return NULL;
    const struct owned_container *container = tai_container_at(cx, load_pointer(field));
    bool is_whole =
        container && field_holds(field, container) && tai_type_equal(type, container->part.type);
    if (container && !is_whole) {
        tai_field_stale(cx, type);
        return NULL;
    }
    if (is_ours && (container ? container->home == field && container->actor == turn_of(cx)->actor
                              : place.kind != PLACE_LOOSE && sequence_of(field).count > FEW_KEYS))
        container = tai_field_open_slowly(cx, type, (void *)field);
    return item_found(type, load_pointer(field),
                      container ? tai_key_find(cx, container, key)
                                : tai_key_scan(cx, type, sequence_of(field), key));
}

static ALWAYS_INLINE const char *find(ta_ctx *cx, const ta_type *type, const void *field,
                                      const void *key)
{
    const struct owned_container *container = field_recent(cx, type, field);
    return likely(container) ? item_found(type, container->items, tai_key_find(cx, container, key))
                             : find_slowly(cx, type, field, key);
}

const void *ta_raw_map_get(ta_ctx *cx, const ta_type *type, const void *map, const void *key)
{
    cx = loop_of(cx);
    if (type->kind != TA_KIND_MAP)
        return refuse_other_than_map(cx);
    return value_of(type, find(cx, type, map, key));
}

bool ta_raw_set_has(ta_ctx *cx, const ta_type *type, const void *set, const void *item)
{
    cx = loop_of(cx);
    return likely(type_has_keys(type)) ? find(cx, type, set, item) != NULL : !refuse_list(cx);
}

/* Changing. */

/* Returns the key's entry, after adding or replacing it; or NULL, with ta_last_error set. */
static ALWAYS_INLINE char *add(ta_ctx *cx, const ta_type *type, void *field, const void *entry,
                               bool replaces)
{
    struct owned_container *container = open_keyed(cx, type, field);
    if (unlikely(!container))
        return NULL;
    struct key_search search = tai_key_find(cx, container, entry);
    if (search.status == TA_OK && search.index == KEY_ABSENT) {
        search.index = container->count;
        search.status = tai_container_insert(cx, container, search.index, entry, search.hash);
    } else if (search.status == TA_OK && replaces) {
        search.status = tai_container_replace(cx, container, search.index, entry);
    }
    char *stored = search.status == TA_OK ? container_item(container, search.index) : NULL;
    field_update(cx, container, search.status);
    return stored;
}

int ta_raw_map_put(ta_ctx *cx, const ta_type *type, void *map, const void *entry)
{
    cx = loop_of(cx);
    return add(cx, type, map, entry, true) ? TA_OK : cx->error.view.code;
}

int ta_raw_set_add(ta_ctx *cx, const ta_type *type, void *set, const void *item)
{
    cx = loop_of(cx);
    return add(cx, type, set, item, false) ? TA_OK : cx->error.view.code;
}

void *ta_raw_map_ensure(ta_ctx *cx, const ta_type *type, void *map, void *entry)
{
    cx = loop_of(cx);
    if (type->kind != TA_KIND_MAP)
        return refuse_other_than_map(cx);
    turn_note_change(cx, map, true);
    tai_type_zero(type->item->fields[1].type, value_of(type, entry));
    return value_of(type, add(cx, type, map, entry, false));
}

void *ta_raw_map_edit(ta_ctx *cx, const ta_type *type, void *map, const void *key)
{
    cx = loop_of(cx);
    if (type->kind != TA_KIND_MAP)
        return refuse_other_than_map(cx);
    if (map && sequence_of(map).count == 0)
        return NULL;
    turn_note_change(cx, map, true);
    const struct owned_container *container = field_open(cx, type, map);
    return container ? value_of(type, item_found(type, container->items,
                                                 tai_key_find(cx, container, key)))
                     : NULL;
}

int ta_raw_remove_key(ta_ctx *cx, const ta_type *type, void *field, const void *key,
                      bool keeps_order)
{
    cx = loop_of(cx);
    if (field && sequence_of(field).count == 0)
        return TA_OK;
    struct owned_container *container = open_keyed(cx, type, field);
    if (!container)
        return cx->error.view.code;
    struct key_search search = tai_key_find(cx, container, key);
    if (search.index == KEY_ABSENT)
        return search.status;
    if (keeps_order || search.index == 0)
        tai_container_remove(cx, container, search.index, 1);
    else
        tai_container_swap_remove(cx, container, search.index);
    return field_update(cx, container, TA_OK);
}
