#include "rpc/outgoing.h"

#include "rpc/exports.h"

static const char *what_is_full(const struct endpoint *endpoint, const struct target *target)
{
    if (endpoint->asks.count >= endpoint->out.max_asks)
        return "too many asks are in flight (limit max_asks); wait for ta_ready";
    if (credit_is_available(&target->credit))
        return "the peer is behind (its limit channel_credit_bytes); wait for ta_ready";
    return "the actor is behind (limit target_credit_bytes); wait for ta_ready";
}

int tai_outgoing_refuse(struct endpoint *endpoint, const struct target *target)
{
    endpoint->out.blocked |= target->number == 0;
    return loop_full(endpoint->cx, what_is_full(endpoint, target));
}

void tai_outgoing_signal(struct endpoint *endpoint, const struct future *future, size_t credit)
{
    struct ask *ask = asks_find(&endpoint->asks, future->callee.ask_id);
    if (ask && ask->future == future->slot.handle && endpoint->dialect->signal)
        endpoint->dialect->signal(endpoint, ask->id, credit);
}

/* Cancels and fails the asks whose futures have `flags` under `mask`. */
static void end_asks(struct endpoint *endpoint, unsigned flags, unsigned mask, const char *why)
{
    ta_error lost = error_of(TA_ELOST, why);
    for (size_t i = 0; i < endpoint->asks.capacity; i++) {
        struct future *future = future_pending(endpoint->cx, endpoint->asks.slots[i].future);
        if (!future || (future->flags & mask) != flags)
            continue;
        tai_outgoing_signal(endpoint, future, 0);
        tai_future_fail(endpoint->cx, future, &lost);
    }
}

void tai_outgoing_end_watches(struct endpoint *endpoint)
{
    end_asks(endpoint, FUTURE_CANCELS, FUTURE_CANCELS | FUTURE_STREAM, "the channel is closing");
}

void tai_outgoing_end_streams(struct endpoint *endpoint)
{
    end_asks(endpoint, FUTURE_STREAM, FUTURE_STREAM,
             "the stream did not end in time for closing its channel (option drain_ms)");
}

int tai_outgoing_failed(ta_ctx *cx, const struct outgoing_call *call)
{
    if (call->method)
        return tai_error_prefix(&cx->error, "%s.%s", call->method->interface->name,
                                call->method->name);
    return tai_error_prefix(&cx->error, "%s", tai_quote(call->name, call->name_size).text);
}

int tai_outgoing_check_context(struct endpoint *endpoint, const struct outgoing_call *call)
{
    ta_ctx *cx = endpoint->cx;
    struct span metadata = context_metadata_to_send(call->context);
    size_t limit = endpoint->out.max_metadata_bytes;
    const struct peer_identity *identity = context_first_identity(call->context);
    if (identity && identity->has_own_upstream && endpoint->options.dials)
        endpoint->out.downstream = identity->caller;
    if (metadata.size == 0)
        return TA_OK;

    if (limit > 0 && metadata.size > limit)
        return loop_fail(cx, TA_ELIMIT,
                         "the metadata is over %s (the peer's limit max_metadata_bytes)",
                         tai_size_phrase(limit).text);
    if (limit == 0 && !endpoint->out.has_dropped_metadata) {
        endpoint->out.has_dropped_metadata = true;
        ta_log(cx, "%s takes no metadata, so calls go to it without theirs",
               endpoint->peer.address);
    }
    return TA_OK;
}

bool tai_outgoing_is_flushed(const struct endpoint *endpoint)
{
    return endpoint_unwritten(endpoint) == 0 &&
           endpoint_confirmed(endpoint) >= endpoint->out.last_tell_end &&
           (endpoint->state == ENDPOINT_CLOSING || !tai_exports_have_unsent(endpoint, true));
}
