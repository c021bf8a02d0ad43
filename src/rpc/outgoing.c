#include "rpc/outgoing.h"

static const char *what_is_full(const struct channel *channel)
{
    bool is_native = channel_is_native(channel);
    size_t max_asks = is_native ? channel->native.max_asks : channel->cx->options.limits.max_asks;
    if (channel->asks.count >= max_asks)
        return "too many asks are in flight (limit max_asks); wait for ta_ready";
    if (is_native && channel->native.target_credit > 0)
        return "the peer is behind (its limit channel_credit_bytes); wait for ta_ready";
    return "the actor is behind (limit target_credit_bytes); wait for ta_ready";
}

int tai_outgoing_refuse(struct channel *channel)
{
    channel->out.blocked = true;
    channel->cx->error.view = (ta_error){TA_EFULL, ta_error_name(TA_EFULL), what_is_full(channel)};
    return TA_EFULL;
}

int tai_outgoing_failed(ta_ctx *cx, const struct request *request)
{
    if (request->method)
        return tai_error_prefix(&cx->error, "%s.%s", request->method->interface->name,
                                request->method->name);
    return tai_error_prefix(&cx->error, "%s", tai_quote(request->name, request->name_size).text);
}
