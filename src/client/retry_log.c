#include "client/retry_log.h"

#include "actor/core/metadata.h"
#include "client/saved_calls.h"
#include "rpc/outgoing.h"
#include "rpc/retries.h"

#define LEAST_COMPACTED_BYTES (256 * KIB)

/* Which asks are retried. */

static const char *metadata_of(const struct outgoing_call *outgoing, const char *key)
{
    struct span metadata = context_metadata_to_send(outgoing->context);
    return metadata.size > 0 ? tai_metadata_find(metadata, span_of(key)) : NULL;
}

static bool is_sent_as_it_is(const struct retry_log *log, const struct outgoing_call *outgoing)
{
    return (outgoing->future->proxy_bits & PROXY_IS_TAGGED) ||
           (log->is_for_service && (outgoing->method->flags & TA_FLAG_IDEMPOTENT));
}

/*
 * A stream may have delivered items already, and a reference means nothing on another connection.
 * A call that has a key or a tag of its own is its caller's to retry.
 */
static bool may_repeat(const struct retry_log *log, const struct endpoint *endpoint,
                       const struct outgoing_call *outgoing)
{
    const ta_method *method = outgoing->method;
    if (!outgoing->future || !method || method->kind != TA_METHOD_ASK || !method_is_users(method) ||
        (method->arguments->flags & (TA_FLAG_HANDLES | TA_FLAG_STREAMS)) ||
        (outgoing->future->proxy_bits & PROXY_RETRIES) == PROXY_RETRIES)
        return false;
    return is_sent_as_it_is(log, outgoing) ||
           (*endpoint->retries.client_id && !metadata_of(outgoing, IDEMPOTENCY_KEY) &&
            !metadata_of(outgoing, RETRY_TAG_KEY));
}

int tai_retry_log_check(const struct endpoint *endpoint, const struct outgoing_call *outgoing)
{
    ta_ctx *cx = endpoint->cx;
    if (likely(!outgoing->future || !(outgoing->future->proxy_bits & PROXY_IS_TAGGED)))
        return TA_OK;
    struct retry_tag tag;
    const char *text = metadata_of(outgoing, RETRY_TAG_KEY);
    if (!text || !tai_retry_tag_read(text, &tag) ||
        strncmp(tag.client, endpoint->retries.client_id, STORE_ID_DIGITS) != 0)
        return loop_fail(cx, TA_ENOTSENT, "%s does not have the store of the first attempt",
                         endpoint->peer.address);
    if (cx->host->date(cx->host) - tag.sent_ms > RETRIED_MS)
        return loop_fail(cx, TA_ENOTSENT, "the first attempt was over %d minutes ago",
                         RETRIED_MS / 60000);
    return TA_OK;
}

/* Logging. */

/* Removes the first call of `from`. If its ask is still in flight, appends it to `to`. */
static void move_first(ta_ctx *cx, struct record_queue *from, struct record_queue *to)
{
    const struct saved_call *call = records_first(from);
    struct outgoing_call outgoing = tai_saved_calls_begin_sending(cx, call);
    struct saved_call *copy = outgoing.future ? tai_saved_calls_put(cx, to, &outgoing) : NULL;
    if (copy)
        copy->sent = call->sent;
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

/* Returns the first ask that is in flight, or NULL. */
static const struct saved_call *drop_answered(ta_ctx *cx, struct retry_log *log)
{
    const struct saved_call *call;
    while ((call = records_first(&log->calls)) && !future_pending(cx, call->future))
        tai_saved_calls_remove(cx, &log->calls, NULL);
    return call;
}

void tai_retry_log_add(struct retry_log *log, struct endpoint *endpoint,
                       const struct outgoing_call *outgoing)
{
    ta_ctx *cx = endpoint->cx;
    endpoint->retries.last_logged = endpoint->retries.last_sequence;
    if (!may_repeat(log, endpoint, outgoing) || log->is_disabled ||
        log->last == outgoing->future->slot.handle)
        return;
    log->last = outgoing->future->slot.handle;
    drop_answered(cx, log);
    struct saved_call *call = NULL;
    if (log->calls.bytes < cx->options.limits.channel_credit_bytes)
        call = tai_saved_calls_put(cx, &log->calls, outgoing);
    else
        log->compact_at -= size_min(log->compact_at, KIB);
    if (call)
        call->sent = (struct sending){endpoint->caller, endpoint->retries.last_sequence,
                                      *endpoint->retries.client_id ? cx->host->date(cx->host) : 0};
    if (unlikely(log->calls.bytes > size_max(log->compact_at, LEAST_COMPACTED_BYTES)))
        compact(cx, log);
}

/* The first ask may be on a connection that is draining, and then this one's are not known. */
int64_t tai_retry_log_settled(struct retry_log *log, const struct endpoint *endpoint)
{
    const struct saved_call *first = drop_answered(endpoint->cx, log);
    if (!first)
        return endpoint->retries.last_logged + 1;
    return first->sent.endpoint == endpoint->caller ? first->sent.sequence : 0;
}

/* Retrying. */

/* Returns a retained context with the call's own metadata and its tag; or NULL. */
static struct context *tagged_context(const struct endpoint *endpoint,
                                      const struct saved_call *call)
{
    struct retry_tag tag = {.sequence = call->sent.sequence, .sent_ms = call->sent.date_ms};
    memcpy(tag.client, endpoint->retries.client_id, sizeof tag.client);
    struct retry_tag_text text = tai_retry_tag_write(&tag);
    struct span own = context_metadata_to_send(call->context);
    struct context *base = call->context.serial ? call->context.shared : NULL;
    struct buffer metadata = {0};
    struct context *context = NULL;
    if ((own.size == 0 || tai_buffer_append(&metadata, own.bytes, own.size)) &&
        tai_metadata_set(&metadata, span_of(RETRY_TAG_KEY), span_of(text.text)))
        context = tai_context_for_metadata(metadata_in(&metadata), metadata.size,
                                           base && base->is_relayed, base,
                                           &core_loop(endpoint->cx)->recent_contexts.sent);
    tai_buffer_free(&metadata);
    return context;
}

/* Returns false if the ask is not to be retried from this endpoint. */
static bool take_ask(const struct retry_log *log, struct endpoint *endpoint,
                     const struct saved_call *call, struct record_queue *taken)
{
    ta_ctx *cx = endpoint->cx;
    struct outgoing_call outgoing = tai_saved_calls_begin_sending(cx, call);
    struct future *future = outgoing.future;
    struct ask *ask = future ? asks_find(&endpoint->asks, future->callee.ask_id) : NULL;
    bool is_taken = ask && ask->future == call->future && may_repeat(log, endpoint, &outgoing);
    struct context *tagged = NULL;
    if (is_taken && !is_sent_as_it_is(log, &outgoing)) {
        is_taken = (tagged = tagged_context(endpoint, call)) != NULL;
        outgoing.context = (struct call_context){tagged, u64_max(call->context.serial, 1)};
    }
    is_taken = is_taken && tai_saved_calls_put(cx, taken, &outgoing);
    context_release(tagged);
    turn_end_sending(cx, TA_OK);
    if (!is_taken)
        return false;
    future->proxy_bits++;
    future->proxy_bits |= tagged ? PROXY_IS_TAGGED : 0;
    if ((future->proxy_bits & PROXY_IS_TAGGED) && outgoing_may_have_arrived(endpoint, ask))
        future->proxy_bits |= PROXY_MAY_HAVE_RUN;
    asks_remove(&endpoint->asks, ask);
    return true;
}

/* The server must keep the completions of what is taken, so the endpoint settles nothing more. */
struct record_queue tai_retry_log_take(struct retry_log *log, struct endpoint *endpoint)
{
    struct record_queue all = log->calls;
    struct record_queue taken = {0};
    log->calls = (struct record_queue){0};
    log->last = 0;
    for (const struct saved_call *call; (call = records_first(&all));) {
        if (take_ask(log, endpoint, call, &taken))
            tai_saved_calls_remove(endpoint->cx, &all, NULL);
        else
            move_first(endpoint->cx, &all, &log->calls);
    }
    *endpoint->retries.client_id = '\0';
    return taken;
}

void tai_retry_log_clear(ta_ctx *cx, struct retry_log *log)
{
    while (log->calls.first)
        tai_saved_calls_remove(cx, &log->calls, NULL);
}
