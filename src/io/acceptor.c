/*
 * Listening TCP and Unix sockets.
 */
#include "base/buffer.h"
#include "io/socket.h"

#include <errno.h>
#include <sys/stat.h>
#include <tellask/heap.h>
#include <unistd.h>

struct socket_acceptor {
    struct acceptor acceptor;
    struct watch watch;
    struct socket_address sockaddr;
    struct stat file; /* of the Unix socket that we made; st_ino is 0 if there is none */
};

static struct socket_acceptor *socket_of(struct acceptor *acceptor)
{
    return container_of(acceptor, struct socket_acceptor, acceptor);
}

static int accept_peer(struct acceptor *acceptor, struct pipe **pipe, struct error *error)
{
    const struct watch *watch = &socket_of(acceptor)->watch;
    struct socket_address peer;
    memset(&peer, 0, sizeof peer);
    peer.size = sizeof peer.as;
    *pipe = NULL;
    int descriptor = tai_descriptor_above_standard(
        accept4(watch->descriptor, &peer.as.any, &peer.size, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (descriptor >= 0)
        return tai_socket_adopt(watch->system, descriptor, &peer, false, pipe, error);
    if (errno == EMFILE || errno == ENFILE)
        return tai_error_set(error, TA_ELIMIT, "Too many open files; raise %s",
                             errno == EMFILE ? "ulimit -n" : "fs.file-max");
    bool passing = errno == EAGAIN || errno == EINTR || errno == ECONNABORTED;
    return passing ? TA_OK : tai_system_error(error, NULL);
}

static int want(struct acceptor *acceptor, bool wanted, struct error *error)
{
    return tai_watch_set(&socket_of(acceptor)->watch, wanted ? EPOLLIN : 0)
               ? TA_OK
               : tai_system_error(error, "epoll");
}

static void fire(struct watch *watch, uint32_t events)
{
    (void)events;
    struct acceptor *acceptor = &container_of(watch, struct socket_acceptor, watch)->acceptor;
    acceptor->ready(acceptor->owner);
}

static void close_acceptor(struct acceptor *acceptor)
{
    struct socket_acceptor *self = socket_of(acceptor);
    const char *path = self->sockaddr.as.local.sun_path;
    struct stat file;
    if (self->file.st_ino && lstat(path, &file) == 0 && file.st_ino == self->file.st_ino &&
        file.st_dev == self->file.st_dev)
        unlink(path);
    tai_watch_stop(&self->watch);
    close(self->watch.descriptor);
    ta_free(self);
}

/* A socket file is stale if nothing listens on it. Other kinds of file are never removed. */
static int remove_if_stale(const struct socket_address *sockaddr, struct error *error)
{
    const char *path = sockaddr->as.local.sun_path;
    struct stat file;
    if (lstat(path, &file) != 0)
        return TA_OK;
    if (!S_ISSOCK(file.st_mode))
        return tai_error_set(error, TA_ESYSTEM, "a file that is not a socket is in the way");

    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return tai_system_error(error, NULL);
    bool stale = connect(probe, &sockaddr->as.any, sockaddr->size) != 0 && errno == ECONNREFUSED;
    close(probe);
    return stale && unlink(path) != 0 ? tai_system_error(error, "cannot remove the stale socket")
                                      : TA_OK;
}

/* Nobody can connect before listen(), so the mode is in place before the first peer. */
static int bind_unix(struct socket_acceptor *self, unsigned mode, struct error *error)
{
    const struct socket_address *sockaddr = &self->sockaddr;
    const char *path = sockaddr->as.local.sun_path;
    int status = remove_if_stale(sockaddr, error);
    if (status != TA_OK)
        return status;
    if (bind(self->watch.descriptor, &sockaddr->as.any, sockaddr->size) != 0 ||
        lstat(path, &self->file) != 0 || chmod(path, mode) != 0)
        return tai_system_error(error, NULL);
    return TA_OK;
}

static int bind_tcp(struct socket_acceptor *self, struct error *error)
{
    struct socket_address *sockaddr = &self->sockaddr;
    int descriptor = self->watch.descriptor;
    setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(descriptor, &sockaddr->as.any, sockaddr->size) != 0) {
        if (errno == EADDRNOTAVAIL)
            return tai_error_set(error, TA_EINVAL, "this machine has no such address");
        return tai_system_error(error, NULL);
    }
    getsockname(descriptor, &sockaddr->as.any, &sockaddr->size);
    self->acceptor.port = ntohs(sockaddr->as.four.sin_port);
    return TA_OK;
}

int tai_sockets_listen(struct host *host, const struct address *address, struct acceptor **acceptor,
                       struct error *error)
{
    static const struct acceptor_ops ops = {accept_peer, want, close_acceptor};
    struct socket_acceptor *self = tai_alloc_zeroed(sizeof *self);
    if (!self)
        return tai_error_no_memory(error);
    errno = 0;
    int descriptor = tai_socket_for(address, &self->sockaddr, error);
    if (descriptor < 0) {
        bool unsupported = errno == EAFNOSUPPORT;
        ta_free(self);
        return unsupported ? tai_error_set(error, TA_EINVAL, "this machine has no such address")
                           : error->view.code;
    }
    self->acceptor.ops = &ops;
    self->watch = (struct watch){.system = system_of(host), .fire = fire, .descriptor = descriptor};

    int status = address->family == ADDRESS_UNIX ? bind_unix(self, address->mode, error)
                                                 : bind_tcp(self, error);
    if (status == TA_OK && listen(descriptor, SOMAXCONN) != 0)
        status = tai_system_error(error, NULL);
    if (status == TA_OK)
        *acceptor = &self->acceptor;
    else
        close_acceptor(&self->acceptor);
    return status;
}
