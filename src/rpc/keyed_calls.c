#include "rpc/keyed_calls.h"

#include "actor/core/keyed.h"
#include "actor/deliver.h"
#include "actor/relay.h"
#include "rpc/exports.h"

#include <tellask/heap.h>

static void unpark(ta_ctx *cx, struct parked_call *parked)
{
    struct export *lane = parked->lane;
    messages_remove_first(cx, &parked->call);
    tai_loop_wake_all(cx, &parked->waiting);
    list_remove(&parked->task.link);
    account_refund(&lane->endpoint->account, parked->charge);
    lane->endpoint->references.stalled--;
    lane->pins--;
    lane->parked = NULL;
    ta_free(parked);
}

static void try_again(ta_ctx *cx, struct task *task)
{
    struct parked_call *parked = container_of(task, struct parked_call, task);
    struct export *lane = parked->lane;
    struct endpoint *endpoint = lane->endpoint;
    const struct message *message = records_first(&parked->call);
    int status = keyed_hooks(cx)->readiness(
        cx, parked->target, call_class_of(message->promise, message->context), task);
    if (status == TA_LATER)
        return;
    records_lend_first(&parked->call, &cx->arena);
    if (status == TA_OK)
        tai_relay(cx, parked->target, message, message + 1);
    else
        tai_message_drop(cx, message, &cx->error.view);
    unpark(cx, parked);
    tai_export_collect(endpoint, lane);
    endpoint_review(endpoint);
}

static void park(struct export *lane, ta_handle target, const struct incoming_call *call)
{
    struct endpoint *endpoint = lane->endpoint;
    ta_ctx *cx = endpoint->cx;
    struct parked_call *parked = tai_alloc_zeroed(sizeof *parked);
    if (parked)
        tai_deliver_to_queue(cx, NULL, &parked->call, call);
    else
        tai_mailbox_refuse(cx, call, &tai_out_of_memory);
    if (!parked || !parked->call.first) {
        ta_free(parked);
        return;
    }
    parked->task.run = try_again;
    parked->lane = lane;
    parked->target = target;
    parked->charge = sizeof *parked + parked->call.bytes;
    list_init(&parked->waiting);
    task_queue(&cx->tasks, &parked->task);
    account_charge(&endpoint->account, parked->charge);
    endpoint->references.stalled++;
    lane->pins++;
    lane->parked = parked;
}

void tai_keyed_calls_deliver(struct endpoint *endpoint, struct export *lane, ta_handle to,
                             struct incoming_call call)
{
    ta_ctx *cx = endpoint->cx;
    const struct keyed_hooks *keyed = keyed_hooks_for(cx, to);
    if (!keyed || !method_is_users(call.method)) {
        tai_deliver_by_relay(cx, to, call);
        return;
    }
    struct key key;
    int status = keyed->locate(cx, to, call.method, call.arguments, &key);
    if (status == TA_OK)
        status =
            keyed->readiness(cx, key.target, call_class_of(call.origin.token, call.context), NULL);
    if (likely(status == TA_OK)) {
        keyed->deliver(cx, &key, &call);
        return;
    }
    if (status == TA_LATER) {
        park(lane, key.target, &call);
    } else {
        tai_counters_add_incident(cx, INCIDENT_REFUSED);
        tai_mailbox_refuse(cx, &call, &cx->error.view);
    }
    arena_sweep(&cx->arena);
}

void tai_keyed_calls_drop(struct export *lane)
{
    if (!lane->parked)
        return;
    ta_ctx *cx = lane->endpoint->cx;
    ta_error lost = error_of(TA_ELOST, "its connection ended while the call waited for room");
    tai_message_drop(cx, records_first(&lane->parked->call), &lost);
    unpark(cx, lane->parked);
}
