/*
 * What user code can read of its call's context, on any loop: the caller and the metadata.
 */
#include "actor/core/coroutine.h"
#include "actor/core/metadata.h"
#include "actor/future/caller.h"

#include <tellask/metadata.h>
#include <tellask/net.h>

static bool has_gone(ta_ctx *cx, ta_handle caller)
{
    if (loop_owns(cx, caller))
        return !caller_find_again(cx, caller);
    tai_runtime_lock(cx, true);
    bool is_known = table_find(&core_runtime(cx)->peers, caller);
    tai_runtime_lock(cx, false);
    return !is_known;
}

const ta_peer *ta_caller(ta_ctx *cx)
{
    cx = loop_of(cx);
    const struct peer_identity *identity = context_identity(turn_of(cx)->context);
    if (!identity)
        return NULL;
    ta_peer *gone = has_gone(cx, identity->caller) ? tai_turn_lend(cx, sizeof *gone) : NULL;
    if (!gone)
        return &identity->peer;
    *gone = identity->peer;
    gone->id = 0;
    gone->address = "gone";
    return gone;
}

ta_str ta_metadata(ta_ctx *cx, const char *key)
{
    return tai_metadata_find(context_metadata(turn_of(loop_of(cx))->context.shared), span_of(key));
}

ta_str ta_metadata_key(ta_ctx *cx, size_t index)
{
    struct span rest = context_metadata(turn_of(loop_of(cx))->context.shared);
    for (struct metadata_entry entry; tai_metadata_next(&rest, &entry); index--)
        if (index == 0)
            return entry.key.bytes;
    return NULL;
}
