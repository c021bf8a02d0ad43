/*
 * Sockets that the process already has: finding them by number or by name, and taking them over.
 *
 * - A descriptor that is refused stays as it was.
 * - Names come from systemd's LISTEN_FDNAMES. They count only in the process that LISTEN_PID names.
 * - The environment is only read, because other threads may be reading it too.
 */
#include "base/span.h"
#include "base/text.h"
#include "io/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum { FIRST_PASSED = 3 };

/* Finding. */

bool tai_environment_number(const char *variable, uint64_t *number)
{
    const char *text = secure_getenv(variable);
    return text && tai_span_number(span_of(text), number);
}

/* A program that has daemonized still has the sockets that were passed to its first process. */
static uint64_t count_passed(const struct system *system)
{
    uint64_t process;
    uint64_t count;
    bool is_ours = tai_environment_number("LISTEN_PID", &process) &&
                   (process == (uint64_t)getpid() || process == (uint64_t)system->opener);
    return is_ours && tai_environment_number("LISTEN_FDS", &count) && count < INT_MAX / 2 ? count
                                                                                          : 0;
}

static void add(struct addresses *found, int descriptor)
{
    found->items[found->count++] =
        (struct address){.family = ADDRESS_DESCRIPTOR, .descriptor = descriptor};
}

int tai_inherited_find(struct host *host, const char *name, struct addresses *found,
                       struct error *error)
{
    uint64_t number;
    found->count = 0;
    if (tai_span_number(span_of(name), &number) && number <= INT_MAX) {
        add(found, (int)number);
        return TA_OK;
    }
    int count = (int)count_passed(system_of(host));
    if (count == 0)
        return tai_error_set(error, TA_EINVAL,
                             "no sockets were passed to this process (LISTEN_FDS and LISTEN_PID)");
    struct span names = span_of(secure_getenv("LISTEN_FDNAMES"));
    struct span rest = names;
    for (int i = 0; i < count && rest.size > 0; i++) {
        struct span each = tai_span_cut(&rest, ':');
        if (!text_is(each.bytes, each.size, name))
            continue;
        if (found->count == count_of(found->items))
            return tai_error_set(error, TA_EINVAL, "more than %zu sockets have that name",
                                 found->count);
        add(found, FIRST_PASSED + i);
    }
    return found->count > 0
               ? TA_OK
               : tai_error_set(error, TA_EINVAL, "no socket has that name; LISTEN_FDNAMES is %s",
                               tai_quote(names.bytes ? names.bytes : "", names.size).text);
}

/* Checking. */

static int option_of(int descriptor, int name)
{
    int value = 0;
    return getsockopt(descriptor, SOL_SOCKET, name, &value, &(socklen_t){sizeof value}) ? -1
                                                                                        : value;
}

/* Every socket of a loop is in its epoll instance, which takes a descriptor only once. */
static bool is_in_use(const struct system *system, int descriptor)
{
    if (epoll_ctl(system->epoll, EPOLL_CTL_ADD, descriptor, &(struct epoll_event){0}) != 0)
        return errno == EEXIST;
    epoll_ctl(system->epoll, EPOLL_CTL_DEL, descriptor, NULL);
    return false;
}

/* Returns what is wrong, or NULL. */
static const char *inspect(const struct system *system, int descriptor, struct inherited *socket)
{
    if (fcntl(descriptor, F_GETFD) < 0)
        return "is not open";
    int type = option_of(descriptor, SO_TYPE);
    if (type < 0)
        return is_in_use(system, descriptor) || descriptor == system->epoll
                   ? "was not inherited: the runtime is using that number"
                   : "is not a socket";
    if (type != SOCK_STREAM)
        return type == SOCK_DGRAM ? "is a datagram socket, and not a stream socket"
                                  : "is not a stream socket";
    memset(socket, 0, sizeof *socket);
    socket->own.size = socket->peer.size = sizeof socket->own.as;
    getsockname(descriptor, &socket->own.as.any, &socket->own.size);
    sa_family_t family = socket->own.as.any.sa_family;
    if (family != AF_INET && family != AF_INET6 && family != AF_UNIX)
        return "is neither a TCP socket nor a Unix socket";
    socket->is_listening = option_of(descriptor, SO_ACCEPTCONN) > 0;
    if (!socket->is_listening &&
        getpeername(descriptor, &socket->peer.as.any, &socket->peer.size) != 0)
        return "is neither listening nor connected";
    return is_in_use(system, descriptor) ? "is already in use by this loop" : NULL;
}

int tai_inherited_inspect(const struct system *system, int descriptor, struct inherited *socket,
                          struct error *error)
{
    const char *problem = inspect(system, descriptor, socket);
    return problem ? tai_error_set(error, TA_EINVAL, "descriptor %d %s", descriptor, problem)
                   : TA_OK;
}

/* Taking over. */

/* inetd puts the socket at all of 0 to 2. Whatever the program printed would reach the peer. */
static void detach_standard_streams(int socket)
{
    struct stat ours;
    int nowhere = fstat(socket, &ours) == 0 ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;
    if (nowhere < 0)
        return;
    for (int i = 0; i <= STDERR_FILENO; i++) {
        struct stat other;
        if (fstat(i, &other) == 0 && other.st_dev == ours.st_dev && other.st_ino == ours.st_ino)
            dup2(nowhere, i);
    }
    close(nowhere);
}

int tai_inherited_take(int descriptor, struct error *error)
{
    if (descriptor <= STDERR_FILENO) {
        descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        if (descriptor < 0) {
            tai_system_error(error, NULL);
            return -1;
        }
        detach_standard_streams(descriptor);
    }
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    fcntl(descriptor, F_SETFL, fcntl(descriptor, F_GETFL) | O_NONBLOCK);
    return descriptor;
}
