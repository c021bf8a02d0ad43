#include "client/saved_calls.h"

#include "actor/future/promise.h"
#include "actor/undelivered.h"
#include "rpc/loss.h"
#include "rpc/retries.h"

struct saved_call *tai_saved_calls_put(ta_ctx *cx, struct record_queue *calls,
                                       const struct outgoing_call *outgoing)
{
    struct named_call room;
    const void *arguments;
    const ta_method *method = tai_send_method_of(outgoing, &room, &arguments);
    struct saved_call *call =
        tai_records_put(cx, calls, RECORDS_BACK, sizeof *call, method->arguments, arguments);
    if (!call)
        return NULL;
    *call = (struct saved_call){.record = call->record,
                                .method = method,
                                .future = outgoing->future ? outgoing->future->slot.handle : 0,
                                .context = call_context_retain(outgoing->context),
                                .deadline = outgoing->deadline.due,
                                .expands = cx->copying.expands};
    calls->bytes += context_weight(call->context.shared);
    return call;
}

struct outgoing_call tai_saved_calls_begin_sending(ta_ctx *cx, const struct saved_call *call)
{
    struct outgoing_call outgoing =
        outgoing_call_of(call->method, call + 1, future_pending(cx, call->future));
    outgoing.context = call->context;
    outgoing.deadline.due = call->deadline;
    cx->copying.expands = call->expands;
    return outgoing;
}

void tai_saved_calls_remove(ta_ctx *cx, struct record_queue *calls, const ta_error *why)
{
    const struct saved_call *call = records_first(calls);
    if (why && call->future)
        tai_retries_fail_ask(cx, call->future, why);
    else if (why)
        tai_undelivered_report(cx, call->context,
                               outgoing_call_of(call->method, call + 1, NULL).name, why);
    if (why)
        tai_promise_drop_fields(cx, call->method->arguments, call + 1, why);
    calls->bytes -= context_weight(call->context.shared);
    context_release(call->context.shared);
    records_remove_first(cx, calls);
}

bool tai_saved_calls_skip_ended(ta_ctx *cx, struct record_queue *calls)
{
    size_t before = calls->bytes;
    for (const struct saved_call *call;
         (call = records_first(calls)) && call->future && !future_pending(cx, call->future);)
        tai_saved_calls_remove(cx, calls,
                               &(ta_error){TA_ECANCELED, ta_error_name(TA_ECANCELED), ""});
    return calls->bytes != before;
}

void tai_saved_calls_fail_all(ta_ctx *cx, struct record_queue *calls, const ta_error *why)
{
    size_t tells = 0;
    for (const struct saved_call *call; (call = records_first(calls));) {
        tells += call->future == 0;
        tai_saved_calls_remove(cx, calls, why);
    }
    if (tells > 0)
        tai_loss_report(cx, TA_ENOTSENT, "%zu tell%s not sent: %s", tells,
                        tells == 1 ? " was" : "s were", why->message);
}
