#include "actor/owned/place.h"

#include "actor/owned/parts.h"
#include "value/type.h"

#include <tellask/heap.h>

static void end_owner(ta_ctx *cx, struct passive_owned *passive, const ta_error *why)
{
    (void)why;
    struct owned_store *store = store_of(cx);
    struct state_owner *owner = container_of(passive, struct state_owner, passive);
    for (struct list *node; (node = list_take(&owner->containers));)
        tai_parts_free(cx, &container_of(node, struct owned_container, link)->part);
    tai_parts_free(cx, owner->copies);
    tai_ranges_remove(&store->ranges, &owner->range);
    if (store->loop_owner == owner)
        store->loop_owner = NULL;
    list_remove(&passive->owned.link);
    ta_free(owner);
}

static void close_store(ta_ctx *cx)
{
    struct owned_store *store = store_of(cx);
    if (store->loop_owner)
        end_owner(cx, &store->loop_owner->passive, NULL);
    tai_buffer_free(&store->key_bytes[0]);
    tai_buffer_free(&store->key_bytes[1]);
    ta_free(store);
    loop_extend(cx, EXTENSION_OWNED, NULL, NULL);
}

static int open_store(ta_ctx *cx)
{
    static const struct extension_hooks hooks = {.close = close_store};
    uint64_t secret[2];
    if (!cx->host->random(cx->host, secret, sizeof secret))
        return loop_fail(cx, TA_ESYSTEM, "the system gave no random bytes for the secret of maps");
    struct owned_store *store = tai_alloc_zeroed(sizeof *store);
    if (!store)
        return tai_error_no_memory(&cx->error);
    store->secret = siphash_keyed(secret[0], secret[1]);
    loop_extend(cx, EXTENSION_OWNED, store, &hooks);
    return TA_OK;
}

static struct address_range *range_at(ta_ctx *cx, const void *address)
{
    return store_of(cx) ? tai_ranges_find(&store_of(cx)->ranges, address) : NULL;
}

static struct state_owner *running_owner(ta_ctx *cx)
{
    if (!turn_of(cx)->actor)
        return store_of(cx) ? store_of(cx)->loop_owner : NULL;
    struct address_range *range = range_at(cx, turn_of(cx)->actor);
    return range ? container_of(range, struct state_owner, range) : NULL;
}

static int add_owner(ta_ctx *cx)
{
    struct actor *actor = turn_of(cx)->actor;
    struct state_owner *owner = tai_alloc_zeroed(sizeof *owner);
    if (!owner)
        return tai_error_no_memory(&cx->error);
    owner->range.is_actor = true;
    list_init(&owner->containers);
    static const struct passive_ops ops = {.end = end_owner};
    tai_passive_give(cx, &owner->passive, &ops);
    if (actor)
        tai_ranges_add(&store_of(cx)->ranges, &owner->range, actor,
                       sizeof *actor + actor->behavior->state_size);
    else
        store_of(cx)->loop_owner = owner;
    return TA_OK;
}

struct owned_container *tai_container_at(ta_ctx *cx, const void *address)
{
    struct address_range *range = range_at(cx, address);
    return range && !range->is_actor ? container_of(range, struct owned_container, range) : NULL;
}

int tai_place_refuse(ta_ctx *cx, const struct actor *owner)
{
    if (!owner)
        return loop_fail(cx, TA_EINVAL,
                         "this value was made outside any actor, so no actor may change it; copy "
                         "it with ta_assign");
    return loop_fail(cx, TA_EINVAL,
                     "this value belongs to another actor, a %s, and only that may change it",
                     owner->behavior->name);
}

static int find_in_item(ta_ctx *cx, const struct owned_container *container, struct place *place)
{
    const ta_type *type = container->part.type;
    size_t distance = (uintptr_t)place->field - (uintptr_t)container->items;
    size_t index = distance / container->item_size;
    if (container->actor != turn_of(cx)->actor)
        return tai_place_refuse(cx, container->actor);
    if (index >= container->count)
        return loop_fail(
            cx, TA_EINVAL,
            "the pointer is stale: its item has moved or was removed; look it up again");
    if (!container->parts)
        return loop_fail(cx, TA_EINVAL, "the type of this item declares no field that owns memory");
    place->kind = PLACE_ITEM;
    place->parts = &container->parts[container->first + index];
    place->offset = distance % container->item_size;
    if (type_has_keys(type) && place->offset < type_key(type)->size)
        return loop_fail(cx, TA_EINVAL, "a key cannot be changed; remove it, and add another");
    return TA_OK;
}

int tai_place_find(ta_ctx *cx, void *field, struct place *place)
{
    const struct actor *actor = turn_of(cx)->actor;
    *place = (struct place){.field = field, .owner = running_owner(cx)};
    if (!field)
        return loop_fail(cx, TA_EINVAL, "the pointer to the container or the field is NULL");
    if (actor && (uintptr_t)field - (uintptr_t)actor->state < actor->behavior->state_size) {
        place->kind = PLACE_STATE;
        place->parts = place->owner ? &place->owner->copies : NULL;
        place->offset = (size_t)((const char *)field - actor->state);
        return TA_OK;
    }
    struct address_range *range = range_at(cx, field);
    if (range && range->is_actor)
        return tai_place_refuse(cx, load_pointer(&range->start));
    return range ? find_in_item(cx, container_of(range, struct owned_container, range), place)
                 : TA_OK;
}

int tai_place_prepare(ta_ctx *cx, void *field, struct place *place)
{
    int status = tai_place_find(cx, field, place);
    if (status != TA_OK || place->owner)
        return status;
    if (!store_of(cx))
        status = open_store(cx);
    if (status == TA_OK)
        status = add_owner(cx);
    return status == TA_OK ? tai_place_find(cx, field, place) : status;
}
