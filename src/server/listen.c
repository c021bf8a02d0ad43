#include "server/listen.h"

#include "actor/core/driver.h"
#include "actor/core/keyed.h"
#include "loop/options.h"
#include "server/accept.h"
#include "server/access.h"
#include "server/admission.h"
#include "server/bind.h"
#include "server/state.h"
#include "server/upstream.h"
#include "transport/inproc.h"
#include "transport/plugin.h"
#include "transport/state.h"

#include <tellask/heap.h>

static bool admit_local(ta_ctx *cx, struct listener *listener, struct pipe *pipe)
{
    struct admission admission = {0};
    pipe->ops->peer(pipe, &admission.peer);
    return tai_listener_admit(cx, listener, pipe, &admission);
}

static void start(ta_ctx *cx, struct task *task)
{
    struct listener *listener = container_of(task, struct listener, start);
    listener->reference_count++;
    tai_listener_announce(cx, listener, TA_EVENT_LISTENING, NULL, NULL);
    if (list_is_linked(&listener->in_loop)) {
        struct pipe *stdio = listener->stdio;
        listener->stdio = NULL;
        if (listener->socket)
            tai_accept_start(listener->socket);
        if (stdio && !admit_local(cx, listener, stdio))
            tai_listener_end_stdio(listener, &tai_out_of_memory);
    }
    tai_listener_release(cx, listener);
}

/* The caller holds the runtime's lock. */
static struct listener *find_inproc(ta_ctx *cx, const char *name)
{
    list_each (node, &server_runtime(cx)->inprocs) {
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
        list_append(&server_runtime(cx)->inprocs, &listener->in_runtime);
    tai_runtime_lock(cx, false);
    return is_free ? TA_OK : loop_fail(cx, TA_EINVAL, "that name is already in use");
}

int tai_listen_dial_inproc(ta_ctx *cx, const char *name, struct pipe **pipe, struct error *error)
{
    tai_runtime_lock(cx, true);
    struct listener *listener = find_inproc(cx, name);
    if (listener)
        listener->reference_count++;
    tai_runtime_lock(cx, false);
    if (!listener)
        return tai_error_set(error, TA_ENOTSENT, "nothing in this runtime listens there");
    struct pipe *server_pipe;
    bool is_paired = tai_inproc_pair(cx, pipe, &server_pipe);
    if (is_paired)
        admit_local(cx, listener, server_pipe);
    tai_listener_release(cx, listener);
    return is_paired ? TA_OK : tai_error_no_memory(error);
}

static int open_transport(struct listener *listener)
{
    ta_ctx *cx = listener->cx;
    enum scheme scheme = listener->url.scheme;
    int status = scheme == SCHEME_STDIO ? tai_transport_stdio(cx, &listener->stdio, &cx->error)
                 : scheme == SCHEME_INPROC || scheme == SCHEME_NATS ? TA_OK
                                                                    : tai_bind_listener(listener);
    if (status != TA_OK)
        return status;
    listener->public_url = tai_bind_public_url(listener);
    if (!listener->public_url)
        return tai_error_no_memory(&cx->error);
    if (scheme != SCHEME_NATS)
        return scheme == SCHEME_INPROC ? listen_inproc(listener) : TA_OK;
    const struct transport_plugin *plugin = tai_plugin_find(&cx->error);
    return plugin ? plugin->listen(listener) : TA_EINVAL;
}

/* Finds the methods that peers may call. */
static int resolve_interface(struct listener *listener)
{
    ta_ctx *cx = listener->cx;
    ta_handle handle = listener->actor;
    if (handle_is_keyed(handle) && handle_is_counted(handle))
        return loop_fail(cx, TA_EINVAL,
                         "a reference from ta_bind_key cannot be published; publish its kind, and "
                         "check the key in an interceptor");
    if (!handle && cx->error.view.code != TA_OK) {
        /* In ta_listen(cx, url, ta_keyed(...)), nothing else would report that error. */
        struct error cause;
        tai_error_set(&cause, TA_EINVAL, "%s", cx->error.view.message);
        return loop_fail(cx, TA_EINVAL, "the reference is empty, and the last error was: %s",
                         cause.view.message);
    }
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
    if (proxy && proxy->connect_spec && tai_upstream_open(listener, proxy->connect_spec) != TA_OK)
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
    *listener = (struct listener){.owner = {.notice = tai_admission_notice,
                                            .pass_on = tai_admission_pass_on,
                                            .intercept = options->intercept,
                                            .user = options->user,
                                            .hides_interface = options->hide_interface,
                                            .passes_metadata = options->pass_metadata},
                                  .path = url.path,
                                  .cx = cx,
                                  .url = url,
                                  .actor = actor,
                                  .options = *options,
                                  .reference_count = 1,
                                  .start.run = start};
    list_append(&server_loop(cx)->listeners, &listener->in_loop);
    cx->sources += url.scheme != SCHEME_INPROC;

    if (url.path.size > 0 && span_text(url.path)[url.path.size - 1] == '/')
        listener->path.size--;
    status = driver_recover(cx, true);
    if (status == TA_OK)
        status = resolve_interface(listener);
    if (status == TA_OK)
        status = tai_listener_read_access(listener);
    if (status == TA_OK)
        status = open_transport(listener);
    if (status == TA_OK) {
        if (!listener->plugin_state)
            task_queue(&cx->tasks, &listener->start);
        return TA_OK;
    }
    tai_error_prefix(&cx->error, "cannot listen on %.*s", url_size_to_report(&url), url.text);
    tai_listener_stop(listener);
    return status;
}

int ta_raw_listen(ta_ctx *cx, const char *url, ta_handle actor, const ta_listen_options *given)
{
    cx = loop_of(cx);
    ta_listen_options options = given ? *given : (ta_listen_options){0};
    int status = listen(cx, url ? url : "", actor, &options);
    if (status != TA_OK) {
        server_loop(cx)->listen_failed = true;
        ta_log(cx, "%s", cx->error.view.message);
    }
    return status;
}
