/*
 * What connecting and listening share.
 */
#ifndef IO_SOCKET_H
#define IO_SOCKET_H

#include "io/system.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

struct endpoint {
    union {
        struct sockaddr any;
        struct sockaddr_in four;
        struct sockaddr_in6 six;
        struct sockaddr_un local;
    } as;
    socklen_t size;
};

/* A new socket for the address, and the address as the system wants it; -1 on failure. */
int tai_socket_for(const struct address *address, struct endpoint *endpoint, struct error *error);

/* Makes a pipe of a connected socket, or closes the socket. */
int tai_socket_adopt(struct system *system, int descriptor, const struct endpoint *peer,
                     bool has_dialed, struct pipe **pipe, struct error *error);

#endif
