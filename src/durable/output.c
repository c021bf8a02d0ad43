#include "durable/output.h"

#include "actor/future/promise.h"
#include "actor/login.h"
#include "actor/readiness.h"
#include "actor/relay.h"
#include "actor/undelivered.h"

#include <tellask/declare.h>

/* Returns the promise that the output ends, if it is on this loop, and lets it be ended. */
static struct promise *reopen(ta_ctx *cx, const struct held *held)
{
    struct promise *promise = promise_find_again(cx, held->to);
    if (promise)
        promise->flags &= ~(unsigned)PROMISE_HELD;
    return promise;
}

static void drop_call(ta_ctx *cx, const struct held *held, const ta_error *why)
{
    struct promise *promise = promise_find(cx, held->message.promise);
    if (promise) {
        promise->flags |= PROMISE_RELAYS;
        tai_promise_fail(cx, promise, why);
    }
    tai_promise_drop_fields(cx, held->type, held + 1, why);
}

static bool send_call(ta_ctx *cx, const struct held *held, struct task *task)
{
    const struct message *message = &held->message;
    int status = handle_is_keyed(held->to)
                     ? keyed_hooks(cx)->readiness(
                           cx, held->to, call_class_of(message->promise, message->context), task)
                     : tai_readiness(cx, held->to, task);
    if (status == TA_OK)
        tai_relay(cx, held->to, message, held + 1);
    else if (status != TA_LATER)
        drop_call(cx, held, &cx->error.view);
    if (status < 0 && !message->promise)
        tai_undelivered_count(cx, message->method->name, &cx->error.view);
    return status != TA_LATER;
}

static bool send_item(ta_ctx *cx, const struct held *held, struct task *task)
{
    if (ta_raw_push(cx, held->to, held->type, held + 1) != TA_EFULL)
        return true;
    if (task && tai_readiness(cx, held->to, task) != TA_LATER)
        wait_in(&cx->tasks, task);
    return false;
}

static void send_end(ta_ctx *cx, const struct held *held)
{
    struct promise *promise = reopen(cx, held);
    if (held->type)
        ta_raw_reject(cx, held->to, (const ta_error *)(held + 1));
    else if (promise && !(promise->flags & PROMISE_SINK))
        tai_promise_answer(cx, promise, NULL);
    else
        ta_raw_end(cx, held->to);
}

/* The handler can no longer be told of a failure, so its caller is. */
static void hand_over(ta_ctx *cx, const struct held *held)
{
    if (held->kind == OUTPUT_FORWARD)
        reopen(cx, held);
    int status = held->kind == OUTPUT_FORWARD ? ta_raw_forward(cx, held->to, held->from)
                                              : ta_raw_subscribe(cx, held->from, held->to);
    if (status < 0)
        tai_promise_fail_anywhere(cx, held->to, &cx->error.view);
}

bool tai_held_send(ta_ctx *cx, const struct held *held, struct task *task)
{
    switch ((enum output_kind)held->kind) {
    case OUTPUT_REPLY:
        reopen(cx, held);
        ta_raw_reply(cx, held->to, held->type ? held->type : ta_typeof(void),
                     held->type ? held + 1 : NULL);
        break;
    case OUTPUT_END:
        send_end(cx, held);
        break;
    case OUTPUT_PUSH:
        return send_item(cx, held, task);
    case OUTPUT_SUBSCRIBE:
    case OUTPUT_FORWARD:
        hand_over(cx, held);
        break;
    case OUTPUT_CALL:
        return send_call(cx, held, task);
    case OUTPUT_STORED:
        if (future_pending(cx, held->to))
            tai_future_resolve(cx, future_pending(cx, held->to), ta_typeof(void), NULL);
        break;
    case OUTPUT_LOGIN:
        if (tai_login_release(cx, held->from) != TA_OK && reopen(cx, held))
            tai_promise_fail_anywhere(cx, held->to, &cx->error.view);
        break;
    case OUTPUT_RECEIPT:
        break;
    }
    return true;
}

/* A topic's subscribers learn of the drop when their topic ends with its actor. */
void tai_held_drop(ta_ctx *cx, const struct held *held, const ta_error *why)
{
    ta_error interrupted =
        code_means_not_run(why->code) ? error_of(TA_ENOACTOR, why->message) : *why;
    if (held->kind == OUTPUT_LOGIN)
        tai_login_drop(cx, held->from);
    if (held->kind == OUTPUT_CALL) {
        drop_call(cx, held, &interrupted);
    } else if (held->kind == OUTPUT_RECEIPT) {
        tai_undelivered_report(cx, held->message.context, held->message.method->name, why);
    } else if (held->kind == OUTPUT_STORED) {
        tai_future_fail_handle(cx, held->to, &interrupted);
    } else if (held->kind != OUTPUT_LOGIN || held->to) {
        struct promise *promise = reopen(cx, held);
        if (promise)
            promise->flags |= PROMISE_RELAYS;
        tai_promise_fail_anywhere(cx, held->to, held->is_whole_run ? why : &interrupted);
        if (held->kind == OUTPUT_FORWARD)
            ta_raw_cancel(cx, held->from);
    }
}
