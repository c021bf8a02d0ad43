#include "rpc/owner.h"

#include "actor/core/turn.h"

void tai_owner_announce(ta_ctx *cx, ta_event_fn *on_event, void *user, ta_event event)
{
    if (!on_event)
        return;
    turn_begin(cx, NULL, TURN_OTHER, "", "on_event");
    on_event(user, cx, &event);
    turn_end(cx);
}
