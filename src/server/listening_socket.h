/*
 * A listening socket: the port or path at which listeners accept connections, and its TLS context.
 * It has one acceptor for each of its addresses.
 *
 * - HTTP listeners of one loop that name the same host and port share a listening socket.
 * - It belongs to the loop that opened it, and distributes its connections over all loops.
 * - After it has closed, it stays in memory while a listener or a connection refers to it.
 */
#ifndef SERVER_LISTENING_SOCKET_H
#define SERVER_LISTENING_SOCKET_H

#include "transport/url.h"

struct listener;

struct listening_socket {
    ta_ctx *cx;
    struct url url; /* its first listener's */
    struct tls_watch *tls;
    bool is_for_metrics;

    struct list listeners; /* under the runtime's lock; includes those that are draining */
    size_t listening;      /* how many of them have not stopped */
    atomic_size_t reference_count;
    atomic_bool has_closed;

    struct acceptor *acceptors[count_of(((struct addresses *)NULL)->items)];
    size_t acceptor_count;
    uint16_t port;  /* of the first acceptor; 0 for a Unix socket or a connected one */
    bool is_single; /* it is a connected socket, whose one peer stays on this loop */
    bool ends_run;  /* it is single, and was adopted outside ta_run */

    uint32_t loop; /* as in ta_listen_options */
    unsigned next_loop;

    struct timer pause;
    bool lacks_descriptors; /* the reason for the pause */
};

/* Closes its acceptors. */
void tai_listening_socket_close(struct listening_socket *socket);

/* One of its listeners has stopped. The socket closes if that was the last. */
void tai_listening_socket_stop(struct listening_socket *socket);
void tai_listening_socket_release(struct listening_socket *socket);

/* Returns the listener with the highest score above 0, or NULL. The caller must release it. */
struct listener *tai_listening_socket_choose(ta_ctx *cx, struct listening_socket *socket,
                                             size_t (*score)(const struct listener *listener,
                                                             const void *what),
                                             const void *what);

#endif
