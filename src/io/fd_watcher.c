/*
 * Watches one of the program's own descriptors.
 */
#include "base/buffer.h"
#include "io/system.h"

#include <errno.h>
#include <fcntl.h>
#include <tellask/heap.h>
#include <unistd.h>

struct system_fd_watcher {
    struct fd_watcher fd_watcher;
    struct watch watch;
    unsigned wanted;
    bool is_duplicate;
};

static void fire(struct watch *watch, uint32_t fired)
{
    struct system_fd_watcher *self = container_of(watch, struct system_fd_watcher, watch);
    unsigned events = (fired & EPOLLIN ? PIPE_READ : 0U) | (fired & EPOLLOUT ? PIPE_WRITE : 0U);
    self->fd_watcher.ready(self->fd_watcher.owner, events ? events : self->wanted);
}

static void close_fd_watcher(struct fd_watcher *fd_watcher)
{
    struct system_fd_watcher *self = container_of(fd_watcher, struct system_fd_watcher, fd_watcher);
    tai_watch_stop(&self->watch);
    if (self->is_duplicate)
        close(self->watch.descriptor);
    ta_free(self);
}

/* epoll accepts a descriptor only once. It rejects regular files, which are always ready. */
static bool start(struct system_fd_watcher *self)
{
    uint32_t events =
        (self->wanted & PIPE_READ ? EPOLLIN : 0U) | (self->wanted & PIPE_WRITE ? EPOLLOUT : 0U);
    if (tai_watch_set(&self->watch, events))
        return true;
    if (errno == EPERM)
        tai_watch_set_eager(&self->watch, true);
    if (errno != EEXIST)
        return errno == EPERM;
    self->watch.descriptor = fcntl(self->watch.descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    self->is_duplicate = self->watch.descriptor >= 0;
    return self->is_duplicate && tai_watch_set(&self->watch, events);
}

int tai_fd_watcher_open(struct host *host, int descriptor, unsigned events,
                        struct fd_watcher **fd_watcher, struct error *error)
{
    struct system_fd_watcher *self = tai_alloc_zeroed(sizeof *self);
    if (!self)
        return tai_error_no_memory(error);
    self->fd_watcher.close = close_fd_watcher;
    self->watch = (struct watch){.system = system_of(host), .fire = fire, .descriptor = descriptor};
    self->wanted = events;
    *fd_watcher = &self->fd_watcher;
    if (start(self))
        return TA_OK;
    int status = tai_system_error(error, "cannot watch the descriptor");
    close_fd_watcher(&self->fd_watcher);
    return status;
}
