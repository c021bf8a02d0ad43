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

/*
 * Creates a socket for the address, and converts the address to a sockaddr. Returns -1 on failure.
 */
int tai_socket_for(const struct address *address, struct socket_address *sockaddr,
                   struct error *error);

/* Wraps a connected socket in a pipe. On failure it closes the socket. */
int tai_socket_adopt(struct system *system, int descriptor, const struct socket_address *peer,
                     bool has_dialed, struct pipe **pipe, struct error *error);

#endif
