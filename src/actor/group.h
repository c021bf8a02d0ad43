/*
 * Groups: choosing the member that gets a call. Each loop keeps a cursor for each group it calls.
 *
 * - The call goes to the first of the fittest members, starting at the cursor.
 * - A member on this loop that was found unfit is skipped until it reports a change. So the cost of
 *   a call does not grow with the group.
 */
#ifndef ACTOR_GROUP_H
#define ACTOR_GROUP_H

#include "actor/core/names.h"

/* The groups that a loop has called. */
struct group_table {
    struct table by_key;
    size_t kept; /* how many were left after the last pruning */
};

/* With `advances`, the cursor moves on. Returns 0, with ta_last_error set, if memory runs out. */
ta_handle tai_group_choose(ta_ctx *cx, ta_handle handle, bool advances);

void tai_group_reconsider(ta_ctx *cx, ta_handle member);

/* Call this when an actor may have become fitter for a call. It affects only a group's members. */
static inline void group_note_change(ta_ctx *cx, ta_handle actor)
{
    if (unlikely(handle_is_name(actor, NAME_MEMBER)))
        tai_group_reconsider(cx, actor);
}

void tai_group_free_all(ta_ctx *cx);

#endif
