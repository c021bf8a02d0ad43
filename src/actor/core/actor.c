#include "actor/core/actor.h"

#include "actor/core/keyed.h"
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

static void end_passive(ta_ctx *cx, struct owned *owned, const ta_error *why)
{
    struct passive_owned *passive = container_of(owned, struct passive_owned, owned);
    passive->ops->end(cx, passive, why);
}

void tai_passive_give(ta_ctx *cx, struct passive_owned *passive, const struct passive_ops *ops)
{
    *passive = (struct passive_owned){.owned.end = end_passive, .ops = ops};
    owned_give(cx, turn_of(cx)->actor, &passive->owned);
}

bool tai_actor_has_work(const struct actor *actor)
{
    return tai_actor_has_work_after(actor, &actor->owned);
}

bool tai_actor_has_work_after(const struct actor *actor, const struct list *link)
{
    for (const struct list *node = link->next; node != &actor->owned; node = node->next)
        if (container_of(node, struct owned, link)->end != end_passive)
            return true;
    return false;
}

bool tai_actor_is_at_rest(const struct actor *actor)
{
    if (actor->mailbox.first || actor->pauses || tai_actor_has_work(actor))
        return false;
    list_each (node, &actor->owned) {
        const struct passive_owned *passive = container_of(node, struct passive_owned, owned.link);
        if (passive->ops->is_in_use && passive->ops->is_in_use(passive))
            return false;
    }
    return true;
}

struct actor_extras *tai_actor_extras_new(void)
{
    struct actor_extras *extras = tai_alloc_zeroed(sizeof *extras);
    if (extras) {
        list_init(&extras->waiting);
        list_init(&extras->watchers);
        list_init(&extras->restart_set);
    }
    return extras;
}

struct actor_extras *tai_actor_extras(struct actor *actor)
{
    if (!actor->extras)
        actor->extras = tai_actor_extras_new();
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
    if (keyed_hooks_for(cx, handle))
        return keyed_hooks(cx)->behavior(cx, handle);
    return tai_names_behavior(
        cx, handle_is_name(handle, NAME_GROUP) ? tai_group_member(cx, handle, 0) : handle);
}

int tai_actor_stopped_error(ta_ctx *cx, const struct actor *actor)
{
    return loop_fail(cx, TA_ENOACTOR, "the actor %s has stopped", actor->behavior->name);
}
