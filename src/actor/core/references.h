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

/* An actor; or a proxy, one byte on. */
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

/* NULL if it is stale or another loop's. */
static inline struct reference *reference_find(const ta_ctx *cx, ta_handle handle)
{
    if (handle_kind(handle) == HANDLE_NAME)
        return table_get(&core_loop(cx)->references.by_name, table_key(handle));
    return slots_find(&core_loop(cx)->references.slots, handle);
}

/* The same, for one that is likely to have been the last. */
static ALWAYS_INLINE struct reference *reference_find_again(ta_ctx *cx, ta_handle handle)
{
    struct reference *reference = slots_find_again(&core_loop(cx)->references.slots, handle);
    if (likely(reference) || handle_kind(handle) != HANDLE_NAME)
        return reference;
    return table_get(&core_loop(cx)->references.by_name, table_key(handle));
}

/* Gives the handle, which is `name` unless that is 0; or 0 if memory runs out. */
SHARED ta_handle tai_reference_open(ta_ctx *cx, ta_handle name, struct actor *actor,
                                    struct proxy *proxy);
SHARED void tai_reference_close(ta_ctx *cx, ta_handle handle);

/* Sets ta_last_error. */
COLD int tai_reference_stale(ta_ctx *cx, ta_handle handle);

/* These do nothing to a handle that is not counted, and give false for one that is stale. */
bool tai_reference_retain(ta_ctx *cx, ta_handle handle);
bool tai_reference_release(ta_ctx *cx, ta_handle handle);

/* For those that are listed at this end of a copy. */
void tai_reference_retain_all(ta_ctx *cx, const void *end);
void tai_reference_release_all(ta_ctx *cx, const void *end);

#endif
