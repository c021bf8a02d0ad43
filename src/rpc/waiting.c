#include "rpc/waiting.h"

#include "rpc/hub.h"

bool tai_waiting_put(ta_ctx *cx, struct mailbox *calls, const struct request *request)
{
    struct named_call room;
    const void *arguments;
    const ta_method *method = tai_request_method(request, &room, &arguments);
    struct waiting_call *call =
        tai_mailbox_put(cx, calls, MAILBOX_BACK, sizeof *call, method->arguments, arguments);
    if (!call)
        return false;
    *call = (struct waiting_call){.record = call->record,
                                  .method = method,
                                  .future = request->future ? request->future->slot.handle : 0,
                                  .context = call_context_retain(request->context),
                                  .deadline = request->deadline.due,
                                  .expands = cx->turn.expands};
    calls->bytes += context_weight(call->context.shared);
    return true;
}

struct request tai_waiting_begin_sending(ta_ctx *cx, const struct waiting_call *call)
{
    struct request request = request_of(call->method, call + 1, future_pending(cx, call->future));
    request.context = call->context;
    request.deadline.due = call->deadline;
    cx->turn.expands = call->expands;
    return request;
}

void tai_waiting_remove(ta_ctx *cx, struct mailbox *calls, const ta_error *why)
{
    const struct waiting_call *call = mailbox_first(calls);
    if (why && call->future)
        tai_future_fail_handle(cx, call->future, why);
    else if (why)
        tai_loop_lose_tell(cx, call->context, request_of(call->method, call + 1, NULL).name, why);
    if (why)
        tai_bundle_drop(cx, call->method->arguments, call + 1, why);
    calls->bytes -= context_weight(call->context.shared);
    context_release(call->context.shared);
    mailbox_remove_first(cx, calls);
}

bool tai_waiting_skip_ended(ta_ctx *cx, struct mailbox *calls)
{
    size_t before = calls->bytes;
    for (const struct waiting_call *call;
         (call = mailbox_first(calls)) && call->future && !future_pending(cx, call->future);)
        tai_waiting_remove(cx, calls, &(ta_error){TA_ECANCELED, ta_error_name(TA_ECANCELED), ""});
    return calls->bytes != before;
}

void tai_waiting_fail_all(ta_ctx *cx, struct mailbox *calls, const ta_error *why)
{
    size_t tells = 0;
    for (const struct waiting_call *call; (call = mailbox_first(calls));) {
        tells += call->future == 0;
        tai_waiting_remove(cx, calls, why);
    }
    if (tells > 0)
        tai_hub_report_loss(cx, TA_ENOTSENT, "%zu tell%s not sent: %s", tells,
                            tells == 1 ? " was" : "s were", why->message);
}
