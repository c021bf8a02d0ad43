#include "server/listening_socket.h"

#include "server/listener.h"
#include "transport/tls_watch.h"

#include <tellask/heap.h>

void tai_listening_socket_release(struct listening_socket *socket)
{
    if (--socket->reference_count > 0)
        return;
    tai_url_free(&socket->url);
    ta_free(socket);
}

struct listener *tai_listening_socket_choose(ta_ctx *cx, struct listening_socket *socket,
                                             size_t (*score)(const struct listener *listener,
                                                             const void *what),
                                             const void *what)
{
    struct listener *best = NULL;
    size_t best_score = 0;
    tai_runtime_lock(cx, true);
    list_each (node, &socket->listeners) {
        struct listener *listener = container_of(node, struct listener, in_socket);
        size_t points = score(listener, what);
        best = points > best_score ? listener : best;
        best_score = size_max(points, best_score);
    }
    if (best)
        best->reference_count++;
    tai_runtime_lock(cx, false);
    return best;
}

void tai_listening_socket_close(struct listening_socket *socket)
{
    for (; socket->acceptor_count > 0; socket->acceptor_count--) {
        struct acceptor *acceptor = socket->acceptors[socket->acceptor_count - 1];
        acceptor->ops->close(acceptor);
    }
}

void tai_listening_socket_stop(struct listening_socket *socket)
{
    ta_ctx *cx = socket->cx;
    if (--socket->listening > 0)
        return;
    socket->has_closed = true;
    tai_listening_socket_close(socket);
    tai_tls_watch_close(socket->tls);
    tai_timers_clear(&cx->timers, &socket->pause);
    tai_timers_unreserve(&cx->timers, 1);
}
