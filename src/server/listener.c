#include "server/listener.h"

#include "base/features.h"
#include "server/http_server.h"
#include "server/state.h"
#include "transport/plugin.h"
#include "transport/state.h"

#include <tellask/heap.h>

/* The last reference is dropped under the lock, since a listening socket may be handing out one. */
void tai_listener_release(ta_ctx *cx, struct listener *listener)
{
    for (size_t reference_count = listener->reference_count; reference_count > 1;)
        if (atomic_compare_exchange_weak(&listener->reference_count, &reference_count,
                                         reference_count - 1))
            return;
    tai_runtime_lock(cx, true);
    bool is_last = --listener->reference_count == 0;
    if (is_last) {
        list_remove(&listener->in_socket);
        list_remove(&listener->scope.link);
    }
    tai_runtime_lock(cx, false);
    if (!is_last)
        return;
    if (listener->socket)
        tai_listening_socket_release(listener->socket);
    tai_url_free(&listener->url);
    tai_filter_close(&listener->filter);
    tai_buffer_free(&listener->proxies);
    ta_free(listener->public_url);
    ta_free(listener->upstream);
    ta_free(listener);
}

void tai_listener_announce(ta_ctx *cx, struct listener *listener, ta_event_kind kind,
                           const ta_peer *peer, const ta_error *error)
{
    tai_owner_announce(cx, listener->options.on_event, listener->options.user,
                       (ta_event){kind, listener->public_url, peer, error, NULL});
}

static void drain_endpoints(ta_ctx *cx, const struct loop_message *message)
{
    struct listener *listener = (struct listener *)message->pointer;
    list_each (node, &rpc_loop(cx)->endpoints) {
        struct endpoint *endpoint = container_of(node, struct endpoint, in_loop);
        if (endpoint->owner == &listener->owner)
            endpoint_drain(endpoint);
    }
    if (HAS_HTTP && listener->socket && listener->socket->has_closed)
        server_loop(cx)->http_server->close_idle(cx, listener->socket);
    tai_listener_release(cx, listener);
}

/* The message holds a reference to the listener. */
static bool send_to_loop(struct listener *listener, unsigned loop, struct loop_message message)
{
    message.target = loop_as_target(loop);
    message.pointer = listener;
    listener->reference_count++;
    bool is_sent = tai_bridge_send(listener->cx, message);
    listener->reference_count -= !is_sent;
    return is_sent;
}

void tai_listener_drain(struct listener *listener)
{
    ta_ctx *cx = listener->cx;
    for (unsigned i = 0; runtime_loop(cx->runtime, i); i++)
        if (i != cx->number)
            send_to_loop(listener, i, (struct loop_message){.handle = drain_endpoints});
    drain_endpoints(cx, &(struct loop_message){.pointer = listener});
}

void tai_listener_announce_leaving(struct listener *listener)
{
    list_each (node, &rpc_loop(listener->cx)->endpoints) {
        struct endpoint *endpoint = container_of(node, struct endpoint, in_loop);
        if (endpoint->owner == &listener->owner && endpoint->dialect->announce_leaving)
            endpoint->dialect->announce_leaving(endpoint);
    }
}

void tai_listener_set_reachable(struct listener *listener, bool is_reachable)
{
    bool was_unreachable = listener->is_unreachable;
    listener->is_unreachable = !is_reachable && !listener->has_stopped;
    server_runtime(listener->cx)->unreachable +=
        (unsigned)(listener->is_unreachable - was_unreachable);
}

void tai_listener_stop(struct listener *listener)
{
    ta_ctx *cx = listener->cx;
    if (!list_is_linked(&listener->in_loop))
        return;
    listener->has_stopped = true;
    tai_listener_set_reachable(listener, true);
    list_remove(&listener->in_loop);
    list_remove(&listener->start.link);
    tai_runtime_lock(cx, true);
    list_remove(&listener->in_runtime);
    tai_runtime_lock(cx, false);
    if (listener->socket)
        tai_listening_socket_stop(listener->socket);
    if (listener->stdio)
        listener->stdio->ops->close(listener->stdio);
    cx->sources -= listener->url.scheme != SCHEME_INPROC;
    if (listener->owner.is_gateway && proxy_find(cx, listener->actor))
        ta_raw_disconnect(cx, listener->actor);
    if (listener->plugin_state)
        transport_loop(cx)->plugin->unlisten(listener);
    else
        tai_listener_drain(listener);
}

void tai_listener_fail(struct listener *listener, const ta_error *why)
{
    ta_ctx *cx = listener->cx;
    ta_log(cx, "cannot listen on %s: %s", listener->public_url, why->message);
    server_loop(cx)->listen_failed = true;
    tai_listener_stop(listener);
    if (cx->polling.is_running && list_is_empty(&server_loop(cx)->listeners) &&
        !atomic_load(&cx->runtime->shutdown.is_quitting))
        ta_quit(cx, 1);
}

/* A process that serves only stdio is a child process, and ends when its parent is done. */
void tai_listener_end_stdio(struct listener *listener, const ta_error *error)
{
    ta_ctx *cx = listener->cx;
    if (error && error->code == TA_ESYSTEM)
        ta_log(cx, "stdio: %s", error->message);
    tai_listener_stop(listener);
    if (list_is_empty(&server_loop(cx)->listeners) &&
        !atomic_load(&cx->runtime->shutdown.is_quitting))
        ta_quit(cx, error && error->code != TA_ELOST);
}

/* A process that was started for one connection, as by inetd, ends with it. */
void tai_listener_end_single(struct listening_socket *socket)
{
    ta_ctx *cx = socket->cx;
    struct list *listeners = &server_loop(cx)->listeners;
    for (struct list *node = listeners->next; node != listeners;) {
        struct listener *listener = container_of(node, struct listener, in_loop);
        node = node->next;
        if (listener->socket == socket)
            tai_listener_stop(listener);
    }
    if (socket->ends_run && cx->polling.is_running && list_is_empty(listeners) &&
        !atomic_load(&cx->runtime->shutdown.is_quitting))
        ta_quit(cx, 0);
}

struct listener *tai_listener_newest(ta_ctx *cx)
{
    return container_of(server_loop(cx)->listeners.previous, struct listener, in_loop);
}

const char *ta_listener_url(ta_ctx *cx, size_t index)
{
    cx = loop_of(cx);
    list_each (node, &server_loop(cx)->listeners)
        if (index-- == 0)
            return container_of(node, struct listener, in_loop)->public_url;
    return NULL;
}

int ta_unlisten(ta_ctx *cx, const char *url)
{
    cx = loop_of(cx);
    list_each (node, &server_loop(cx)->listeners) {
        struct listener *listener = container_of(node, struct listener, in_loop);
        if (url && strcmp(listener->public_url, url) == 0) {
            tai_listener_stop(listener);
            return TA_OK;
        }
    }
    return loop_fail(cx, TA_EINVAL, "nothing listens on %.200s; see ta_listener_url",
                     url ? url : "");
}

void tai_listener_stop_all(ta_ctx *cx, bool inproc_too)
{
    struct list *listeners = &server_loop(cx)->listeners;
    for (struct list *node = listeners->next; node != listeners;) {
        struct listener *listener = container_of(node, struct listener, in_loop);
        node = node->next;
        if (inproc_too || listener->url.scheme != SCHEME_INPROC)
            tai_listener_stop(listener);
    }
}
