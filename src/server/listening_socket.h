/*
 * A listening socket: the sockets at which one or more listeners accept, and their TLS.
 *
 * - Over HTTP, the listeners of one loop that name the same host and port share a listening socket.
 * - It belongs to the loop that opened it, and spreads its connections over all.
 * - One that has closed stays in memory while a listener or a connection has it.
 */
#ifndef SERVER_LISTENING_SOCKET_H
#define SERVER_LISTENING_SOCKET_H

#include "transport/tls.h"

struct listener;

struct listening_socket {
    ta_ctx *cx;
    struct url url; /* its first listener's */
    struct tls_watch *tls;
    struct list listeners; /* under the runtime's lock; also those that are still draining */
    size_t listening;
    atomic_size_t users;
    atomic_bool has_closed;
    bool is_for_metrics;

    struct acceptor *acceptors[count_of(((struct addresses *)NULL)->items)];
    size_t acceptor_count;
    uint16_t port;
    uint32_t loop; /* as the option */
    unsigned next_loop;
    struct timer pause;
    bool lacks_descriptors; /* is why it pauses */
};

/* Gives the listener a listening socket. A failure sets ta_last_error. */
int tai_listening_socket_open(struct listener *listener);
void tai_listening_socket_start(struct listening_socket *socket);

/* As an acceptor's `ready`. */
void tai_listening_socket_accept(void *owner);

/* Closes its acceptors. */
void tai_listening_socket_close(struct listening_socket *socket);

/* One of its listeners has stopped. */
void tai_listening_socket_stop(struct listening_socket *socket);
void tai_listening_socket_release(struct listening_socket *socket);

/* The listener that scores highest, and above 0, with a use for the caller to release; or NULL. */
struct listener *tai_listening_socket_choose(ta_ctx *cx, struct listening_socket *socket,
                                             size_t (*score)(const struct listener *listener,
                                                             const void *what),
                                             const void *what);

#endif
