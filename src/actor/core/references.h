/*
 * References: the handles by which calls find an actor or a proxy.
 *
 * - Most references are numbered by their slot. The others have a name: see names.h.
 * - A *counted* reference stands for a peer's actor. Each copy of a value that contains it retains
 *   it, and so does ta_retain. Its proxy is released when the count falls to zero.
 */
#ifndef ACTOR_CORE_REFERENCES_H
#define ACTOR_CORE_REFERENCES_H

#include "actor/core/state.h"

/* `target` points to an actor, or to a proxy with the lowest bit set. */
struct reference {
    struct slot slot;
    char *target;
};

static inline struct proxy *reference_proxy(const struct reference *reference)
{
    return (uintptr_t)reference->target & 1 ? (struct proxy *)(void *)(reference->target - 1)
                                            : NULL;
}

static inline struct actor *reference_actor(const struct reference *reference)
{
    return (uintptr_t)reference->target & 1 ? NULL : (struct actor *)(void *)reference->target;
}

/* Returns NULL if the handle is stale or of another loop. */
static inline struct reference *reference_find(const ta_ctx *cx, ta_handle handle)
{
    if (handle_kind(handle) == HANDLE_NAME)
        return table_get(&core_loop(cx)->references.by_name, handle);
    return slots_find(&core_loop(cx)->references.slots, handle);
}

/* Like reference_find, but quicker if the handle is the one that was last used. */
static ALWAYS_INLINE struct reference *reference_find_again(ta_ctx *cx, ta_handle handle)
{
    struct reference *reference = slots_find_again(&core_loop(cx)->references.slots, handle);
    if (likely(reference) || handle_kind(handle) != HANDLE_NAME)
        return reference;
    return table_get(&core_loop(cx)->references.by_name, handle);
}

/* Returns `name`, or the slot's handle if `name` is 0. Returns 0 if memory runs out. */
ta_handle tai_reference_open(ta_ctx *cx, ta_handle name, struct actor *actor, struct proxy *proxy);
void tai_reference_close(ta_ctx *cx, ta_handle handle);

/* Sets ta_last_error, and returns its code. */
COLD int tai_reference_stale(ta_ctx *cx, ta_handle handle);

/* These ignore a handle that is not counted. They return false for one that is stale. */
bool tai_reference_retain(ta_ctx *cx, ta_handle handle);
bool tai_reference_release(ta_ctx *cx, ta_handle handle);

/* These apply to all references that are listed at the end of a value's copy. */
void tai_reference_retain_all(ta_ctx *cx, const void *end);
void tai_reference_release_all(ta_ctx *cx, const void *end);

#endif
