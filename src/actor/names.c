#include "actor/names.h"

#include "actor/actor.h"
#include "actor/bridge.h"

#include <tellask/actor.h>

/* Below its class, a group's name is a serial, a count and an index. Its own index is 1 if it is
 * all on one loop. */
enum { INDEX_SHIFT = 1, COUNT_SHIFT = 13, SERIAL_SHIFT = 25 };

ta_handle tai_reference_open(ta_ctx *cx, ta_handle name, struct actor *actor, struct proxy *proxy)
{
    struct reference *reference = slots_take(&cx->references);
    if (unlikely(!reference))
        return 0;
    reference->target = actor ? (char *)actor : (char *)proxy + 1;
    if (likely(!name))
        return reference->slot.handle;
    if (tai_table_set(&cx->names, table_key(name), (uintptr_t)reference))
        return name;
    slots_release(&cx->references, &reference->slot);
    return 0;
}

void tai_reference_close(ta_ctx *cx, ta_handle handle)
{
    slots_release(&cx->references, &reference_find(cx, handle)->slot);
    if (likely(handle_kind(handle) != HANDLE_NAME))
        return;
    tai_table_remove(&cx->names, table_key(handle));
    tai_names_erase(cx, handle);
}

int tai_reference_stale(ta_ctx *cx, ta_handle handle)
{
    if (handle_is_counted(handle))
        return loop_fail(cx, TA_ESTALE,
                         "the reference is stale: its channel has ended, or it was released or "
                         "kept past its turn without ta_retain");
    return loop_fail(cx, TA_ESTALE,
                     handle
                         ? "the reference is stale: its actor has stopped, or it was disconnected"
                         : "the reference is empty: it was never set, or could not be made");
}

static ta_handle name_of(unsigned loop, enum name_class name_class, uint64_t rest)
{
    return handle_prefix(loop, HANDLE_NAME) | (uint64_t)name_class << NAME_CLASS_SHIFT | rest | 1;
}

ta_handle tai_names_new(ta_ctx *cx, unsigned loop, enum name_class name_class)
{
    return name_of(loop, name_class, atomic_fetch_add(&cx->runtime->next_name, 2));
}

bool tai_names_record(ta_ctx *cx, ta_handle name, uintptr_t value)
{
    tai_runtime_lock(cx, true);
    bool is_set = tai_table_set(&cx->runtime->names, table_key(name), value);
    tai_runtime_lock(cx, false);
    return is_set;
}

void tai_names_erase(ta_ctx *cx, ta_handle name)
{
    tai_runtime_lock(cx, true);
    tai_table_remove(&cx->runtime->names, table_key(name));
    tai_runtime_lock(cx, false);
}

const ta_behavior *tai_names_behavior(ta_ctx *cx, ta_handle name)
{
    if (handle_kind(name) != HANDLE_NAME || handle_is_counted(name))
        return NULL;
    tai_runtime_lock(cx, true);
    const ta_behavior *behavior = table_get(&cx->runtime->names, table_key(name));
    tai_runtime_lock(cx, false);
    return behavior;
}

const ta_behavior *tai_actor_behavior(ta_ctx *cx, ta_handle handle)
{
    const struct actor *actor = actor_find(cx, handle);
    if (actor)
        return actor->behavior;
    return tai_names_behavior(
        cx, handle_is_name(handle, NAME_GROUP) ? tai_group_member(cx, handle, 0) : handle);
}

/* Gives the holds after the change; SIZE_MAX if the name is stale, or had none to lose. */
static size_t change_holds(ta_ctx *cx, ta_handle name, int change)
{
    tai_runtime_lock(cx, true);
    size_t *holds = table_find(&cx->runtime->names, table_key(name));
    size_t after = holds && (change >= 0 || *holds > 0) ? *holds += (size_t)change : SIZE_MAX;
    tai_runtime_lock(cx, false);
    return after;
}

bool tai_names_retain(ta_ctx *cx, ta_handle handle)
{
    return !handle_is_counted(handle) || change_holds(cx, handle, 1) != SIZE_MAX;
}

/* The peer may have sent it again meanwhile. */
static void on_unheld(ta_ctx *cx, const struct parcel *parcel)
{
    const struct reference *reference = reference_find(cx, parcel->target);
    if (reference && change_holds(cx, parcel->target, 0) == 0)
        reference_proxy(reference)->ops->release(reference_proxy(reference));
}

bool tai_names_release(ta_ctx *cx, ta_handle handle)
{
    size_t holds = handle_is_counted(handle) ? change_holds(cx, handle, -1) : 1;
    if (holds == 0)
        tai_bridge_errand(cx, (struct parcel){.open = on_unheld, .target = handle});
    return holds != SIZE_MAX;
}

static void for_all(ta_ctx *cx, const char *end, bool (*change)(ta_ctx *, ta_handle))
{
    end -= sizeof(ta_handle);
    for (size_t i = load_le64(end); i > 0; i--)
        change(cx, load_le64(end - i * sizeof(ta_handle)));
}

void tai_names_retain_all(ta_ctx *cx, const void *end)
{
    for_all(cx, end, tai_names_retain);
}

void tai_names_release_all(ta_ctx *cx, const void *end)
{
    for_all(cx, end, tai_names_release);
}

int ta_raw_retain(ta_ctx *cx, ta_handle actor)
{
    cx = loop_of(cx);
    return tai_names_retain(cx, actor) ? TA_OK : tai_reference_stale(cx, actor);
}

int ta_raw_release(ta_ctx *cx, ta_handle actor)
{
    cx = loop_of(cx);
    return tai_names_release(cx, actor) ? TA_OK : tai_reference_stale(cx, actor);
}

ta_handle tai_group_new(ta_ctx *cx, unsigned count, unsigned loop)
{
    uint64_t serial = atomic_fetch_add(&cx->runtime->next_group, 1);
    if (serial >> (NAME_CLASS_SHIFT - SERIAL_SHIFT))
        return 0;
    return name_of(loop > 0 ? loop - 1 : 0, NAME_GROUP,
                   serial << SERIAL_SHIFT | count << COUNT_SHIFT |
                       (unsigned)(loop > 0) << INDEX_SHIFT);
}

unsigned tai_group_count(ta_handle group)
{
    return (unsigned)size_max(group >> COUNT_SHIFT & MAX_GROUP, 1);
}

ta_handle tai_group_member(const ta_ctx *cx, ta_handle group, unsigned index)
{
    uint64_t rest = group & (((uint64_t)1 << NAME_CLASS_SHIFT) - (1U << COUNT_SHIFT));
    unsigned loop = group >> INDEX_SHIFT & 1 ? handle_loop(group) : index % cx->options.threads;
    return name_of(loop, NAME_MEMBER, rest | index << INDEX_SHIFT);
}

unsigned tai_group_index(ta_handle member)
{
    return member >> INDEX_SHIFT & MAX_GROUP;
}

const void *tai_group_key(ta_handle name)
{
    return table_key((name & (((uint64_t)1 << NAME_CLASS_SHIFT) - 1)) >> COUNT_SHIFT);
}
