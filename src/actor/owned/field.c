#include "actor/owned/field.h"

#include "actor/owned/container.h"
#include "actor/owned/key.h"
#include "actor/owned/parts.h"
#include "value/type.h"

static const char *noun(const ta_type *type)
{
    return type->kind == TA_KIND_MAP      ? "map"
           : type->kind == TA_KIND_SET    ? "set"
           : type->kind == TA_KIND_STRING ? "string"
                                          : "list";
}

int tai_field_stale(ta_ctx *cx, const ta_type *type)
{
    return loop_fail(cx, TA_EINVAL,
                     "this is a stale copy of a %s, or its `items` or `count` was set by hand; use "
                     "the field itself, and copy with ta_assign",
                     noun(type));
}

static void set_home(ta_ctx *cx, struct owned_container *container, void *field)
{
    struct owned_container **recent = recent_slot(store_of(cx), container->home);
    if (*recent == container)
        *recent = NULL;
    container->home = field;
    *recent_slot(store_of(cx), field) = container;
}

void tai_field_attach(ta_ctx *cx, const struct place *place, struct owned_container *container)
{
    container->place = place->kind;
    container->part.offset = (uint32_t)place->offset;
    set_home(cx, container, place->field);
    if (place->kind == PLACE_ITEM) {
        container->part.next = *place->parts;
        *place->parts = &container->part;
    } else {
        list_append(&place->owner->containers, &container->link);
    }
}

/* Returns the link in the item's chain that leads to the container, or NULL. */
static struct owned_part **link_to(const struct place *place,
                                   const struct owned_container *container)
{
    for (struct owned_part **link = place->parts; *link; link = &(*link)->next)
        if (*link == &container->part && container->part.offset == place->offset)
            return link;
    return NULL;
}

void tai_field_free_empty(ta_ctx *cx, struct owned_container *container)
{
    struct place place;
    if (container->place == PLACE_ITEM && tai_place_find(cx, container->home, &place) == TA_OK)
        *link_to(&place, container) = container->part.next;
    if (container->part.type->kind != TA_KIND_STRING)
        sequence_set(container->home, NULL, 0);
    container->part.next = NULL;
    tai_parts_free(cx, &container->part);
}

static bool belongs_to(const struct owned_container *container, const struct place *place)
{
    if (container->place == PLACE_ITEM || place->kind == PLACE_ITEM)
        return place->kind == PLACE_ITEM && link_to(place, container);
    if (container->home == place->field)
        return true;
    return field_holds(place->field, container) &&
           (container->place == PLACE_LOOSE || load_pointer(container->home) != container->items);
}

struct owned_container *tai_field_container(ta_ctx *cx, const ta_type *type,
                                            const struct place *place)
{
    struct owned_container *container = tai_container_at(cx, load_pointer(place->field));
    bool is_own = container && container->actor == turn_of(cx)->actor &&
                  (type->kind == TA_KIND_STRING) == (container->part.type->kind == TA_KIND_STRING);
    return is_own && belongs_to(container, place) ? container : NULL;
}

/* Copying. */

static int copy_bytes(ta_ctx *cx, struct owned_container *container, const void *items,
                      size_t count)
{
    int status = tai_container_reserve(cx, container, count);
    if (status == TA_OK && count > 0) {
        memcpy(container->items, items, count * container->item_size);
        container->count = count;
    }
    return status;
}

static int copy_items(ta_ctx *cx, struct owned_container *container, struct sequence all)
{
    const ta_type *type = container->part.type;
    if (!type_has_keys(type) && !type_points(type->item))
        return copy_bytes(cx, container, all.items, all.count);
    int status = tai_container_reserve(cx, container, all.count);
    for (size_t i = 0; status == TA_OK && i < all.count; i++) {
        const char *item = (const char *)all.items + i * container->item_size;
        struct key_search search = {.index = KEY_ABSENT};
        if (type_has_keys(type))
            search = tai_key_find(cx, container, item);
        if (search.index != KEY_ABSENT)
            return loop_fail(cx, TA_ETYPE, "key %zu of the %s repeats key %zu", i, noun(type),
                             search.index);
        status = search.status;
        if (status == TA_OK)
            status = tai_container_insert(cx, container, i, item, search.hash);
    }
    return status;
}

struct owned_container *tai_field_copy(ta_ctx *cx, const ta_type *type, const void *value)
{
    struct owned_container *container = tai_container_new(cx, type);
    if (!container)
        return NULL;
    const char *text = load_pointer(value) ? load_pointer(value) : "";
    int status = type->kind == TA_KIND_STRING ? copy_bytes(cx, container, text, strlen(text) + 1)
                                              : copy_items(cx, container, sequence_of(value));
    if (status == TA_OK)
        return container;
    tai_parts_free(cx, &container->part);
    return NULL;
}

/* Opening. */

static bool is_among_items(struct sequence all, const ta_type *type,
                           const struct owned_container *container)
{
    size_t before = (uintptr_t)all.items - (uintptr_t)container->items;
    return size_add(before, size_multiply(all.count, type->item->size)) <=
           container->count * container->item_size;
}

/* Fails unless a field without a container of its own may be copied. */
static int check_borrowed(ta_ctx *cx, const ta_type *type, const struct place *place)
{
    const struct owned_container *other = tai_container_at(cx, load_pointer(place->field));
    bool is_foreign = other && other->actor != turn_of(cx)->actor;
    if (type->kind == TA_KIND_STRING)
        return is_foreign && other->home == place->field ? tai_place_refuse(cx, other->actor)
                                                         : TA_OK;
    struct sequence all = sequence_of(place->field);
    if (all.count == 0)
        return TA_OK;
    if (is_foreign && place->kind == PLACE_LOOSE)
        return tai_place_refuse(cx, other->actor);
    if (other &&
        !(is_foreign ? is_among_items(all, type, other) : field_holds(place->field, other)))
        return tai_field_stale(cx, type);
    if (place->kind != PLACE_LOOSE)
        return TA_OK;
    return loop_fail(cx, TA_EINVAL,
                     "this %s does not own its items: it is borrowed, or a copy that may be stale; "
                     "use the field itself, or copy it with ta_assign first",
                     noun(type));
}

static struct owned_container *adopt(ta_ctx *cx, const ta_type *type, const struct place *place)
{
    if (check_borrowed(cx, type, place) != TA_OK)
        return NULL;
    struct owned_container *container = tai_field_copy(cx, type, place->field);
    if (!container)
        return NULL;
    if (place->parts)
        tai_parts_supersede(cx, *place->parts, place->offset, type);
    tai_field_attach(cx, place, container);
    if (container->count > 0)
        field_update(cx, container, TA_OK);
    return container;
}

struct owned_container *tai_field_open_slowly(ta_ctx *cx, const ta_type *type, void *field)
{
    struct place place;
    if (tai_place_prepare(cx, field, &place) != TA_OK)
        return NULL;
    struct owned_container *container = tai_field_container(cx, type, &place);
    if (!container)
        return adopt(cx, type, &place);
    if (!tai_type_equal(type, container->part.type)) {
        loop_fail(cx, TA_EINVAL, "this %s was made with another type", noun(type));
        return NULL;
    }
    if (!field_holds(field, container)) {
        tai_field_stale(cx, type);
        return NULL;
    }
    container->part.type = type;
    container->place = place.kind;
    set_home(cx, container, field);
    return container;
}
