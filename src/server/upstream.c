#include "server/upstream.h"

#include "client/client.h"
#include "client/connect_spec.h"
#include "server/admission.h"

/*
 * A gateway's plain caller holds reference numbers of one upstream endpoint, so the caller's
 * connection must end with that endpoint. An upstream endpoint that drains is replaced without a
 * TA_EVENT_DISCONNECTED, so a second TA_EVENT_CONNECTED counts too.
 */
static void on_later_event(void *user, ta_ctx *cx, const ta_event *event)
{
    (void)cx;
    if (event->kind == TA_EVENT_DISCONNECTED || event->kind == TA_EVENT_CONNECTED)
        endpoint_drain(user);
}

static void on_first_event(void *user, ta_ctx *cx, const ta_event *event)
{
    const struct endpoint *caller = user;
    struct proxy *proxy = proxy_find(cx, caller->published.handle);
    if (proxy && event->kind == TA_EVENT_CONNECTED)
        container_of(proxy, struct client, remote.proxy)->options.on_event = on_later_event;
}

static ta_handle connect_for(const struct listener *listener, struct endpoint *caller)
{
    ta_connect_options options = listener->upstream->options;
    options.on_event = listener->owner.is_gateway ? on_first_event : NULL;
    options.user = caller;
    options.session = NULL;
    ta_type reference = *ta_typeof(ta_ref(void));
    reference.interface = listener->interface;
    return ta_raw_connect(caller->cx, &reference, listener->upstream->text, &options);
}

static void notice(struct endpoint_owner *owner, struct endpoint *endpoint, ta_event_kind kind,
                   const ta_error *error)
{
    struct listener *listener = container_of(owner, struct listener, owner);
    struct export *published = &endpoint->published;
    if (kind == TA_EVENT_CONNECTED && !(published->handle = connect_for(listener, endpoint)))
        tai_endpoint_fail(endpoint, &tai_out_of_memory);
    if (kind == TA_EVENT_DISCONNECTED && endpoint->was_announced &&
        proxy_find(endpoint->cx, published->handle))
        ta_raw_disconnect(endpoint->cx, published->handle);
    tai_admission_notice(owner, endpoint, kind, error);
}

int tai_upstream_open(struct listener *listener, const struct connect_spec *spec)
{
    ta_ctx *cx = listener->cx;
    bool is_stdio = tai_span_begins(span_of(spec->text), "stdio:");
    if (is_stdio || tai_span_begins(span_of(spec->text), "fd:"))
        return loop_fail(cx, TA_EINVAL,
                         "each caller of a relay needs a connection of its own, and %s has only "
                         "one; publish an actor that makes the calls",
                         is_stdio ? "stdio:" : "fd:");
    listener->upstream = tai_connect_spec_copy(spec->text, &spec->options);
    listener->owner.notice = notice;
    listener->owner.is_relay = true;
    return listener->upstream ? TA_OK : tai_error_no_memory(&cx->error);
}
