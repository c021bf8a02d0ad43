#include "rpc/native/backlog.h"

#include "rpc/backlog.h"
#include "rpc/replies.h"

void tai_native_add_to_backlog(struct endpoint *endpoint, struct export *lane,
                               const struct call *call)
{
    if (!tai_replies_begin_waiting(endpoint, call->token) || !tai_backlog_add(&lane->backlog, call))
        tai_endpoint_fail(endpoint, &tai_out_of_memory);
}

static bool dispatch_or_refuse(struct endpoint *endpoint, struct export *lane, struct call *call)
{
    if (!endpoint_takes_calls(endpoint))
        return tai_dispatch_stall(endpoint, lane);
    bool is_canceled = tai_replies_end_waiting(endpoint, call->token);
    bool is_late = call->deadline && call->token && loop_now(endpoint->cx) >= call->deadline;
    bool is_revoked = call->token && call->context.serial <= endpoint->references.renamed_at;
    if (!is_canceled && !is_late && !is_revoked) {
        bool has_run = tai_dispatch_call(endpoint, lane, call);
        if (!has_run && !tai_replies_begin_waiting(endpoint, call->token))
            tai_endpoint_fail(endpoint, &tai_out_of_memory);
        return has_run;
    }
    ta_error canceled = error_of(TA_ECANCELED, "the call was canceled");
    ta_error revoked = error_of(TA_ENOTSENT, "the caller has logged in as another user since");
    const ta_error *why = is_late ? &tai_call_waited_too_long : is_canceled ? &canceled : &revoked;
    tai_replies_send_error(endpoint, call->token, why, true);
    return true;
}

void tai_native_run_backlog(struct endpoint *endpoint, struct export *lane)
{
    while (queue_size(&lane->backlog) > 0 && !endpoint_has_failed(endpoint)) {
        struct call call;
        size_t size = tai_backlog_peek(&lane->backlog, &call);
        if (!dispatch_or_refuse(endpoint, lane, &call))
            return;
        tai_handles_unpin(endpoint, call.handles);
        native_consume_credit(endpoint, call.target == NO_TARGET ? NULL : lane, call.cost);
        tai_backlog_remove(&lane->backlog, &call, size);
    }
}
