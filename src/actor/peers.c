/*
 * The caller in another process, to a handler that may be on any loop.
 */
#include "actor/bridge.h"
#include "actor/future.h"
#include "actor/promise.h"
#include "actor/send.h"

#include <tellask/net.h>

const ta_peer *ta_caller(ta_ctx *cx)
{
    static const ta_peer gone = {0, "gone", -1, -1};
    ta_handle handle = tai_turn_caller(cx);
    const struct caller *caller = slots_find(&cx->callers, handle);
    if (!handle || loop_owns(cx, handle))
        return caller ? caller->peer : handle ? &gone : NULL;

    struct {
        ta_peer peer;
        struct pipe_peer text;
    } *copy = arena_alloc(&cx->arena, sizeof *copy);
    tai_runtime_lock(cx, true);
    const ta_peer *peer = copy ? table_get(&cx->runtime->peers, table_key(handle)) : NULL;
    if (peer) {
        copy->peer = *peer;
        copy->peer.address = copy->text.address;
        snprintf(copy->text.address, sizeof copy->text.address, "%s", peer->address);
    }
    tai_runtime_lock(cx, false);
    return peer ? &copy->peer : &gone;
}

static int tie(ta_ctx *cx, ta_handle handle, ta_handle actor)
{
    const struct caller *caller = slots_find(&cx->callers, handle);
    int status = caller ? caller->ops->tie(caller->owner, actor)
                        : loop_fail(cx, TA_ECANCELED, "the caller has gone");
    if (status != TA_OK)
        tai_send_stop(cx, actor);
    return status;
}

/* Its table is the future that waits here for the call, if one did. */
static void on_tie(ta_ctx *cx, const struct parcel *parcel)
{
    struct future *call = future_pending(cx, (uintptr_t)parcel->table);
    if (parcel->table && !call)
        tai_send_stop(cx, parcel->number);
    else if (tie(cx, parcel->target, parcel->number) != TA_OK && call)
        tai_future_abort(cx, call, &cx->error.view);
}

int ta_raw_tie(ta_ctx *cx, ta_handle actor)
{
    ta_handle caller = tai_turn_caller(cx);
    if (!actor ||
        (loop_owns(cx, actor) && !handle_is_name(actor, NAME_GROUP) && !actor_find(cx, actor)) ||
        handle_is_counted(actor))
        return loop_fail(cx, TA_EINVAL, "ta_tie needs a live actor of this runtime");
    if (!caller || loop_owns(cx, caller))
        return caller ? tie(cx, caller, actor) : TA_OK;
    const struct promise *call = slots_find(&cx->promises, cx->turn.call);
    ta_handle future =
        call && handle_loop(call->origin.token) == handle_loop(caller) ? call->origin.token : 0;
    if (tai_bridge_errand(
            cx, (struct parcel){
                    .open = on_tie, .target = caller, .table = table_key(future), .number = actor}))
        return TA_OK;
    tai_send_stop(cx, actor);
    return tai_error_no_memory(&cx->error);
}
