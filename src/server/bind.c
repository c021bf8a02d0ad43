#include "server/bind.h"

#include "base/text.h"
#include "server/accept.h"
#include "server/state.h"
#include "transport/public_url.h"
#include "transport/tls_watch.h"

#include <strings.h>
#include <tellask/heap.h>

/* A port that is free on one address may be taken on the next. */
enum { PORT_ATTEMPTS = 8 };

static int listen_at(struct listening_socket *socket, const struct address *address,
                     struct error *error)
{
    ta_ctx *cx = socket->cx;
    struct acceptor **acceptor = &socket->acceptors[socket->acceptor_count];
    int status = cx->host->listen(cx->host, address, acceptor, error);
    if (status != TA_OK)
        return status;
    (*acceptor)->ready = tai_accept_on_ready;
    (*acceptor)->owner = socket;
    socket->port = socket->acceptors[0]->port;
    socket->acceptor_count++;
    return TA_OK;
}

/* Listens on one port, at each of the addresses that this machine has. */
static int listen_at_all(struct listening_socket *socket, struct addresses *addresses)
{
    for (size_t i = 0; i < addresses->count; i++) {
        struct address *address = &addresses->items[i];
        address->port = socket->acceptor_count > 0 ? socket->port : socket->url.port;
        int status = listen_at(socket, address, &socket->cx->error);
        if (status != TA_OK && status != TA_EINVAL) {
            tai_listening_socket_close(socket);
            return status;
        }
    }
    return socket->acceptor_count > 0 ? TA_OK : TA_EINVAL;
}

static int listen_on_tcp(struct listening_socket *socket)
{
    ta_ctx *cx = socket->cx;
    struct addresses addresses;
    int status = cx->host->resolve(socket->url.place, turn_of(cx)->kind == TURN_OUTSIDE, &addresses,
                                   &cx->error);
    if (status == TA_LATER)
        return loop_fail(cx, TA_EDEADLOCK, "looking up the name would block this turn");
    if (status != TA_OK)
        return status;
    int attempts = socket->url.port == 0 ? PORT_ATTEMPTS : 1;
    do
        status = listen_at_all(socket, &addresses);
    while (status == TA_ESYSTEM && --attempts > 0);
    return status;
}

/* Node.js 20 and some older programs can only dial an abstract name that is padded with zeros. */
static int listen_on_unix(struct listening_socket *socket)
{
    struct address address = tai_url_unix_address(&socket->url);
    int status = listen_at(socket, &address, &socket->cx->error);
    struct error ignored;
    address.is_padded = true;
    if (status == TA_OK && address.is_abstract)
        listen_at(socket, &address, &ignored);
    return status;
}

static int listen_on_inherited(struct listening_socket *socket)
{
    ta_ctx *cx = socket->cx;
    struct addresses addresses;
    int status = tai_url_find_inherited(&socket->url, cx->host, &addresses, &cx->error);
    for (size_t i = 0; status == TA_OK && i < addresses.count; i++) {
        status = listen_at(socket, &addresses.items[i], &cx->error);
        socket->is_single |= status == TA_OK && socket->acceptors[i]->is_single;
    }
    if (status == TA_OK && socket->is_single && addresses.count > 1)
        return loop_fail(cx, TA_EINVAL, "a connected socket shares that name with another socket");
    socket->ends_run = socket->is_single && !cx->polling.is_running;
    return status;
}

/* A listener without a host shows itself as 127.0.0.1, or as its inherited socket's address. */
static bool is_same_host(const struct listening_socket *socket, const char *named)
{
    const char *known = socket->url.place;
    const char *shown = socket->url.inherited ? socket->acceptors[0]->name : "127.0.0.1";
    return strcasecmp(known, named) == 0 || (!*known && strcmp(named, shown) == 0);
}

static bool is_same_socket(const struct listening_socket *socket, const struct url *url)
{
    if (!url->inherited)
        return socket->port > 0 && socket->port == url->port && is_same_host(socket, url->place);
    struct addresses named;
    struct error ignored;
    return socket->url.inherited &&
           tai_url_find_inherited(url, socket->cx->host, &named, &ignored) == TA_OK &&
           named.items[0].descriptor == socket->acceptors[0]->descriptor;
}

static struct listening_socket *find_shared(ta_ctx *cx, const struct url *url)
{
    list_each (node, &server_loop(cx)->listeners) {
        struct listening_socket *socket = container_of(node, struct listener, in_loop)->socket;
        if (socket && socket->url.scheme == SCHEME_HTTP && url->scheme == SCHEME_HTTP &&
            is_same_socket(socket, url))
            return socket;
    }
    return NULL;
}

static size_t has_same_path(const struct listener *other, const void *what)
{
    const struct listener *listener = what;
    return !other->has_stopped && other->is_route == listener->is_route &&
           bytes_order(other->path.bytes, other->path.size, listener->path.bytes,
                       listener->path.size) == 0;
}

/* The shared socket would ignore an option that differs, which could leave a path unprotected. */
static int check_sharing(struct listening_socket *socket, const struct listener *listener)
{
    static const char *const options[] = {"cert", "key", "ca", "client_cert", "mode", "group"};
    ta_ctx *cx = socket->cx;
    bool differs = socket->url.is_secure != listener->url.is_secure ||
                   (listener->options.loop && listener->options.loop != socket->loop);
    for (size_t i = 0; i < count_of(options); i++) {
        const char *wanted = tai_url_setting(&listener->url, options[i], 0);
        const char *given = tai_url_setting(&socket->url, options[i], 0);
        differs |= wanted && (!given || strcmp(wanted, given) != 0);
    }
    if (differs)
        return loop_fail(cx, TA_EINVAL, "%s differs from the first on that %s",
                         socket->port ? "its TLS or its loop" : "its TLS, loop, mode or group",
                         socket->port ? "port" : "socket");
    struct listener *other = tai_listening_socket_choose(cx, socket, has_same_path, listener);
    if (other)
        tai_listener_release(cx, other);
    return other ? loop_fail(cx, TA_EINVAL, "that path is already in use") : TA_OK;
}

static void add_listener(struct listening_socket *socket, struct listener *listener)
{
    listener->socket = socket;
    socket->reference_count++;
    socket->listening++;
    tai_runtime_lock(socket->cx, true);
    list_append(&socket->listeners, &listener->in_socket);
    tai_runtime_lock(socket->cx, false);
}

int tai_bind_listener(struct listener *listener)
{
    ta_ctx *cx = listener->cx;
    const struct url *url = &listener->url;
    struct listening_socket *socket = listener->serve_http ? NULL : find_shared(cx, url);
    if (socket) {
        int status = check_sharing(socket, listener);
        if (status == TA_OK)
            add_listener(socket, listener);
        return status;
    }
    socket = tai_alloc_zeroed(sizeof *socket);
    if (!socket || !tai_timers_reserve(&cx->timers, 1)) {
        ta_free(socket);
        return tai_error_no_memory(&cx->error);
    }
    socket->cx = cx;
    socket->loop = listener->options.loop;
    socket->is_for_metrics = listener->serve_http != NULL;
    socket->pause.is_weak = true;
    list_init(&socket->listeners);
    add_listener(socket, listener);
    if (tai_url_parse(&socket->url, span_of(url->text), URL_TO_LISTEN, &cx->error) != TA_OK ||
        (url->is_secure && !(socket->tls = tai_tls_watch_open(cx, url))))
        return cx->error.view.code;
    if (url->inherited)
        return listen_on_inherited(socket);
    return url->scheme == SCHEME_UNIX ? listen_on_unix(socket) : listen_on_tcp(socket);
}

char *tai_bind_public_url(const struct listener *listener)
{
    const struct listening_socket *socket = listener->socket;
    if (listener->url.inherited)
        return tai_url_for_inherited(&listener->url, socket->acceptors[0]->name, socket->port);
    return tai_url_for_clients(&listener->url, socket ? socket->port : 0);
}
