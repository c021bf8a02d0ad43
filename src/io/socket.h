/*
 * Socket helpers that connecting and listening share.
 */
#ifndef IO_SOCKET_H
#define IO_SOCKET_H

#include "io/system.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

struct socket_address {
    union {
        struct sockaddr any;
        struct sockaddr_in four;
        struct sockaddr_in6 six;
        struct sockaddr_un local;
    } as;
    socklen_t size;
};

static inline bool socket_is_abstract(const struct socket_address *sockaddr)
{
    return sockaddr->as.any.sa_family == AF_UNIX && !*sockaddr->as.local.sun_path &&
           sockaddr->size > offsetof(struct sockaddr_un, sun_path);
}

/* A socket that the process already has. */
struct inherited {
    struct socket_address own;
    struct socket_address peer; /* unless it is listening */
    bool is_listening;
};

/* The owner, group and mode of a Unix socket. */
struct unix_access {
    uint32_t owner;
    uint32_t group;
    unsigned mode;
};

struct pipe_observer {
    /* The pipe has closed, or has left its loop. */
    void (*on_gone)(struct pipe_observer *observer);
};

/* socket.c */

int tai_socket_address(const struct address *address, struct socket_address *sockaddr,
                       struct error *error);

/*
 * Creates a socket for the address, and converts the address to a sockaddr. Returns -1 on failure.
 */
int tai_socket_for(const struct address *address, struct socket_address *sockaddr,
                   struct error *error);

/* Wraps a connected socket in a pipe. On failure it closes the socket. */
int tai_socket_adopt(struct system *system, int descriptor, const struct socket_address *peer,
                     bool has_dialed, struct pipe **pipe, struct error *error);

/* The same for an inherited socket that has been inspected. */
int tai_socket_take(struct system *system, int descriptor, const struct inherited *socket,
                    bool has_dialed, struct pipe **pipe, struct error *error);

/* A pipe has at most one observer. NULL removes it. */
void tai_socket_observe(struct pipe *pipe, struct pipe_observer *observer);

/* inherited.c */

/* Returns TA_EINVAL unless the descriptor is a stream socket that listens or is connected. */
int tai_inherited_inspect(const struct system *system, int descriptor, struct inherited *socket,
                          struct error *error);

/* Makes it non-blocking and close-on-exec. Returns its number, which is above 2; or -1. */
int tai_inherited_take(int descriptor, struct error *error);

/* single_acceptor.c */
int tai_single_acceptor_open(struct system *system, int descriptor, const struct inherited *socket,
                             struct acceptor **acceptor, struct error *error);

/* unix_access.c. The two checks take a connected socket, and refuse with TA_EDENIED. */
int tai_unix_access_of(const struct address *address, struct unix_access *access,
                       struct error *error);
int tai_unix_access_check_caller(const struct unix_access *access, int descriptor,
                                 struct error *error);
int tai_unix_access_check_listener(const char *owner, int descriptor, struct error *error);

#endif
