#include "rpc/parked_call.h"

#include "actor/mailbox.h"

#include <tellask/heap.h>

void tai_parked_call_free(ta_ctx *cx, struct parked_call *parked)
{
    struct export *lane = parked->lane;
    messages_remove_first(cx, &parked->call);
    tai_loop_wake_all(cx, &parked->waiting);
    list_remove(&parked->task.link);
    tai_timers_clear(&cx->timers, &parked->check);
    tai_timers_unreserve(&cx->timers, 1);
    account_refund(&lane->endpoint->account, parked->charge);
    lane->endpoint->references.stalled--;
    lane->pins--;
    lane->parked = NULL;
    ta_free(parked);
}

void tai_parked_call_drop(struct export *lane)
{
    if (!lane->parked)
        return;
    ta_ctx *cx = lane->endpoint->cx;
    ta_error lost = error_of(TA_ELOST, "its connection ended while the call waited for room");
    tai_message_drop(cx, records_first(&lane->parked->call), &lost);
    tai_parked_call_free(cx, lane->parked);
}
