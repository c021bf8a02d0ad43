#include "server/accept.h"

#include "actor/state.h"
#include "server/access.h"
#include "server/admission.h"
#include "server/http_server.h"
#include "server/state.h"
#include "session/quota.h"
#include "transport/tls_watch.h"

enum {
    MAX_ACCEPTS_PER_PASS = 64,
    PAUSE_MS = 100, /* after accepting failed, as it does when descriptors run out */
};

static size_t trusts_as_proxy(const struct listener *listener, const void *peer)
{
    return tai_listener_trusts(listener, peer);
}

/* A trusted proxy has no quota. Its requests count towards the addresses that it forwards. */
static uint32_t quota_of(ta_ctx *cx, struct listening_socket *socket, const struct pipe_peer *peer)
{
    struct listener *listener =
        peer->is_remote ? tai_listening_socket_choose(cx, socket, trusts_as_proxy, peer) : NULL;
    if (listener)
        tai_listener_release(cx, listener);
    return listener ? 0 : tai_quota_of(cx, peer);
}

static void serve_connection(ta_ctx *cx, struct listening_socket *socket, struct pipe *pipe)
{
    static const char refusal[] = "HTTP/1.1 429 Too Many Requests\r\nConnection: close\r\n"
                                  "Content-Length: 0\r\n\r\n";
    struct admission admission = {0};
    struct error error;
    pipe->ops->peer(pipe, &admission.peer);
    admission.quota = quota_of(cx, socket, &admission.peer);
    if (tai_quota_enter(cx, admission.quota, &error) != TA_OK) {
        ta_log(cx, "%s was turned away: %s", admission.peer.address, error.view.message);
        if (socket->url.scheme == SCHEME_HTTP && !socket->url.is_secure)
            pipe->ops->write(pipe, &(struct span){refusal, sizeof refusal - 1}, 1, &error);
        pipe->ops->close(pipe);
    } else if (socket->url.scheme == SCHEME_HTTP || socket->url.is_secure) {
        server_loop(cx)->http_server->accept(cx, socket, pipe, &admission);
    } else {
        tai_admission_admit_at(cx, socket, pipe, &admission);
    }
}

static void on_assigned(ta_ctx *cx, const struct loop_message *message)
{
    struct listening_socket *socket = (struct listening_socket *)message->pointer;
    struct pipe *pipe = load_pointer(&message->number);
    if (pipe->ops->move(pipe, cx->host) && !actor_loop(cx)->spawning.is_refused)
        serve_connection(cx, socket, pipe);
    else
        pipe->ops->close(pipe);
    tai_listening_socket_release(socket);
}

static void assign_to_loop(struct listening_socket *socket, struct pipe *pipe)
{
    ta_ctx *cx = socket->cx;
    unsigned loop = socket->loop ? socket->loop - 1 : socket->next_loop++ % cx->options.threads;
    if (socket->tls && !(pipe = tai_tls_pipe(cx, pipe, tai_tls_watch_current(socket->tls), NULL)))
        return;
    if (loop == cx->number || socket->is_single) {
        serve_connection(cx, socket, pipe);
        return;
    }
    struct loop_message message = {.handle = on_assigned,
                                   .target = loop_as_target(loop),
                                   .pointer = socket,
                                   .number = (uintptr_t)pipe};
    socket->reference_count++;
    pipe->ops->move(pipe, NULL);
    if (!tai_bridge_send(cx, message))
        on_assigned(cx, &message);
}

static void pause_accepting(struct listening_socket *socket, const struct error *error);

static void set_accepting(struct listening_socket *socket, bool wanted)
{
    struct error error;
    for (size_t i = 0; i < socket->acceptor_count; i++) {
        struct acceptor *acceptor = socket->acceptors[i];
        if (acceptor->ops->want(acceptor, wanted, &error) != TA_OK && wanted)
            pause_accepting(socket, &error);
    }
}

static void on_pause_over(ta_ctx *cx, struct timer *timer)
{
    struct listening_socket *socket = container_of(timer, struct listening_socket, pause);
    if (socket->lacks_descriptors)
        tai_shedding_free_descriptors(cx);
    set_accepting(socket, true);
}

static void pause_accepting(struct listening_socket *socket, const struct error *error)
{
    ta_ctx *cx = socket->cx;
    if (socket->port > 0)
        ta_log(cx, "port %u: cannot accept: %s", socket->port, error->view.message);
    else
        ta_log(cx, "%.*s: cannot accept: %s", (int)strcspn(socket->url.text, "?"), socket->url.text,
               error->view.message);
    socket->lacks_descriptors = error->view.code == TA_ELIMIT;
    set_accepting(socket, false);
    tai_timers_set(&cx->timers, &socket->pause, tai_loop_later(cx, PAUSE_MS), on_pause_over);
}

void tai_accept_on_ready(void *owner)
{
    struct listening_socket *socket = owner;
    socket->reference_count++;
    for (size_t i = 0, count = 0; i < socket->acceptor_count && count < MAX_ACCEPTS_PER_PASS;
         count++) {
        struct acceptor *acceptor = socket->acceptors[i];
        struct error error;
        struct pipe *pipe;
        int status = acceptor->ops->accept(acceptor, &pipe, &error);
        if (status == TA_EDENIED) {
            ta_log(socket->cx, "a peer was turned away: %s", error.view.message);
            continue;
        }
        if (status != TA_OK) {
            if (socket->is_single)
                tai_listener_end_single(socket);
            else
                pause_accepting(socket, &error);
            break;
        }
        if (pipe)
            assign_to_loop(socket, pipe);
        else
            i++;
    }
    tai_listening_socket_release(socket);
}

void tai_accept_start(struct listening_socket *socket)
{
    set_accepting(socket, true);
}
