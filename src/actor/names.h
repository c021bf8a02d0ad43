/*
 * References: what each stands for, and those that are named instead of numbered by their slot.
 *
 * - A placed actor's name is made by its spawner, before its own loop knows of it.
 * - A group's name says how many members it has and where, so any loop can pick one.
 * - A counted name is a peer's actor. It is released when no copy holds it, and nobody retains it.
 */
#ifndef ACTOR_NAMES_H
#define ACTOR_NAMES_H

#include "actor/loop.h"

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
        return table_get(&cx->names, table_key(handle));
    return slots_find(&cx->references, handle);
}

/* The same, for one that is likely to have been the last. */
static ALWAYS_INLINE struct reference *reference_find_again(ta_ctx *cx, ta_handle handle)
{
    struct reference *reference = slots_find_again(&cx->references, handle);
    if (likely(reference) || handle_kind(handle) != HANDLE_NAME)
        return reference;
    return table_get(&cx->names, table_key(handle));
}

/* Gives the handle, which is `name` unless that is 0; or 0 if memory runs out. */
SHARED ta_handle tai_reference_open(ta_ctx *cx, ta_handle name, struct actor *actor,
                                    struct proxy *proxy);
SHARED void tai_reference_close(ta_ctx *cx, ta_handle handle);

/* Sets ta_last_error. */
COLD int tai_reference_stale(ta_ctx *cx, ta_handle handle);

ta_handle tai_names_new(ta_ctx *cx, unsigned loop, enum name_class name_class);

/* What any loop may know of a name: a counted one's holds, or a placed actor's behavior. */
bool tai_names_record(ta_ctx *cx, ta_handle name, uintptr_t value);
void tai_names_erase(ta_ctx *cx, ta_handle name);
const ta_behavior *tai_names_behavior(ta_ctx *cx, ta_handle name);

/* These do nothing to a handle that is not counted, and give false for one that is stale. */
bool tai_names_retain(ta_ctx *cx, ta_handle handle);
bool tai_names_release(ta_ctx *cx, ta_handle handle);

/* For those that are listed at this end of a copy. */
void tai_names_retain_all(ta_ctx *cx, const void *end);
void tai_names_release_all(ta_ctx *cx, const void *end);

enum { MAX_GROUP = 4095 };

/* 0 when the names have run out. `loop` is an option: 0 spreads the members over all. */
ta_handle tai_group_new(ta_ctx *cx, unsigned count, unsigned loop);
unsigned tai_group_count(ta_handle group);
ta_handle tai_group_member(const ta_ctx *cx, ta_handle group, unsigned index);
unsigned tai_group_index(ta_handle member);

/* For a table: the same for a group and for each of its members. */
const void *tai_group_key(ta_handle name);

#endif
