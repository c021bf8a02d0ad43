#include "net/gate.h"

#include "actor/state.h"
#include "base/text.h"
#include "loop/bridge.h"
#include "net/listener.h"
#include "net/net.h"
#include "net/relief.h"
#include "net/visitor.h"
#include "rpc/quota.h"

#include <strings.h>
#include <tellask/heap.h>

enum {
    ACCEPTS_A_PASS = 64,
    PAUSE_MS = 100,    /* after accepting failed, as it does when descriptors run out */
    PORT_ATTEMPTS = 8, /* a port that is free on one address may be taken on the next */
};

void tai_gate_release(struct gate *gate)
{
    if (--gate->users > 0)
        return;
    tai_url_free(&gate->url);
    ta_free(gate);
}

struct listener *tai_gate_choose(ta_ctx *cx, struct gate *gate,
                                 size_t (*score)(const struct listener *listener, const void *what),
                                 const void *what)
{
    struct listener *best = NULL;
    size_t best_score = 0;
    tai_runtime_lock(cx, true);
    list_each (node, &gate->listeners) {
        struct listener *listener = container_of(node, struct listener, in_gate);
        size_t points = score(listener, what);
        best = points > best_score ? listener : best;
        best_score = size_max(points, best_score);
    }
    if (best)
        best->users++;
    tai_runtime_lock(cx, false);
    return best;
}

/* Connections. */

static size_t names_as_proxy(const struct listener *listener, const void *peer)
{
    return tai_listener_trusts(listener, peer);
}

/* A proxy's connections are counted by whom they are for. */
static uint32_t quota_of(ta_ctx *cx, struct gate *gate, const struct pipe_peer *peer)
{
    struct listener *truster =
        peer->is_far ? tai_gate_choose(cx, gate, names_as_proxy, peer) : NULL;
    if (truster)
        tai_listener_release(cx, truster);
    return truster ? 0 : tai_quota_of(cx, peer);
}

static void welcome(ta_ctx *cx, struct gate *gate, struct pipe *pipe)
{
    static const char refusal[] = "HTTP/1.1 429 Too Many Requests\r\nConnection: close\r\n"
                                  "Content-Length: 0\r\n\r\n";
    struct admission admission = {0};
    struct error error;
    pipe->ops->peer(pipe, &admission.peer);
    admission.quota = quota_of(cx, gate, &admission.peer);
    if (tai_quota_enter(cx, admission.quota, &error) != TA_OK) {
        ta_log(cx, "%s was turned away: %s", admission.peer.address, error.view.message);
        if (gate->url.scheme == SCHEME_HTTP && !gate->url.is_secure)
            pipe->ops->write(pipe, &(struct span){refusal, sizeof refusal - 1}, 1, &error);
        pipe->ops->close(pipe);
    } else if (gate->url.scheme == SCHEME_HTTP || gate->url.is_secure) {
        tai_visitor_open(cx, gate, pipe, &admission);
    } else {
        tai_listener_admit_at(cx, gate, pipe, &admission);
    }
}

static void on_handed_over(ta_ctx *cx, const struct loop_message *message)
{
    struct gate *gate = (struct gate *)message->pointer;
    struct pipe *pipe = load_pointer(&message->number);
    if (pipe->ops->move(pipe, cx->host) && !actor_loop(cx)->spawning.is_refused)
        welcome(cx, gate, pipe);
    else
        pipe->ops->close(pipe);
    tai_gate_release(gate);
}

static void spread(struct gate *gate, struct pipe *pipe)
{
    ta_ctx *cx = gate->cx;
    unsigned loop = gate->loop ? gate->loop - 1 : gate->next_loop++ % cx->options.threads;
    if (gate->tls && !(pipe = tai_tls_pipe(cx, pipe, tai_tls_current(gate->tls), NULL)))
        return;
    if (loop == cx->number) {
        welcome(cx, gate, pipe);
        return;
    }
    struct loop_message message = {.handle = on_handed_over,
                                   .target = loop_as_target(loop),
                                   .pointer = gate,
                                   .number = (uintptr_t)pipe};
    gate->users++;
    pipe->ops->move(pipe, NULL);
    if (!tai_bridge_send(cx, message))
        on_handed_over(cx, &message);
}

static void pause_accepting(struct gate *gate, const struct error *error);

static void set_accepting(struct gate *gate, bool wanted)
{
    struct error error;
    for (size_t i = 0; i < gate->acceptor_count; i++) {
        struct acceptor *acceptor = gate->acceptors[i];
        if (acceptor->ops->want(acceptor, wanted, &error) != TA_OK && wanted)
            pause_accepting(gate, &error);
    }
}

static void on_pause_over(ta_ctx *cx, struct timer *timer)
{
    struct gate *gate = container_of(timer, struct gate, pause);
    if (gate->lacks_descriptors)
        tai_relief_free_descriptors(cx);
    set_accepting(gate, true);
}

static void pause_accepting(struct gate *gate, const struct error *error)
{
    ta_ctx *cx = gate->cx;
    ta_log(cx, "port %u: cannot accept: %s", gate->port, error->view.message);
    gate->lacks_descriptors = error->view.code == TA_ELIMIT;
    set_accepting(gate, false);
    tai_timers_set(&cx->timers, &gate->pause, tai_loop_later(cx, PAUSE_MS), on_pause_over);
}

static void accept_peers(void *owner)
{
    struct gate *gate = owner;
    gate->users++;
    for (size_t i = 0, count = 0; i < gate->acceptor_count && count < ACCEPTS_A_PASS; count++) {
        struct acceptor *acceptor = gate->acceptors[i];
        struct error error;
        struct pipe *pipe;
        if (acceptor->ops->accept(acceptor, &pipe, &error) != TA_OK) {
            pause_accepting(gate, &error);
            break;
        }
        if (pipe)
            spread(gate, pipe);
        else
            i++;
    }
    tai_gate_release(gate);
}

void tai_gate_start(struct gate *gate)
{
    set_accepting(gate, true);
}

/* Opening and closing. */

static void close_acceptors(struct gate *gate)
{
    for (; gate->acceptor_count > 0; gate->acceptor_count--) {
        struct acceptor *acceptor = gate->acceptors[gate->acceptor_count - 1];
        acceptor->ops->close(acceptor);
    }
}

static int listen_at(struct gate *gate, const struct address *address)
{
    ta_ctx *cx = gate->cx;
    struct acceptor **acceptor = &gate->acceptors[gate->acceptor_count];
    int status = cx->host->listen(cx->host, address, acceptor, &cx->error);
    if (status != TA_OK)
        return status;
    (*acceptor)->ready = accept_peers;
    (*acceptor)->owner = gate;
    gate->port = (*acceptor)->port;
    gate->acceptor_count++;
    return TA_OK;
}

/* On one port at each of the addresses that this machine has. */
static int listen_at_all(struct gate *gate, struct addresses *addresses)
{
    for (size_t i = 0; i < addresses->count; i++) {
        struct address *address = &addresses->items[i];
        address->port = gate->acceptor_count > 0 ? gate->port : gate->url.port;
        int status = listen_at(gate, address);
        if (status != TA_OK && status != TA_EINVAL) {
            close_acceptors(gate);
            return status;
        }
    }
    return gate->acceptor_count > 0 ? TA_OK : TA_EINVAL;
}

static int listen_on_tcp(struct gate *gate)
{
    ta_ctx *cx = gate->cx;
    struct addresses addresses;
    int status = cx->host->resolve(gate->url.place, turn_of(cx)->kind == TURN_OUTSIDE, &addresses,
                                   &cx->error);
    if (status == TA_LATER)
        return loop_fail(cx, TA_EDEADLOCK, "looking up the name would block this turn");
    if (status != TA_OK)
        return status;
    int attempts = gate->url.port == 0 ? PORT_ATTEMPTS : 1;
    do
        status = listen_at_all(gate, &addresses);
    while (status == TA_ESYSTEM && --attempts > 0);
    return status;
}

void tai_gate_stop(struct gate *gate)
{
    ta_ctx *cx = gate->cx;
    if (--gate->listening > 0)
        return;
    gate->has_closed = true;
    close_acceptors(gate);
    tai_tls_unwatch(gate->tls);
    tai_timers_clear(&cx->timers, &gate->pause);
    tai_timers_unreserve(&cx->timers);
}

/* A listener without a host shows itself as 127.0.0.1. */
static bool is_same_host(const char *known, const char *named)
{
    return strcasecmp(known, named) == 0 || (!*known && strcmp(named, "127.0.0.1") == 0);
}

static struct gate *find_shared(ta_ctx *cx, const struct url *url)
{
    list_each (node, &net_of(cx)->listeners) {
        struct gate *gate = container_of(node, struct listener, in_net)->gate;
        if (gate && gate->url.scheme == SCHEME_HTTP && url->scheme == SCHEME_HTTP &&
            gate->port == url->port && is_same_host(gate->url.place, url->place))
            return gate;
    }
    return NULL;
}

static size_t is_in_the_way(const struct listener *other, const void *what)
{
    const struct listener *listener = what;
    return !other->has_stopped && other->is_route == listener->is_route &&
           bytes_order(other->path.bytes, other->path.size, listener->path.bytes,
                       listener->path.size) == 0;
}

/* An option that the gate would silently go without could leave a path unguarded. */
static int check_sharing(struct gate *gate, const struct listener *listener)
{
    static const char *const options[] = {"cert", "key", "ca", "client_cert"};
    ta_ctx *cx = gate->cx;
    bool differs = gate->url.is_secure != listener->url.is_secure ||
                   (listener->options.loop && listener->options.loop != gate->loop);
    for (size_t i = 0; i < count_of(options); i++) {
        const char *wanted = tai_url_setting(&listener->url, options[i], 0);
        const char *given = tai_url_setting(&gate->url, options[i], 0);
        differs |= wanted && (!given || strcmp(wanted, given) != 0);
    }
    if (differs)
        return loop_fail(cx, TA_EINVAL, "its TLS or its loop differs from the first on that port");
    struct listener *other = tai_gate_choose(cx, gate, is_in_the_way, listener);
    if (other)
        tai_listener_release(cx, other);
    return other ? loop_fail(cx, TA_EINVAL, "that path is already in use") : TA_OK;
}

static void join(struct gate *gate, struct listener *listener)
{
    listener->gate = gate;
    gate->users++;
    gate->listening++;
    tai_runtime_lock(gate->cx, true);
    list_append(&gate->listeners, &listener->in_gate);
    tai_runtime_lock(gate->cx, false);
}

int tai_gate_open(struct listener *listener)
{
    ta_ctx *cx = listener->cx;
    const struct url *url = &listener->url;
    struct gate *gate = listener->is_monitor ? NULL : find_shared(cx, url);
    if (gate) {
        int status = check_sharing(gate, listener);
        if (status == TA_OK)
            join(gate, listener);
        return status;
    }
    gate = tai_alloc_zeroed(sizeof *gate);
    if (!gate || !tai_timers_reserve(&cx->timers)) {
        ta_free(gate);
        return tai_error_no_memory(&cx->error);
    }
    gate->cx = cx;
    gate->loop = listener->options.loop;
    gate->is_monitors = listener->is_monitor;
    gate->pause.is_weak = true;
    list_init(&gate->listeners);
    join(gate, listener);
    if (tai_url_parse(&gate->url, span_of(url->text), URL_TO_LISTEN, &cx->error) != TA_OK ||
        (url->is_secure && !(gate->tls = tai_tls_watch(cx, url))))
        return cx->error.view.code;
    if (url->scheme != SCHEME_UNIX)
        return listen_on_tcp(gate);
    return listen_at(gate, &(struct address){
                               .family = ADDRESS_UNIX, .path = gate->url.place, .mode = url->mode});
}
