#include "actor/core/actor.h"

#include "actor/core/names.h"
#include "value/type.h"

#include <tellask/heap.h>

_Static_assert(sizeof(struct actor) + sizeof(struct reference) <= 112, "an idle actor is small");

void tai_owned_end_all(ta_ctx *cx, struct list *list, const ta_error *why)
{
    while (!list_is_empty(list)) {
        struct owned *owned = container_of(list->next, struct owned, link);
        owned->end(cx, owned, why);
    }
}

struct actor_extras *tai_actor_extras(struct actor *actor)
{
    if (!actor->extras && (actor->extras = tai_alloc_zeroed(sizeof *actor->extras))) {
        list_init(&actor->extras->waiting);
        list_init(&actor->extras->watchers);
        list_init(&actor->extras->restart_set);
    }
    return actor->extras;
}

ta_handle ta_raw_self(ta_ctx *cx, const ta_interface *interface)
{
    cx = loop_of(cx);
    const struct actor *actor = turn_of(cx)->actor;
    for (size_t i = 0; actor && behavior_facet(actor->behavior, i); i++) {
        const ta_interface *own = behavior_facet(actor->behavior, i)->interface;
        if (!interface || own == interface || strcmp(own->name, interface->name) == 0)
            return actor->handle;
    }
    loop_fail(cx, TA_EINVAL, "ta_self: no actor with the interface %s is running",
              interface ? interface->name : "void");
    return 0;
}

const ta_behavior *tai_actor_behavior(ta_ctx *cx, ta_handle handle)
{
    const struct actor *actor = actor_find(cx, handle);
    if (actor)
        return actor->behavior;
    return tai_names_behavior(
        cx, handle_is_name(handle, NAME_GROUP) ? tai_group_member(cx, handle, 0) : handle);
}

int tai_actor_stopped_error(ta_ctx *cx, const struct actor *actor)
{
    return loop_fail(cx, TA_ENOACTOR, "the actor %s has stopped", actor->behavior->name);
}
