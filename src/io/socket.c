/*
 * Implements pipes on TCP and Unix sockets.
 */
#include "io/socket.h"

#include "base/buffer.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <tellask/heap.h>
#include <unistd.h>

struct socket_pipe {
    struct pipe pipe;
    struct watch watch;
    struct sockaddr_in6 peer; /* or a sockaddr_in; saved, as getpeername fails after a reset */
    struct liveness liveness;
    struct pipe_observer *observer; /* or NULL */
    unsigned wanted;
    bool hung_up;
    bool has_dialed;
    bool is_remote;
};

static struct socket_pipe *socket_of(struct pipe *pipe)
{
    return container_of(pipe, struct socket_pipe, pipe);
}

static ptrdiff_t read_socket(struct pipe *pipe, void *bytes, size_t size, struct error *error)
{
    return tai_system_result(recv(socket_of(pipe)->watch.descriptor, bytes, size, 0), error);
}

static void watch_liveness(struct socket_pipe *self)
{
    if (self->is_remote && !list_is_linked(&self->liveness.link))
        tai_liveness_watch(self->watch.system, &self->liveness);
}

static ptrdiff_t write_socket(struct pipe *pipe, const struct span *spans, size_t count,
                              struct error *error)
{
    int descriptor = socket_of(pipe)->watch.descriptor;
    if (!system_is_usable(socket_of(pipe)->watch.system, error))
        return PIPE_FAILED;
    watch_liveness(socket_of(pipe));
    if (count == 1)
        return tai_system_result(send(descriptor, spans->bytes, spans->size, MSG_NOSIGNAL), error);
    struct iovec vectors[SPANS_PER_WRITE];
    uint16_t used = (uint16_t)tai_system_vectors(vectors, spans, count); /* musl wants an int */
    struct msghdr message = {.msg_iov = vectors, .msg_iovlen = used};
    return tai_system_result(sendmsg(descriptor, &message, MSG_NOSIGNAL), error);
}

static int want(struct pipe *pipe, unsigned events, struct error *error)
{
    struct socket_pipe *self = socket_of(pipe);
    self->wanted = events;

    /* A hung-up socket is always ready, so it is watched only while reading is wanted. */
    if (self->hung_up && !(events & PIPE_READ)) {
        tai_watch_stop(&self->watch);
        return TA_OK;
    }
    uint32_t wanted = (events & PIPE_READ ? EPOLLIN : 0U) | (events & PIPE_WRITE ? EPOLLOUT : 0U);
    return tai_watch_set(&self->watch, wanted) ? TA_OK : tai_system_error(error, "epoll");
}

static void fire(struct watch *watch, uint32_t fired)
{
    struct socket_pipe *self = container_of(watch, struct socket_pipe, watch);
    unsigned events = (fired & EPOLLIN ? PIPE_READ : 0U) | (fired & EPOLLOUT ? PIPE_WRITE : 0U);
    if (unlikely(fired & (EPOLLHUP | EPOLLERR))) {
        if (watch->events & EPOLLONESHOT)
            return; /* it has no owner yet; see tai_socket_take */
        events = (self->wanted & PIPE_READ) | (self->hung_up ? 0U : PIPE_BROKEN);
        self->hung_up = true;
        if (!(self->wanted & PIPE_READ))
            tai_watch_stop(watch);
    }
    self->pipe.ready(self->pipe.owner, events);
}

/* Connecting to a free port on this machine can, by chance, connect a socket to itself. */
static bool is_own_peer(const struct socket_pipe *self)
{
    struct sockaddr_in6 own = {0};
    socklen_t size = sizeof own;
    return self->peer.sin6_family != AF_UNIX &&
           getsockname(self->watch.descriptor, (struct sockaddr *)&own, &size) == 0 &&
           memcmp(&own, &self->peer, sizeof own) == 0;
}

static int connecting_error(struct error *error)
{
    if (errno == ECONNREFUSED || errno == ENOENT)
        return tai_error_set(error, TA_ENOTSENT, "%s", strerror(errno));
    return tai_system_error(error, NULL);
}

static int connected(struct pipe *pipe, struct error *error)
{
    struct socket_pipe *self = socket_of(pipe);
    int failure = 0;
    socklen_t size = sizeof failure;
    getsockopt(self->watch.descriptor, SOL_SOCKET, SO_ERROR, &failure, &size);
    errno = !failure && is_own_peer(self) ? ECONNREFUSED : failure;
    return errno ? connecting_error(error) : TA_OK;
}

static void shut_down(struct pipe *pipe, const ta_error *cause)
{
    (void)cause;
    if (system_is_usable(socket_of(pipe)->watch.system, NULL))
        shutdown(socket_of(pipe)->watch.descriptor, SHUT_WR);
}

static bool has_hung_up(struct pipe *pipe)
{
    return poll(&(struct pollfd){socket_of(pipe)->watch.descriptor, POLLRDHUP, 0}, 1, 0) > 0;
}

/* This is never true for a Unix socket, whose writes reach the peer at once. */
static bool is_sending(struct pipe *pipe)
{
    int descriptor = socket_of(pipe)->watch.descriptor;
    struct tcp_info info;
    int size = 0;
    return getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) == 0 &&
           info.tcpi_state != TCP_CLOSE && ioctl(descriptor, TIOCOUTQ, &size) == 0 && size > 0;
}

static bool is_remote(const struct socket_address *peer)
{
    const struct in6_addr *six = &peer->as.six.sin6_addr;
    if (peer->as.any.sa_family == AF_INET)
        return ntohl(peer->as.four.sin_addr.s_addr) >> 24 != IN_LOOPBACKNET;
    if (peer->as.any.sa_family != AF_INET6)
        return false;
    return IN6_IS_ADDR_V4MAPPED(six) ? six->s6_addr[12] != IN_LOOPBACKNET
                                     : !IN6_IS_ADDR_LOOPBACK(six);
}

static uint16_t own_port(const struct socket_pipe *self)
{
    struct sockaddr_in6 own = {0};
    socklen_t size = sizeof own;
    getsockname(self->watch.descriptor, (struct sockaddr *)&own, &size);
    return ntohs(own.sin6_port);
}

static void describe_peer(struct pipe *pipe, struct pipe_peer *peer)
{
    const struct socket_pipe *self = socket_of(pipe);
    const struct sockaddr_in6 *six = &self->peer;
    *peer = (struct pipe_peer){.address = "unix", .uid = -1, .pid = -1};
    if (six->sin6_family == AF_UNIX) {
        struct ucred who;
        socklen_t size = sizeof who;
        if (getsockopt(self->watch.descriptor, SOL_SOCKET, SO_PEERCRED, &who, &size) == 0)
            *peer = (struct pipe_peer){.address = "unix", .uid = who.uid, .pid = who.pid};
        peer->source = (uint32_t)(self->has_dialed ? getpid() : peer->pid > 0 ? peer->pid : 0);
        return;
    }
    char ip[INET6_ADDRSTRLEN] = "";
    bool is_six = six->sin6_family == AF_INET6 && !IN6_IS_ADDR_V4MAPPED(&six->sin6_addr);
    const void *four = six->sin6_family == AF_INET
                           ? (const char *)six + offsetof(struct sockaddr_in, sin_addr)
                           : (const char *)&six->sin6_addr + 12;
    inet_ntop(is_six ? AF_INET6 : AF_INET, is_six ? &six->sin6_addr : four, ip, sizeof ip);
    snprintf(peer->address, sizeof peer->address, is_six ? "[%s]:%u" : "%s:%u", ip,
             ntohs(six->sin6_port));
    peer->ip[10] = peer->ip[11] = 0xff;
    memcpy(peer->ip + (is_six ? 0 : 12), is_six ? &six->sin6_addr : four, is_six ? 16 : 4);
    peer->is_remote = self->is_remote;
    peer->source = self->has_dialed ? own_port(self) : ntohs(six->sin6_port);
}

void tai_socket_observe(struct pipe *pipe, struct pipe_observer *observer)
{
    socket_of(pipe)->observer = observer;
}

static void leave_loop(struct socket_pipe *self)
{
    tai_watch_stop(&self->watch);
    list_remove(&self->liveness.link);
    if (self->observer)
        self->observer->on_gone(self->observer);
    self->observer = NULL;
}

static void close_socket(struct pipe *pipe)
{
    struct socket_pipe *self = socket_of(pipe);
    leave_loop(self);
    self->watch.system->first->fork.pipes--;
    close(self->watch.descriptor);
    ta_free(self);
}

static bool move(struct pipe *pipe, struct host *host)
{
    struct socket_pipe *self = socket_of(pipe);
    leave_loop(self);
    if (host) {
        self->watch.system = system_of(host);
        watch_liveness(self);
    }
    return true;
}

/* Nagle's algorithm is off because we batch writes ourselves. Keepalive detects a vanished peer. */
static void tune_tcp(int descriptor)
{
    static const struct {
        int level, name, value;
    } options[] = {
        {IPPROTO_TCP, TCP_NODELAY, 1},   {SOL_SOCKET, SO_KEEPALIVE, 1},
        {IPPROTO_TCP, TCP_KEEPIDLE, 15}, {IPPROTO_TCP, TCP_KEEPINTVL, 5},
        {IPPROTO_TCP, TCP_KEEPCNT, 3},
    };
    for (size_t i = 0; i < count_of(options); i++)
        setsockopt(descriptor, options[i].level, options[i].name, &options[i].value, sizeof(int));
}

int tai_socket_adopt(struct system *system, int descriptor, const struct socket_address *peer,
                     bool has_dialed, struct pipe **pipe, struct error *error)
{
    static const struct pipe_ops ops = {.read = read_socket,
                                        .write = write_socket,
                                        .want = want,
                                        .connected = connected,
                                        .shutdown = shut_down,
                                        .peer = describe_peer,
                                        .has_hung_up = has_hung_up,
                                        .is_sending = is_sending,
                                        .close = close_socket,
                                        .move = move};
    struct socket_pipe *self = tai_alloc_zeroed(sizeof *self);
    if (!self) {
        close(descriptor);
        return tai_error_no_memory(error);
    }
    if (peer->as.any.sa_family != AF_UNIX)
        tune_tcp(descriptor);
    self->pipe.ops = &ops;
    self->watch = (struct watch){.system = system, .fire = fire, .descriptor = descriptor};
    self->liveness.descriptor = descriptor;
    self->peer = peer->as.six;
    self->has_dialed = has_dialed;
    self->is_remote = is_remote(peer);
    system->first->fork.pipes++;
    *pipe = &self->pipe;
    return TA_OK;
}

/* The socket joins the epoll instance at once, so that it cannot be taken a second time. */
int tai_socket_take(struct system *system, int descriptor, const struct inherited *socket,
                    bool has_dialed, struct pipe **pipe, struct error *error)
{
    descriptor = tai_inherited_take(descriptor, error);
    if (descriptor < 0 ||
        tai_socket_adopt(system, descriptor, &socket->peer, has_dialed, pipe, error) != TA_OK)
        return error->view.code;
    if (tai_watch_set(&socket_of(*pipe)->watch, EPOLLONESHOT))
        return TA_OK;
    int status = tai_system_error(error, "epoll");
    close_socket(*pipe);
    *pipe = NULL;
    return status;
}

/* An abstract name has a zero in place of its @, and no zero at its end. */
static int unix_address(const struct address *address, struct socket_address *sockaddr,
                        struct error *error)
{
    struct sockaddr_un *local = &sockaddr->as.local;
    size_t size = strlen(address->path);
    if (size - address->is_abstract >= sizeof local->sun_path)
        return tai_error_set(error, TA_EINVAL, "a Unix socket's %s has at most %zu bytes",
                             address->is_abstract ? "name" : "path", sizeof local->sun_path - 1);
    local->sun_family = AF_UNIX;
    memcpy(local->sun_path, address->path, size);
    sockaddr->size = sizeof *local;
    if (address->is_abstract)
        local->sun_path[0] = '\0';
    if (address->is_abstract && !address->is_padded)
        sockaddr->size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + size);
    return TA_OK;
}

int tai_socket_address(const struct address *address, struct socket_address *sockaddr,
                       struct error *error)
{
    memset(sockaddr, 0, sizeof *sockaddr);
    if (address->family == ADDRESS_IPV4) {
        sockaddr->as.four.sin_family = AF_INET;
        sockaddr->as.four.sin_port = htons(address->port);
        memcpy(&sockaddr->as.four.sin_addr, address->ip, sizeof sockaddr->as.four.sin_addr);
        sockaddr->size = sizeof sockaddr->as.four;
    } else if (address->family == ADDRESS_IPV6) {
        sockaddr->as.six.sin6_family = AF_INET6;
        sockaddr->as.six.sin6_port = htons(address->port);
        sockaddr->as.six.sin6_scope_id = address->scope;
        memcpy(&sockaddr->as.six.sin6_addr, address->ip, sizeof address->ip);
        sockaddr->size = sizeof sockaddr->as.six;
    } else {
        return unix_address(address, sockaddr, error);
    }
    return TA_OK;
}

int tai_socket_for(const struct address *address, struct socket_address *sockaddr,
                   struct error *error)
{
    if (tai_socket_address(address, sockaddr, error) != TA_OK)
        return -1;
    int descriptor = tai_descriptor_above_standard(
        socket(sockaddr->as.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (descriptor < 0)
        tai_system_error(error, NULL);
    return descriptor;
}

static int connect_inherited(struct system *system, int descriptor, struct pipe **pipe,
                             struct error *error)
{
    struct inherited socket;
    if (tai_inherited_inspect(system, descriptor, &socket, error) != TA_OK)
        return TA_EINVAL;
    if (socket.is_listening)
        return tai_error_set(error, TA_EINVAL, "descriptor %d is listening, and not connected",
                             descriptor);
    return tai_socket_take(system, descriptor, &socket, true, pipe, error);
}

int tai_sockets_connect(struct host *host, const struct address *address, struct pipe **pipe,
                        struct error *error)
{
    struct system *system = system_of(host);
    if (!system_is_usable(system, error))
        return error->view.code;
    if (address->family == ADDRESS_DESCRIPTOR)
        return connect_inherited(system, address->descriptor, pipe, error);
    struct socket_address sockaddr;
    int descriptor = tai_socket_for(address, &sockaddr, error);
    if (descriptor < 0)
        return error->view.code;
    int status = TA_OK;
    if (connect(descriptor, &sockaddr.as.any, sockaddr.size) != 0 && errno != EINPROGRESS)
        status = connecting_error(error);
    else if (address->is_abstract)
        status = tai_unix_access_check_listener(address->owner, descriptor, error);
    if (status == TA_OK)
        return tai_socket_adopt(system, descriptor, &sockaddr, true, pipe, error);
    close(descriptor);
    return status;
}
