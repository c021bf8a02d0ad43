#include "rpc/owner.h"

#include "actor/core/turn.h"
#include "loop/guard.h"

void tai_owner_call(ta_ctx *cx, ta_event_fn *on_event, void *user, const ta_event *event)
{
    ta_thrown_ thrown;
    if (!guards())
        on_event(user, cx, event);
    else if (!guards()->event(&thrown, on_event, user, cx, event))
        ta_log(cx, "on_event threw an exception: %s", thrown.what);
}

void tai_owner_announce(ta_ctx *cx, ta_event_fn *on_event, void *user, ta_event event)
{
    if (!on_event)
        return;
    turn_begin(cx, NULL, TURN_OTHER, "", "on_event");
    tai_owner_call(cx, on_event, user, &event);
    turn_end(cx);
}
