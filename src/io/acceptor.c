/*
 * Listening TCP and Unix sockets, which are bound here or inherited.
 *
 * - A socket file is removed at closing only if we made it, and no forked process listens on it.
 */
#include "base/buffer.h"
#include "base/text.h"
#include "io/socket.h"

#include <arpa/inet.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <tellask/heap.h>
#include <unistd.h>

struct socket_acceptor {
    struct acceptor acceptor;
    struct watch watch;
    struct socket_address sockaddr;
    struct unix_access access;
    char name[sizeof(struct sockaddr_un)]; /* for acceptor.name */

    /* The socket file that we made. Its path is absolute, because a daemon changes directory. */
    char *path; /* NULL if there is none */
    struct stat file;
    unsigned forks_before;
};

static struct socket_acceptor *socket_of(struct acceptor *acceptor)
{
    return container_of(acceptor, struct socket_acceptor, acceptor);
}

/* Accepting. */

static int accept_peer(struct acceptor *acceptor, struct pipe **pipe, struct error *error)
{
    const struct socket_acceptor *self = socket_of(acceptor);
    struct socket_address peer;
    memset(&peer, 0, sizeof peer);
    peer.size = sizeof peer.as;
    *pipe = NULL;
    int descriptor = tai_descriptor_above_standard(
        accept4(self->watch.descriptor, &peer.as.any, &peer.size, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (descriptor >= 0 && socket_is_abstract(&self->sockaddr) &&
        tai_unix_access_check_caller(&self->access, descriptor, error) != TA_OK) {
        close(descriptor);
        return TA_EDENIED;
    }
    if (descriptor >= 0)
        return tai_socket_adopt(self->watch.system, descriptor, &peer, false, pipe, error);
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

/* Socket files. */

/* A socket file is stale if nothing listens on it. */
static bool is_stale(const struct socket_address *sockaddr)
{
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return false;
    bool stale = connect(probe, &sockaddr->as.any, sockaddr->size) != 0 && errno == ECONNREFUSED;
    close(probe);
    return stale;
}

static void remove_own_file(const struct socket_acceptor *self)
{
    struct stat file;
    if (lstat(self->path, &file) == 0 && file.st_ino == self->file.st_ino &&
        file.st_dev == self->file.st_dev)
        unlink(self->path);
}

/* After a fork, the last process to close the socket finds that nothing listens any more. */
static void close_acceptor(struct acceptor *acceptor)
{
    struct socket_acceptor *self = socket_of(acceptor);
    bool may_be_shared = self->watch.system->fork.count != self->forks_before;
    if (self->path && !may_be_shared)
        remove_own_file(self);
    tai_watch_stop(&self->watch);
    if (self->watch.descriptor >= 0)
        close(self->watch.descriptor);
    if (self->path && may_be_shared) {
        /* If the absolute path is too long for an address, the one that was bound is used. */
        struct error ignored;
        struct socket_address absolute;
        bool fits =
            tai_socket_address(&(struct address){.family = ADDRESS_UNIX, .path = self->path},
                               &absolute, &ignored) == TA_OK;
        if (is_stale(fits ? &absolute : &self->sockaddr))
            remove_own_file(self);
    }
    ta_free(self->path);
    ta_free(self);
}

/* Other kinds of file are never removed. */
static int remove_if_stale(const struct socket_address *sockaddr, struct error *error)
{
    const char *path = sockaddr->as.local.sun_path;
    struct stat file;
    if (lstat(path, &file) != 0)
        return TA_OK;
    if (!S_ISSOCK(file.st_mode))
        return tai_error_set(error, TA_ESYSTEM, "a file that is not a socket is in the way");
    return is_stale(sockaddr) && unlink(path) != 0
               ? tai_system_error(error, "cannot remove the stale socket")
               : TA_OK;
}

/* Nobody can connect before listen(), so the group and mode are in place before the first peer. */
static int bind_file(struct socket_acceptor *self, bool has_group, struct error *error)
{
    const struct socket_address *sockaddr = &self->sockaddr;
    const char *path = sockaddr->as.local.sun_path;
    int status = remove_if_stale(sockaddr, error);
    if (status != TA_OK)
        return status;
    if (bind(self->watch.descriptor, &sockaddr->as.any, sockaddr->size) != 0 ||
        lstat(path, &self->file) != 0)
        return tai_system_error(error, NULL);
    char absolute[PATH_MAX];
    const char *kept = *path != '/' && realpath(path, absolute) ? absolute : path;
    if (!(self->path = tai_text_copy(kept, strlen(kept)))) {
        unlink(path);
        return tai_error_no_memory(error);
    }
    if (has_group && lchown(path, (uid_t)-1, self->access.group) != 0)
        return tai_system_error(error, "cannot give the socket to that group");
    return chmod(path, self->access.mode) == 0 ? TA_OK : tai_system_error(error, NULL);
}

/* Opening. */

static int bind_socket(struct socket_acceptor *self, const struct address *address,
                       struct error *error)
{
    struct socket_address *sockaddr = &self->sockaddr;
    int descriptor = self->watch.descriptor;
    if (address->family == ADDRESS_UNIX && !address->is_abstract)
        return bind_file(self, address->group != NULL, error);
    setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(descriptor, &sockaddr->as.any, sockaddr->size) != 0) {
        if (errno == EADDRNOTAVAIL)
            return tai_error_set(error, TA_EINVAL, "this machine has no such address");
        return tai_system_error(error, NULL);
    }
    getsockname(descriptor, &sockaddr->as.any, &sockaddr->size);
    return TA_OK;
}

static int open_socket(struct socket_acceptor *self, const struct address *address,
                       struct error *error)
{
    errno = 0;
    self->watch.descriptor = tai_socket_for(address, &self->sockaddr, error);
    if (self->watch.descriptor < 0)
        return errno == EAFNOSUPPORT
                   ? tai_error_set(error, TA_EINVAL, "this machine has no such address")
                   : error->view.code;
    int status = bind_socket(self, address, error);
    if (status == TA_OK && listen(self->watch.descriptor, SOMAXCONN) != 0)
        status = tai_system_error(error, NULL);
    return status;
}

/* Leaves the name empty if a client could not use it. */
static void describe(struct socket_acceptor *self)
{
    const struct socket_address *own = &self->sockaddr;
    const char *path = own->as.local.sun_path;
    size_t size = own->size - offsetof(struct sockaddr_un, sun_path);
    self->acceptor.name = self->name;
    if (own->as.any.sa_family == AF_INET) {
        inet_ntop(AF_INET, &own->as.four.sin_addr, self->name, sizeof self->name);
        self->acceptor.port = ntohs(own->as.four.sin_port);
    } else if (own->as.any.sa_family == AF_INET6) {
        inet_ntop(AF_INET6, &own->as.six.sin6_addr, self->name, sizeof self->name);
        self->acceptor.port = ntohs(own->as.six.sin6_port);
    } else if (*path == '/') {
        memcpy(self->name, path, sizeof own->as.local.sun_path);
    } else if (socket_is_abstract(own) && !memchr(path + 1, '\0', size - 1)) {
        memcpy(self->name, path, size);
        self->name[0] = '@';
    }
}

static int open_acceptor(struct system *system, const struct address *address,
                         const struct unix_access *access, const struct inherited *inherited,
                         struct acceptor **acceptor, struct error *error)
{
    static const struct acceptor_ops ops = {accept_peer, want, close_acceptor};
    struct socket_acceptor *self = tai_alloc_zeroed(sizeof *self);
    if (!self)
        return tai_error_no_memory(error);
    self->acceptor = (struct acceptor){.ops = &ops, .descriptor = address->descriptor};
    self->watch = (struct watch){.system = system, .fire = fire, .descriptor = -1};
    self->access = *access;
    self->forks_before = system->fork.count;
    int status;
    if (inherited) {
        self->sockaddr = inherited->own;
        self->watch.descriptor = tai_inherited_take(address->descriptor, error);
        status = self->watch.descriptor < 0 ? error->view.code : TA_OK;
    } else {
        status = open_socket(self, address, error);
    }
    if (status == TA_OK && !tai_watch_set(&self->watch, 0))
        status = tai_system_error(error, "epoll");
    if (status != TA_OK) {
        close_acceptor(&self->acceptor);
        return status;
    }
    describe(self);
    *acceptor = &self->acceptor;
    return TA_OK;
}

int tai_sockets_listen(struct host *host, const struct address *address, struct acceptor **acceptor,
                       struct error *error)
{
    struct system *system = system_of(host);
    struct unix_access access;
    if (!system_is_usable(system, error) || tai_unix_access_of(address, &access, error) != TA_OK)
        return error->view.code;
    if (address->family != ADDRESS_DESCRIPTOR)
        return open_acceptor(system, address, &access, NULL, acceptor, error);

    struct inherited inherited;
    if (tai_inherited_inspect(system, address->descriptor, &inherited, error) != TA_OK)
        return TA_EINVAL;
    bool is_abstract = socket_is_abstract(&inherited.own);
    if (address->has_access && !is_abstract)
        return tai_error_set(error, TA_EINVAL,
                             "mode and group apply to an inherited socket only if it is abstract; "
                             "set them where it is made, as with SocketMode= and SocketGroup=");
    if (inherited.is_listening)
        return open_acceptor(system, address, &access, &inherited, acceptor, error);
    if (is_abstract && tai_unix_access_check_caller(&access, address->descriptor, error) != TA_OK)
        return TA_EDENIED;
    return tai_single_acceptor_open(system, address->descriptor, &inherited, acceptor, error);
}
