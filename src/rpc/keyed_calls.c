#include "rpc/keyed_calls.h"

#include "actor/core/keyed.h"
#include "actor/deliver.h"
#include "actor/relay.h"
#include "actor/undelivered.h"
#include "rpc/exports.h"
#include "rpc/parked_call.h"
#include "rpc/replies.h"

#include <tellask/heap.h>

enum { FIRST_CHECK_MS = 10, LAST_CHECK_MS = 1000 };

/* A tell over POST has a token, but its sender would never learn of a refusal. */
static bool is_ask(const ta_method *method, uint64_t token)
{
    return token && method->kind != TA_METHOD_TELL;
}

static void resume_lane(ta_ctx *cx, struct parked_call *parked)
{
    struct export *lane = parked->lane;
    struct endpoint *endpoint = lane->endpoint;

    /* The report of a lost tell must be written before the goodbye that this call has delayed. */
    if (endpoint->state >= ENDPOINT_DRAINING)
        tai_undelivered_flush(cx);
    tai_parked_call_free(cx, parked);
    tai_export_collect(endpoint, lane);
    endpoint_review(endpoint);
}

static void try_again(ta_ctx *cx, struct task *task)
{
    struct parked_call *parked = container_of(task, struct parked_call, task);
    const struct message *message = records_first(&parked->call);
    enum call_class call_class =
        call_class_of(is_ask(message->method, message->promise), message->context);
    int status = keyed_hooks(cx)->readiness(cx, parked->target, call_class, task);
    if (status == TA_LATER)
        return;
    records_lend_first(&parked->call, &cx->arena);
    if (status == TA_OK)
        tai_relay(cx, parked->target, message, message + 1);
    else
        tai_message_drop(cx, message, &cx->error.view);
    resume_lane(cx, parked);
}

/* A promise tells nobody that it is canceled until its call has begun, so this polls. */
static void check_caller(ta_ctx *cx, struct timer *timer)
{
    struct parked_call *parked = container_of(timer, struct parked_call, check);
    const struct message *message = records_first(&parked->call);
    const struct promise *promise = promise_find(cx, message->promise);
    const ta_error ended = error_of(TA_ECANCELED, "the call was canceled");
    const ta_error *why = promise ? tai_promise_given_up(cx, promise) : &ended;
    if (!why) {
        parked->check_ms = (uint32_t)size_min(2 * (size_t)parked->check_ms, LAST_CHECK_MS);
        tai_timers_set(&cx->timers, timer, tai_loop_later(cx, parked->check_ms), check_caller);
        return;
    }
    tai_message_drop(cx, message, why);
    resume_lane(cx, parked);
}

static void park(struct export *lane, ta_handle target, const struct incoming_call *call)
{
    struct endpoint *endpoint = lane->endpoint;
    ta_ctx *cx = endpoint->cx;
    struct parked_call *parked = tai_alloc_zeroed(sizeof *parked);
    if (!parked || !tai_timers_reserve(&cx->timers, 1)) {
        tai_mailbox_refuse(cx, call, &tai_out_of_memory);
        ta_free(parked);
        return;
    }
    tai_deliver_to_queue(cx, NULL, &parked->call, call);
    if (!parked->call.first) {
        tai_timers_unreserve(&cx->timers, 1);
        ta_free(parked);
        return;
    }
    parked->check_ms = FIRST_CHECK_MS;
    parked->check.is_weak = true;
    if (call->origin.token && call->origin.token != SILENT_TOKEN)
        tai_timers_set(&cx->timers, &parked->check, tai_loop_later(cx, FIRST_CHECK_MS),
                       check_caller);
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

/* Refuses the call with the loop's last error. A tell is logged and counted, as in dispatch. */
static COLD void refuse(const struct endpoint *endpoint, const struct incoming_call *call)
{
    ta_ctx *cx = endpoint->cx;
    struct error why;
    tai_error_set(&why, cx->error.view.code, "%s", cx->error.view.message);
    tai_counters_add_incident(cx, INCIDENT_REFUSED);
    if (call->origin.token == SILENT_TOKEN)
        tai_undelivered_count(cx, call->method->name, &why.view);
    if (!call->origin.token)
        ta_log(cx, "%s: a tell was refused: %s", endpoint->peer.address, why.view.message);
    tai_mailbox_refuse(cx, call, &why.view);
}

void tai_keyed_calls_deliver(struct endpoint *endpoint, struct export *lane, ta_handle to,
                             const struct incoming_call *call)
{
    ta_ctx *cx = endpoint->cx;
    const struct keyed_hooks *keyed = keyed_hooks_for(cx, to);
    if (!keyed || !method_is_users(call->method)) {
        tai_deliver_by_relay(cx, to, *call);
        return;
    }
    struct key key;
    int status = keyed->locate(cx, to, call->method, call->arguments, &key);
    enum call_class call_class =
        call_class_of(is_ask(call->method, call->origin.token), call->context);
    if (status == TA_OK)
        status = keyed->readiness(cx, key.target, call_class, NULL);
    if (likely(status == TA_OK)) {
        keyed->deliver(cx, &key, call);
        return;
    }
    if (status == TA_LATER)
        park(lane, key.target, call);
    else
        refuse(endpoint, call);
    arena_sweep(&cx->arena);
}
