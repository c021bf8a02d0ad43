#include "net/upstream.h"

#include "actor/core/proxy.h"
#include "net/client.h"
#include "net/reach.h"

/*
 * A gateway's plain caller has references that are numbers of its instance's channel, so its link
 * ends with that. One that drains is replaced without a TA_EVENT_DISCONNECTED.
 */
static void on_later_event(void *user, ta_ctx *cx, const ta_event *event)
{
    (void)cx;
    if (event->kind == TA_EVENT_DISCONNECTED || event->kind == TA_EVENT_CONNECTED)
        tai_channel_drain(user, false);
}

static void on_first_event(void *user, ta_ctx *cx, const ta_event *event)
{
    const struct channel *caller = user;
    struct proxy *proxy = proxy_find(cx, caller->export.handle);
    if (proxy && event->kind == TA_EVENT_CONNECTED)
        container_of(proxy, struct client, remote.proxy)->options.on_event = on_later_event;
}

static ta_handle connect_for(const struct listener *listener, struct channel *caller)
{
    ta_connect_options options = listener->upstream->options;
    options.on_event = listener->owner.passes_all_on ? on_first_event : NULL;
    options.user = caller;
    options.session = NULL;
    ta_type reference = *ta_typeof(ta_ref(void));
    reference.interface = listener->interface;
    return ta_raw_connect(caller->cx, &reference, listener->upstream->text, &options);
}

static void notice(struct channel_owner *owner, struct channel *channel, ta_event_kind kind,
                   const ta_error *error)
{
    struct listener *listener = container_of(owner, struct listener, owner);
    struct export *published = &channel->export;
    if (kind == TA_EVENT_CONNECTED && !(published->handle = connect_for(listener, channel)))
        tai_channel_doom(channel, &tai_out_of_memory);
    if (kind == TA_EVENT_DISCONNECTED && channel->was_announced &&
        proxy_find(channel->cx, published->handle))
        ta_raw_disconnect(channel->cx, published->handle);
    tai_listener_notice(owner, channel, kind, error);
}

int tai_upstream_open(struct listener *listener, const struct reach *reach)
{
    ta_ctx *cx = listener->cx;
    if (strncmp(reach->text, "stdio:", strlen("stdio:")) == 0)
        return loop_fail(
            cx, TA_EINVAL,
            "each caller of a relay needs a connection of its own, and stdio: has only "
            "one; publish an actor that makes the calls");
    listener->upstream = tai_reach_keep(reach->text, &reach->options);
    listener->owner.notice = notice;
    listener->owner.gives_upstreams = true;
    return listener->upstream ? TA_OK : tai_error_no_memory(&cx->error);
}
