#include "actor/core/references.h"

#include "actor/core/actor.h"
#include "actor/core/names.h"
#include "actor/core/proxy.h"
#include "loop/bridge.h"

#include <tellask/actor.h>

ta_handle tai_reference_open(ta_ctx *cx, ta_handle name, struct actor *actor, struct proxy *proxy)
{
    struct reference *reference = slots_take(&core_loop(cx)->references.slots);
    if (unlikely(!reference))
        return 0;
    reference->target = actor ? (char *)actor : (char *)proxy + 1;
    if (likely(!name))
        return reference->slot.handle;
    if (tai_table_set(&core_loop(cx)->references.by_name, name, (uintptr_t)reference))
        return name;
    slots_release(&core_loop(cx)->references.slots, &reference->slot);
    return 0;
}

void tai_reference_close(ta_ctx *cx, ta_handle handle)
{
    slots_release(&core_loop(cx)->references.slots, &reference_find(cx, handle)->slot);
    if (likely(handle_kind(handle) != HANDLE_NAME))
        return;
    tai_table_remove(&core_loop(cx)->references.by_name, handle);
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

/* Returns the new count, or SIZE_MAX if the reference is stale or its count would be negative. */
static size_t change_count(ta_ctx *cx, ta_handle name, int change)
{
    tai_runtime_lock(cx, true);
    size_t *holds = table_find(&core_runtime(cx)->names, name);
    size_t after = holds && (change >= 0 || *holds > 0) ? *holds += (size_t)change : SIZE_MAX;
    tai_runtime_lock(cx, false);
    return after;
}

bool tai_reference_retain(ta_ctx *cx, ta_handle handle)
{
    return !handle_is_counted(handle) || change_count(cx, handle, 1) != SIZE_MAX;
}

/* The count is checked again, because the peer may have sent the reference again meanwhile. */
static void on_unreferenced(ta_ctx *cx, const struct loop_message *message)
{
    const struct reference *reference = reference_find(cx, message->target);
    if (reference && change_count(cx, message->target, 0) == 0)
        reference_proxy(reference)->ops->release(reference_proxy(reference));
}

bool tai_reference_release(ta_ctx *cx, ta_handle handle)
{
    size_t holds = handle_is_counted(handle) ? change_count(cx, handle, -1) : 1;
    if (holds == 0)
        tai_bridge_send(cx, (struct loop_message){.handle = on_unreferenced, .target = handle});
    return holds != SIZE_MAX;
}

static void for_all(ta_ctx *cx, const char *end, bool (*change)(ta_ctx *, ta_handle))
{
    end -= sizeof(ta_handle);
    for (size_t i = (size_t)load_le64(end); i > 0; i--)
        change(cx, load_le64(end - i * sizeof(ta_handle)));
}

void tai_reference_retain_all(ta_ctx *cx, const void *end)
{
    for_all(cx, end, tai_reference_retain);
}

void tai_reference_release_all(ta_ctx *cx, const void *end)
{
    for_all(cx, end, tai_reference_release);
}

int ta_raw_retain(ta_ctx *cx, ta_handle actor)
{
    cx = loop_of(cx);
    return tai_reference_retain(cx, actor) ? TA_OK : tai_reference_stale(cx, actor);
}

int ta_raw_release(ta_ctx *cx, ta_handle actor)
{
    cx = loop_of(cx);
    return tai_reference_release(cx, actor) ? TA_OK : tai_reference_stale(cx, actor);
}
