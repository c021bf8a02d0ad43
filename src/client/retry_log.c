#include "client/retry_log.h"

#include "client/saved_calls.h"
#include "rpc/asks.h"

#define LEAST_COMPACTED_BYTES (256 * KIB)

/* A stream may have delivered items already, and a reference means nothing to another instance. */
static bool may_repeat(const ta_method *method, const struct future *future)
{
    return future && method && (method->flags & TA_FLAG_IDEMPOTENT) &&
           method->kind == TA_METHOD_ASK &&
           !(method->arguments->flags & (TA_FLAG_HANDLES | TA_FLAG_STREAMS)) &&
           (future->proxy_bits & PROXY_RETRIES) != PROXY_RETRIES;
}

/* Removes the first call of `from`. If its ask is still in flight, appends it to `to`. */
static void move_first(ta_ctx *cx, struct record_queue *from, struct record_queue *to)
{
    struct outgoing_call outgoing = tai_saved_calls_begin_sending(cx, records_first(from));
    if (outgoing.future)
        tai_saved_calls_put(cx, to, &outgoing);
    turn_end_sending(cx, TA_OK);
    tai_saved_calls_remove(cx, from, NULL);
}

/* Drops all answered asks. Otherwise one slow ask at the front would retain those behind it. */
static NOINLINE void compact(ta_ctx *cx, struct retry_log *log)
{
    struct record_queue all = log->calls;
    log->calls = (struct record_queue){0};
    while (all.first)
        move_first(cx, &all, &log->calls);
    log->compact_at = 2 * log->calls.bytes + LEAST_COMPACTED_BYTES;
}

void tai_retry_log_add(ta_ctx *cx, struct retry_log *log, const struct outgoing_call *outgoing)
{
    if (!may_repeat(outgoing->method, outgoing->future) || log->is_disabled ||
        log->last == outgoing->future->slot.handle)
        return;
    log->last = outgoing->future->slot.handle;
    for (const struct saved_call *call;
         (call = records_first(&log->calls)) && !future_pending(cx, call->future);)
        tai_saved_calls_remove(cx, &log->calls, NULL);
    if (log->calls.bytes < cx->options.limits.channel_credit_bytes)
        tai_saved_calls_put(cx, &log->calls, outgoing);
    else
        log->compact_at -= size_min(log->compact_at, KIB);
    if (unlikely(log->calls.bytes > size_max(log->compact_at, LEAST_COMPACTED_BYTES)))
        compact(cx, log);
}

struct record_queue tai_retry_log_take(ta_ctx *cx, struct retry_log *log, struct asks *asks)
{
    struct record_queue all = log->calls;
    struct record_queue taken = {0};
    log->calls = (struct record_queue){0};
    log->last = 0;
    for (const struct saved_call *call; (call = records_first(&all));) {
        struct future *future = future_pending(cx, call->future);
        struct ask *ask = future ? asks_find(asks, future->callee.ask_id) : NULL;
        bool is_retried = ask && ask->future == call->future && may_repeat(call->method, future);
        size_t before = taken.bytes;
        move_first(cx, &all, is_retried ? &taken : &log->calls);
        if (is_retried && taken.bytes > before) {
            future->proxy_bits++;
            asks_remove(asks, ask);
        }
    }
    return taken;
}

void tai_retry_log_clear(ta_ctx *cx, struct retry_log *log)
{
    while (log->calls.first)
        tai_saved_calls_remove(cx, &log->calls, NULL);
}
