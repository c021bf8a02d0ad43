#include "plugin/loop.h"

#include "rpc/state.h"
#include "transport/state.h"

struct plugin_loop tai_plugin_loop(const ta_ctx *given)
{
    ta_ctx *cx = loop_of(given);
    return (struct plugin_loop){.cx = cx,
                                .host = cx->host,
                                .tasks = &cx->tasks,
                                .flushes = &cx->flushes,
                                .timers = &cx->timers,
                                .error = &cx->error,
                                .limits = &cx->options.limits,
                                .tick_ns = loop_tick_length(cx),
                                .drain_ns = cx->options.drain_ms * MILLISECOND,
                                .hash_secret = rpc_loop(cx)->secret,
                                .state = transport_loop(cx)->plugin_state};
}

void tai_plugin_attach(ta_ctx *cx, void *state)
{
    transport_loop(cx)->plugin = state ? tai_plugin_find(&cx->error) : NULL;
    transport_loop(cx)->plugin_state = state;
}

bool tai_plugin_was_away(ta_ctx *cx)
{
    return loop_was_away(cx);
}

int tai_plugin_fail(ta_ctx *cx, const ta_error *error)
{
    return tai_loop_adopt_error(cx, error);
}

int tai_plugin_parse_url(ta_ctx *cx, struct url *url, const char *text)
{
    text = text ? text : "";
    if (!url_is_nats(span_of(text)) || text[tai_url_first(text)])
        return loop_fail(cx, TA_EINVAL, "bad URL: only nats:// will do here");
    return tai_url_parse(url, span_of(text), URL_TO_DIAL, &cx->error);
}
