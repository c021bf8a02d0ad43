/*
 * Listeners: a published actor, the sockets that lead to it, and the channels that they accepted.
 *
 * - A listener belongs to the loop that made it, but its channels may be on any. Those only read
 * it.
 * - One that has stopped stays in memory until its last channel has closed.
 */
#include "actor/bridge.h"
#include "net/inproc.h"
#include "net/net.h"
#include "net/pipe_link.h"

#include <stdio.h>
#include <tellask/heap.h>

enum {
    ACCEPTS_A_PASS = 64,
    PAUSE_MS = 100,    /* after accepting failed, as it does when descriptors run out */
    PORT_ATTEMPTS = 8, /* a port that is free on one address may be taken on the next */
};

struct listener {
    struct channel_owner owner;
    ta_ctx *cx;
    struct list in_net; /* while it listens */
    struct url url;
    char *shown;            /* the URL with its port resolved */
    struct list in_runtime; /* for inproc, under its lock */
    ta_handle actor;
    const ta_interface *interface; /* as in an export */
    const ta_behavior *behavior;
    ta_listen_options options;
    struct filter filter;

    struct acceptor *acceptors[count_of(((struct addresses *)NULL)->items)];
    size_t acceptor_count;
    uint16_t port;
    struct pipe *stdio;  /* until it is served */
    atomic_size_t users; /* its channels, errands about it, and itself while it listens */
    atomic_bool has_stopped;
    atomic_uint admitted;
    unsigned next_loop;
    struct task start;
    struct timer pause;
};

static void release(struct listener *listener)
{
    if (--listener->users > 0)
        return;
    tai_url_free(&listener->url);
    tai_filter_close(&listener->filter);
    ta_free(listener->shown);
    ta_free(listener);
}

static void close_acceptors(struct listener *listener)
{
    for (; listener->acceptor_count > 0; listener->acceptor_count--) {
        struct acceptor *acceptor = listener->acceptors[listener->acceptor_count - 1];
        acceptor->ops->close(acceptor);
    }
}

static void drain_channels(ta_ctx *cx, const struct parcel *parcel)
{
    struct listener *listener = (struct listener *)parcel->table;
    list_each (node, &cx->hub->channels) {
        struct channel *channel = container_of(node, struct channel, in_hub);
        if (channel->owner == &listener->owner)
            tai_channel_drain(channel, false);
    }
    release(listener);
}

/* The errand counts among its users. */
static bool send_errand(struct listener *listener, unsigned loop, struct parcel errand)
{
    errand.target = loop_as_target(loop);
    errand.table = listener;
    listener->users++;
    bool is_sent = tai_bridge_errand(listener->cx, errand);
    listener->users -= !is_sent;
    return is_sent;
}

static void stop(struct listener *listener)
{
    ta_ctx *cx = listener->cx;
    if (!list_is_linked(&listener->in_net))
        return;
    listener->has_stopped = true;
    list_remove(&listener->in_net);
    list_remove(&listener->start.link);
    tai_runtime_lock(cx, true);
    list_remove(&listener->in_runtime);
    tai_runtime_lock(cx, false);
    close_acceptors(listener);
    if (listener->stdio)
        listener->stdio->ops->close(listener->stdio);
    tai_timers_clear(&cx->timers, &listener->pause);
    tai_timers_unreserve(&cx->timers);
    cx->sources -= listener->url.scheme != SCHEME_INPROC;

    for (unsigned i = 0; runtime_loop(cx->runtime, i); i++)
        if (i != cx->number)
            send_errand(listener, i, (struct parcel){.open = drain_channels});
    drain_channels(cx, &(struct parcel){.table = listener});
}

static void announce(ta_ctx *cx, struct listener *listener, ta_event_kind kind, const ta_peer *peer,
                     const ta_error *error)
{
    tai_net_announce(cx, listener->options.on_event, listener->options.user,
                     (ta_event){kind, listener->shown, peer, error});
}

/* A server on standard input alone is its parent's helper, and ends when the parent is done. */
static void end_stdio(struct listener *listener, const ta_error *error)
{
    ta_ctx *cx = listener->cx;
    if (error && error->code == TA_ESYSTEM)
        ta_log(cx, "stdio: %s", error->message);
    stop(listener);
    if (list_is_empty(&cx->net->listeners) && !atomic_load(&cx->runtime->quitting))
        ta_quit(cx, error && error->code != TA_ELOST);
}

static void closed(struct channel_owner *owner, struct channel *channel, const ta_error *error)
{
    struct listener *listener = container_of(owner, struct listener, owner);
    channel->cx->net->guests -= listener->url.scheme != SCHEME_INPROC;
    announce(channel->cx, listener, TA_EVENT_DISCONNECTED, &channel->peer, error);
    if (listener->url.scheme == SCHEME_STDIO)
        end_stdio(listener, error);
    release(listener);
}

/* Of a group, the next live member on this loop; or else the next of all. */
static ta_handle actor_for(ta_ctx *cx, struct listener *listener)
{
    if (!handle_is_name(listener->actor, NAME_GROUP))
        return listener->actor;
    unsigned count = tai_group_count(listener->actor);
    unsigned turn = listener->admitted++ % count;
    for (unsigned i = 0; i < count; i++) {
        ta_handle member = tai_group_member(cx, listener->actor, (turn + i) % count);
        if (actor_find(cx, member))
            return member;
    }
    return tai_group_member(cx, listener->actor, turn);
}

/* The callback may stop the listener, so the caller must count among its users. */
static bool admit(ta_ctx *cx, struct listener *listener, struct pipe *pipe)
{
    const struct url *url = &listener->url;
    struct channel_options options = {.hides_interface = listener->options.hide_interface,
                                      .takes_either_encoding = !url->has_format,
                                      .dialect = url->dialect,
                                      .coding = {url->format, url->expands, &listener->filter},
                                      .intercept = listener->options.intercept,
                                      .user = listener->options.user,
                                      .interface = listener->interface,
                                      .behavior = listener->behavior,
                                      .published = actor_for(cx, listener)};
    struct channel *channel = tai_pipe_link_open(cx, pipe, &listener->owner, options);
    if (!channel) {
        ta_log(cx, "%s: a peer was turned away: out of memory", listener->shown);
        return false;
    }
    listener->users++;
    cx->net->guests += url->scheme != SCHEME_INPROC;
    announce(cx, listener, TA_EVENT_CONNECTED, &channel->peer, NULL);
    if (listener->has_stopped)
        tai_channel_drain(channel, false);
    return true;
}

static void on_handed_over(ta_ctx *cx, const struct parcel *parcel)
{
    struct listener *listener = (struct listener *)parcel->table;
    struct pipe *pipe = load_pointer(&parcel->number);
    pipe->ops->move(pipe, cx->host);
    if (cx->stopping_all)
        pipe->ops->close(pipe);
    else
        admit(cx, listener, pipe);
    release(listener);
}

static void spread(struct listener *listener, struct pipe *pipe)
{
    ta_ctx *cx = listener->cx;
    unsigned loop = listener->options.loop ? listener->options.loop - 1
                                           : listener->next_loop++ % cx->options.threads;
    if (loop == cx->number ||
        !send_errand(listener, loop,
                     (struct parcel){.open = on_handed_over, .number = (uintptr_t)pipe}))
        admit(cx, listener, pipe);
}

static void pause_accepting(struct listener *listener, const struct error *error);

static void set_accepting(struct listener *listener, bool wanted)
{
    struct error error;
    for (size_t i = 0; i < listener->acceptor_count; i++) {
        struct acceptor *acceptor = listener->acceptors[i];
        if (acceptor->ops->want(acceptor, wanted, &error) != TA_OK && wanted)
            pause_accepting(listener, &error);
    }
}

static void on_pause_over(ta_ctx *cx, struct timer *timer)
{
    (void)cx;
    set_accepting(container_of(timer, struct listener, pause), true);
}

static void pause_accepting(struct listener *listener, const struct error *error)
{
    ta_ctx *cx = listener->cx;
    ta_log(cx, "%s: cannot accept: %s", listener->shown, error->view.message);
    set_accepting(listener, false);
    tai_timers_set(&cx->timers, &listener->pause, tai_loop_later(cx, PAUSE_MS), on_pause_over);
}

static void accept_peers(void *owner)
{
    struct listener *listener = owner;
    listener->users++;
    for (size_t i = 0, count = 0; i < listener->acceptor_count && count < ACCEPTS_A_PASS; count++) {
        struct acceptor *acceptor = listener->acceptors[i];
        struct error error;
        struct pipe *pipe;
        if (acceptor->ops->accept(acceptor, &pipe, &error) != TA_OK) {
            pause_accepting(listener, &error);
            break;
        }
        if (pipe)
            spread(listener, pipe);
        else
            i++;
    }
    release(listener);
}

static void start(ta_ctx *cx, struct task *task)
{
    struct listener *listener = container_of(task, struct listener, start);
    listener->users++;
    announce(cx, listener, TA_EVENT_LISTENING, NULL, NULL);
    if (list_is_linked(&listener->in_net)) {
        struct pipe *stdio = listener->stdio;
        listener->stdio = NULL;
        set_accepting(listener, true);
        if (stdio && !admit(cx, listener, stdio))
            end_stdio(listener, &tai_out_of_memory);
    }
    release(listener);
}

/* The runtime is locked. */
static struct listener *find_inproc(ta_ctx *cx, const char *name)
{
    list_each (node, &cx->runtime->inprocs) {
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
        list_append(&cx->runtime->inprocs, &listener->in_runtime);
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
        admit(cx, listener, theirs);
    release(listener);
    return is_paired ? TA_OK : tai_error_no_memory(error);
}

static int listen_at(struct listener *listener, const struct address *address)
{
    ta_ctx *cx = listener->cx;
    struct acceptor **acceptor = &listener->acceptors[listener->acceptor_count];
    int status = cx->host->listen(cx->host, address, acceptor, &cx->error);
    if (status != TA_OK)
        return status;
    (*acceptor)->ready = accept_peers;
    (*acceptor)->owner = listener;
    listener->port = (*acceptor)->port;
    listener->acceptor_count++;
    return TA_OK;
}

/* On one port at each of the addresses that this machine has. */
static int listen_at_all(struct listener *listener, struct addresses *addresses)
{
    for (size_t i = 0; i < addresses->count; i++) {
        struct address *address = &addresses->items[i];
        address->port = listener->acceptor_count > 0 ? listener->port : listener->url.port;
        int status = listen_at(listener, address);
        if (status != TA_OK && status != TA_EINVAL) {
            close_acceptors(listener);
            return status;
        }
    }
    return listener->acceptor_count > 0 ? TA_OK : TA_EINVAL;
}

static int listen_on_tcp(struct listener *listener)
{
    ta_ctx *cx = listener->cx;
    struct addresses addresses;
    int status = cx->host->resolve(listener->url.place, cx->turn.kind == TURN_OUTSIDE, &addresses,
                                   &cx->error);
    if (status == TA_LATER)
        return loop_fail(cx, TA_EDEADLOCK, "looking up the name would block this turn");
    if (status != TA_OK)
        return status;
    int attempts = listener->url.port == 0 ? PORT_ATTEMPTS : 1;
    do
        status = listen_at_all(listener, &addresses);
    while (status == TA_ESYSTEM && --attempts > 0);
    return status;
}

static int open_transport(struct listener *listener)
{
    ta_ctx *cx = listener->cx;
    const struct url *url = &listener->url;
    switch (url->scheme) {
    case SCHEME_TCP:
        return listen_on_tcp(listener);
    case SCHEME_UNIX:
        return listen_at(
            listener,
            &(struct address){.family = ADDRESS_UNIX, .path = url->place, .mode = url->mode});
    case SCHEME_STDIO:
        return tai_net_stdio(cx, &listener->stdio, &cx->error);
    default:
        return TA_OK;
    }
}

static int resolve_shown_url(struct listener *listener)
{
    const struct url *url = &listener->url;
    size_t size = strlen(url->text) + sizeof "127.0.0.1:65535";
    listener->shown = ta_alloc(size);
    if (!listener->shown)
        return tai_error_no_memory(&listener->cx->error);
    if (url->scheme != SCHEME_TCP) {
        snprintf(listener->shown, size, "%s", url->text);
        return TA_OK;
    }
    const char *port = url->text + url->port_at;
    snprintf(listener->shown, size, "%.*s%s:%u%s", (int)url->port_at - 1, url->text,
             *url->place ? "" : "127.0.0.1", listener->port, port + strspn(port, "0123456789"));
    return TA_OK;
}

/* What peers may call. */
static int learn_methods(struct listener *listener)
{
    ta_ctx *cx = listener->cx;
    ta_handle handle = listener->actor;
    const struct reference *reference = reference_find(cx, handle);
    const struct proxy *proxy =
        reference && !handle_is_counted(handle) ? reference_proxy(reference) : NULL;
    const struct actor *actor = actor_find(cx, handle);
    listener->interface = proxy ? proxy->interface : NULL;
    listener->behavior = actor ? actor->behavior
                               : tai_names_behavior(cx, handle_is_name(handle, NAME_GROUP)
                                                            ? tai_group_member(cx, handle, 0)
                                                            : handle);
    if (!proxy && !listener->behavior)
        return loop_fail(
            cx, TA_EINVAL,
            "ta_listen needs a live actor of this loop, or one that was spawned onto another");
    if (listener->options.loop > cx->options.threads &&
        listener->options.loop != TA_LOOP(cx->number))
        return loop_fail(cx, TA_EINVAL, "there is no loop %u (option threads)",
                         listener->options.loop - 1);
    return tai_filter_open_for(
        &listener->filter, &listener->options.filter,
        proxy ? &(ta_behavior){.interface = proxy->interface} : listener->behavior, &cx->error);
}

static int listen(ta_ctx *cx, const char *text, ta_handle actor, const ta_listen_options *options)
{
    struct url url;
    int status = tai_url_parse(&url, text, strlen(text), &cx->error);
    if (status != TA_OK)
        return status;
    struct listener *listener = ta_alloc(sizeof *listener);
    if (!listener || !tai_timers_reserve(&cx->timers)) {
        ta_free(listener);
        tai_url_free(&url);
        return tai_error_no_memory(&cx->error);
    }
    *listener = (struct listener){.owner.closed = closed,
                                  .cx = cx,
                                  .url = url,
                                  .actor = actor,
                                  .options = *options,
                                  .users = 1,
                                  .start.run = start};
    list_append(&cx->net->listeners, &listener->in_net);
    cx->sources += url.scheme != SCHEME_INPROC;

    status = learn_methods(listener);
    if (status == TA_OK)
        status = open_transport(listener);
    if (status == TA_OK)
        status = resolve_shown_url(listener);
    if (status == TA_OK && url.scheme == SCHEME_INPROC)
        status = listen_inproc(listener);
    if (status == TA_OK) {
        task_queue(&cx->tasks, &listener->start);
        return TA_OK;
    }
    stop(listener);
    return tai_error_prefix(&cx->error, "cannot listen on %s", text);
}

int ta_raw_listen(ta_ctx *cx, const char *url, ta_handle actor, const ta_listen_options *given,
                  size_t options_size)
{
    ta_listen_options options;
    options_copy(&options, sizeof options, given, options_size);
    int status = listen(cx, url ? url : "", actor, &options);
    if (status != TA_OK) {
        cx->net->listen_failed = true;
        ta_log(cx, "%s", cx->error.view.message);
    }
    return status;
}

const char *ta_listener_url(ta_ctx *cx, size_t index)
{
    list_each (node, &cx->net->listeners)
        if (index-- == 0)
            return container_of(node, struct listener, in_net)->shown;
    return NULL;
}

int ta_unlisten(ta_ctx *cx, const char *url)
{
    list_each (node, &cx->net->listeners) {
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
    struct list *listeners = &cx->net->listeners;
    for (struct list *node = listeners->next; node != listeners;) {
        struct listener *listener = container_of(node, struct listener, in_net);
        node = node->next;
        if (inproc_too || listener->url.scheme != SCHEME_INPROC)
            stop(listener);
    }
}
