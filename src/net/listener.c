#include "net/listener.h"

#include "actor/core/proxy.h"
#include "loop/bridge.h"
#include "loop/options.h"
#include "net/carrier.h"
#include "net/inproc.h"
#include "net/net.h"
#include "net/upstream.h"
#include "net/visitor.h"

#include <tellask/heap.h>

/* The last use ends under the lock, since a gate may be giving out another. */
void tai_listener_release(ta_ctx *cx, struct listener *listener)
{
    for (size_t users = listener->users; users > 1;)
        if (atomic_compare_exchange_weak(&listener->users, &users, users - 1))
            return;
    tai_runtime_lock(cx, true);
    bool is_last = --listener->users == 0;
    if (is_last)
        list_remove(&listener->in_gate);
    tai_runtime_lock(cx, false);
    if (!is_last)
        return;
    if (listener->gate)
        tai_gate_release(listener->gate);
    tai_url_free(&listener->url);
    tai_filter_close(&listener->filter);
    tai_buffer_free(&listener->proxies);
    ta_free(listener->shown);
    ta_free(listener->upstream);
    ta_free(listener);
}

static void drain_channels(ta_ctx *cx, const struct loop_message *message)
{
    struct listener *listener = (struct listener *)message->pointer;
    list_each (node, &hub_of(cx)->channels) {
        struct channel *channel = container_of(node, struct channel, in_hub);
        if (channel->owner == &listener->owner)
            tai_channel_drain(channel, false);
    }
    if (listener->gate && listener->gate->has_closed)
        tai_visitor_dismiss_all(cx, listener->gate);
    tai_listener_release(cx, listener);
}

/* The message counts among its users. */
static bool send_to_loop(struct listener *listener, unsigned loop, struct loop_message message)
{
    message.target = loop_as_target(loop);
    message.pointer = listener;
    listener->users++;
    bool is_sent = tai_bridge_send(listener->cx, message);
    listener->users -= !is_sent;
    return is_sent;
}

void tai_listener_drain(struct listener *listener)
{
    ta_ctx *cx = listener->cx;
    for (unsigned i = 0; runtime_loop(cx->runtime, i); i++)
        if (i != cx->number)
            send_to_loop(listener, i, (struct loop_message){.handle = drain_channels});
    drain_channels(cx, &(struct loop_message){.pointer = listener});
}

void tai_listener_take_leave(struct listener *listener)
{
    list_each (node, &hub_of(listener->cx)->channels) {
        struct channel *channel = container_of(node, struct channel, in_hub);
        if (channel->owner == &listener->owner)
            tai_native_take_leave(channel);
    }
}

void tai_listener_set_reachable(struct listener *listener, bool is_reachable)
{
    bool was_unreachable = listener->is_unreachable;
    listener->is_unreachable = !is_reachable && !listener->has_stopped;
    net_runtime(listener->cx)->unreachable +=
        (unsigned)(listener->is_unreachable - was_unreachable);
}

static void stop(struct listener *listener)
{
    ta_ctx *cx = listener->cx;
    if (!list_is_linked(&listener->in_net))
        return;
    listener->has_stopped = true;
    tai_listener_set_reachable(listener, true);
    list_remove(&listener->in_net);
    list_remove(&listener->start.link);
    tai_runtime_lock(cx, true);
    list_remove(&listener->in_runtime);
    tai_runtime_lock(cx, false);
    if (listener->gate)
        tai_gate_stop(listener->gate);
    if (listener->stdio)
        listener->stdio->ops->close(listener->stdio);
    cx->sources -= listener->url.scheme != SCHEME_INPROC;
    if (listener->owner.passes_all_on && proxy_find(cx, listener->actor))
        ta_raw_disconnect(cx, listener->actor);
    if (listener->instance)
        net_of(cx)->carrier->unlisten(listener);
    else
        tai_listener_drain(listener);
}

void tai_listener_fail(struct listener *listener, const ta_error *why)
{
    ta_ctx *cx = listener->cx;
    ta_log(cx, "cannot listen on %s: %s", listener->shown, why->message);
    net_of(cx)->listen_failed = true;
    stop(listener);
    if (cx->polling.is_running && list_is_empty(&net_of(cx)->listeners) &&
        !atomic_load(&cx->runtime->shutdown.is_quitting))
        ta_quit(cx, 1);
}

/* A server on standard input alone is its parent's helper, and ends when the parent is done. */
void tai_listener_end_stdio(struct listener *listener, const ta_error *error)
{
    ta_ctx *cx = listener->cx;
    if (error && error->code == TA_ESYSTEM)
        ta_log(cx, "stdio: %s", error->message);
    stop(listener);
    if (list_is_empty(&net_of(cx)->listeners) && !atomic_load(&cx->runtime->shutdown.is_quitting))
        ta_quit(cx, error && error->code != TA_ELOST);
}

static bool admit_near(ta_ctx *cx, struct listener *listener, struct pipe *pipe)
{
    struct admission admission = {0};
    pipe->ops->peer(pipe, &admission.peer);
    return tai_listener_admit(cx, listener, pipe, &admission);
}

static void start(ta_ctx *cx, struct task *task)
{
    struct listener *listener = container_of(task, struct listener, start);
    listener->users++;
    tai_listener_announce(cx, listener, TA_EVENT_LISTENING, NULL, NULL);
    if (list_is_linked(&listener->in_net)) {
        struct pipe *stdio = listener->stdio;
        listener->stdio = NULL;
        if (listener->gate)
            tai_gate_start(listener->gate);
        if (stdio && !admit_near(cx, listener, stdio))
            tai_listener_end_stdio(listener, &tai_out_of_memory);
    }
    tai_listener_release(cx, listener);
}

/* The runtime is locked. */
static struct listener *find_inproc(ta_ctx *cx, const char *name)
{
    list_each (node, &net_runtime(cx)->inprocs) {
        struct listener *listener = container_of(node, struct listener, in_runtime);
        if (strcmp(listener->url.place, name) == 0)
            return listener;
    }
    return NULL;
}

static int listen_inproc(struct listener *listener)
{
    ta_ctx *cx = listener->cx;
    tai_runtime_lock(cx, true);
    bool is_free = !find_inproc(cx, listener->url.place);
    if (is_free)
        list_append(&net_runtime(cx)->inprocs, &listener->in_runtime);
    tai_runtime_lock(cx, false);
    return is_free ? TA_OK : loop_fail(cx, TA_EINVAL, "that name is already in use");
}

/* Both of its channels are on the dialer's loop. */
int tai_listener_dial(ta_ctx *cx, const char *name, struct pipe **pipe, struct error *error)
{
    tai_runtime_lock(cx, true);
    struct listener *listener = find_inproc(cx, name);
    if (listener)
        listener->users++;
    tai_runtime_lock(cx, false);
    if (!listener)
        return tai_error_set(error, TA_ENOTSENT, "nothing in this runtime listens there");
    struct pipe *theirs;
    bool is_paired = tai_inproc_pair(cx, pipe, &theirs);
    if (is_paired)
        admit_near(cx, listener, theirs);
    tai_listener_release(cx, listener);
    return is_paired ? TA_OK : tai_error_no_memory(error);
}

static int open_transport(struct listener *listener)
{
    ta_ctx *cx = listener->cx;
    enum scheme scheme = listener->url.scheme;
    int status = scheme == SCHEME_STDIO ? tai_net_stdio(cx, &listener->stdio, &cx->error)
                 : scheme == SCHEME_INPROC || scheme == SCHEME_NATS ? TA_OK
                                                                    : tai_gate_open(listener);
    if (status != TA_OK)
        return status;
    listener->shown = tai_url_show(&listener->url, listener->gate ? listener->gate->port : 0);
    if (!listener->shown)
        return tai_error_no_memory(&cx->error);
    if (scheme != SCHEME_NATS)
        return scheme == SCHEME_INPROC ? listen_inproc(listener) : TA_OK;
    const struct carrier *carrier = tai_carrier(&cx->error);
    return carrier ? carrier->listen(listener) : TA_EINVAL;
}

/* What peers may call. */
static int learn_methods(struct listener *listener)
{
    ta_ctx *cx = listener->cx;
    ta_handle handle = listener->actor;
    const struct reference *reference = reference_find(cx, handle);
    const struct proxy *proxy =
        reference && !handle_is_counted(handle) ? reference_proxy(reference) : NULL;
    listener->interface = proxy ? proxy->interface : NULL;
    listener->behavior = tai_actor_behavior(cx, handle);
    const ta_interface *first =
        listener->behavior ? listener->behavior->interface : listener->interface;
    listener->is_route =
        listener->url.scheme == SCHEME_HTTP && first && strcmp(first->name, "ta_http") == 0;
    if (!proxy && !listener->behavior)
        return loop_fail(
            cx, TA_EINVAL,
            "ta_listen needs a live actor of this loop, or one that was spawned onto another");
    if (tai_options_choose_loop(cx, &listener->options.loop) != TA_OK)
        return TA_EINVAL;
    if (proxy && proxy->reach && tai_upstream_open(listener, proxy->reach) != TA_OK)
        return cx->error.view.code;
    return tai_filter_open_for(
        &listener->filter, &listener->options.filter,
        proxy ? &(ta_behavior){.interface = proxy->interface} : listener->behavior, &cx->error);
}

static int listen(ta_ctx *cx, const char *text, ta_handle actor, const ta_listen_options *options)
{
    struct url url;
    int status = tai_url_parse(&url, span_of(text), URL_TO_LISTEN, &cx->error);
    if (status != TA_OK)
        return status;
    struct listener *listener = ta_alloc(sizeof *listener);
    if (!listener) {
        tai_url_free(&url);
        return tai_error_no_memory(&cx->error);
    }
    *listener = (struct listener){.owner = {.notice = tai_listener_notice,
                                            .pass_on = tai_listener_pass_on,
                                            .intercept = options->intercept,
                                            .user = options->user,
                                            .hides_interface = options->hide_interface,
                                            .passes_metadata = options->pass_metadata},
                                  .path = url.path,
                                  .cx = cx,
                                  .url = url,
                                  .actor = actor,
                                  .options = *options,
                                  .users = 1,
                                  .start.run = start};
    list_append(&net_of(cx)->listeners, &listener->in_net);
    cx->sources += url.scheme != SCHEME_INPROC;

    if (url.path.size > 0 && span_text(url.path)[url.path.size - 1] == '/')
        listener->path.size--;
    status = learn_methods(listener);
    if (status == TA_OK)
        status = tai_listener_read_terms(listener);
    if (status == TA_OK)
        status = open_transport(listener);
    if (status == TA_OK) {
        if (!listener->instance)
            task_queue(&cx->tasks, &listener->start);
        return TA_OK;
    }
    tai_error_prefix(&cx->error, "cannot listen on %.*s", url_size_to_report(&url), url.text);
    stop(listener);
    return status;
}

int ta_raw_listen(ta_ctx *cx, const char *url, ta_handle actor, const ta_listen_options *given)
{
    cx = loop_of(cx);
    ta_listen_options options = given ? *given : (ta_listen_options){0};
    int status = listen(cx, url ? url : "", actor, &options);
    if (status != TA_OK) {
        net_of(cx)->listen_failed = true;
        ta_log(cx, "%s", cx->error.view.message);
    }
    return status;
}

struct listener *tai_listener_newest(ta_ctx *cx)
{
    return container_of(net_of(cx)->listeners.previous, struct listener, in_net);
}

const char *ta_listener_url(ta_ctx *cx, size_t index)
{
    cx = loop_of(cx);
    list_each (node, &net_of(cx)->listeners)
        if (index-- == 0)
            return container_of(node, struct listener, in_net)->shown;
    return NULL;
}

int ta_unlisten(ta_ctx *cx, const char *url)
{
    cx = loop_of(cx);
    list_each (node, &net_of(cx)->listeners) {
        struct listener *listener = container_of(node, struct listener, in_net);
        if (url && strcmp(listener->shown, url) == 0) {
            stop(listener);
            return TA_OK;
        }
    }
    return loop_fail(cx, TA_EINVAL, "nothing listens on %.200s; see ta_listener_url",
                     url ? url : "");
}

void tai_listener_stop_all(ta_ctx *cx, bool inproc_too)
{
    struct list *listeners = &net_of(cx)->listeners;
    for (struct list *node = listeners->next; node != listeners;) {
        struct listener *listener = container_of(node, struct listener, in_net);
        node = node->next;
        if (inproc_too || listener->url.scheme != SCHEME_INPROC)
            stop(listener);
    }
}
