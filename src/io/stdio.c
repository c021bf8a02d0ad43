/*
 * Presents standard input and output as one pipe. Each may be a pipe, socket, terminal or file.
 *
 * - Regular files are read and written on the thread pool, because epoll cannot watch them and
 *   their disk or server can stall.
 * - Bytes count as written only after the write has completed, so closing loses none of them.
 */
#include "base/buffer.h"
#include "io/system.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <tellask/heap.h>
#include <unistd.h>

/* A regular file, with at most one read or write running on the pool. */
struct stdio_file {
    struct pool_job job;
    struct stdio_pipe *pipe; /* NULL if the pipe closed while the job was running */
    int descriptor;
    enum { FILE_IDLE, FILE_BUSY, FILE_HAS_RESULT } state;
    int failure;
    ssize_t size;
    size_t taken;
    uint8_t bytes[60 * KIB];
};

struct stdio_pipe {
    struct pipe pipe;
    struct watch in;
    struct watch out;
    struct stdio_file *in_file;  /* or NULL */
    struct stdio_file *out_file; /* or NULL */
    int flags[2];                /* the original flags, to restore: other processes share them */
    bool out_is_watched;
    unsigned wanted;
};

static struct stdio_pipe *stdio_of(struct pipe *pipe)
{
    return container_of(pipe, struct stdio_pipe, pipe);
}

/* Files. */

static void read_file(struct pool_job *job)
{
    struct stdio_file *file = container_of(job, struct stdio_file, job);
    file->size = read(file->descriptor, file->bytes, sizeof file->bytes);
    file->failure = errno;
}

static void write_file(struct pool_job *job)
{
    struct stdio_file *file = container_of(job, struct stdio_file, job);
    file->size = writev(file->descriptor, &(struct iovec){file->bytes, (size_t)file->size}, 1);
    file->failure = errno;
}

static void free_file(struct pool_job *job)
{
    struct stdio_file *file = container_of(job, struct stdio_file, job);
    close(file->descriptor);
    ta_free(file);
}

static void watch_files(struct stdio_pipe *self)
{
    if (self->in_file)
        tai_watch_set_eager(&self->in,
                            (self->wanted & PIPE_READ) && self->in_file->state != FILE_BUSY);
    if (self->out_file)
        tai_watch_set_eager(&self->out,
                            (self->wanted & PIPE_WRITE) && self->out_file->state != FILE_BUSY);
}

static void on_file_done(struct pool_job *job)
{
    struct stdio_file *file = container_of(job, struct stdio_file, job);
    file->state = FILE_HAS_RESULT;
    file->taken = 0;
    if (file->pipe)
        watch_files(file->pipe);
    else
        free_file(job);
}

static ptrdiff_t submit(struct stdio_file *file, struct error *error)
{
    struct host *host = &file->pipe->in.system->host;
    if (host->submit(host, &file->job, error) != TA_OK)
        return PIPE_FAILED;
    file->state = FILE_BUSY;
    watch_files(file->pipe);
    return PIPE_AGAIN;
}

/* Consumes up to `size` bytes of the job's result. */
static ptrdiff_t take_result(struct stdio_file *file, size_t size, struct error *error)
{
    size = file->size > 0 ? size_min(size, (size_t)file->size - file->taken) : 0;
    file->taken += size;
    file->state = (ssize_t)file->taken < file->size ? FILE_HAS_RESULT : FILE_IDLE;
    errno = file->failure;
    return tai_system_result(file->size < 0 ? -1 : (ssize_t)size, error);
}

static ptrdiff_t read_from_file(struct stdio_file *file, void *bytes, size_t size,
                                struct error *error)
{
    if (file->state != FILE_HAS_RESULT)
        return file->state == FILE_IDLE ? submit(file, error) : PIPE_AGAIN;
    const uint8_t *start = file->bytes + file->taken;
    ptrdiff_t taken = take_result(file, size, error);
    if (taken > 0)
        memcpy(bytes, start, (size_t)taken);
    return taken;
}

/* The caller offers unwritten bytes again, so an earlier job's result applies to these bytes. */
static ptrdiff_t write_to_file(struct stdio_file *file, const struct span *spans, size_t count,
                               struct error *error)
{
    if (file->state == FILE_BUSY)
        return PIPE_AGAIN;
    size_t size = 0;
    for (size_t i = 0; i < count && size < sizeof file->bytes; i++) {
        size_t part = size_min(spans[i].size, sizeof file->bytes - size);
        if (file->state == FILE_IDLE)
            memcpy(file->bytes + size, spans[i].bytes, part);
        size += part;
    }
    if (file->state == FILE_HAS_RESULT)
        return take_result(file, size, error);
    file->size = (ssize_t)size;
    return submit(file, error);
}

/* It takes ownership of the watch's descriptor. */
static struct stdio_file *open_file(struct stdio_pipe *self, struct watch *watch,
                                    void (*run)(struct pool_job *))
{
    struct stdio_file *file = tai_alloc_zeroed(sizeof *file);
    if (!file)
        return NULL;
    file->job = (struct pool_job){.run = run, .done = on_file_done, .abandon = free_file};
    file->pipe = self;
    file->descriptor = watch->descriptor;
    watch->descriptor = -1;
    return file;
}

static void close_file(struct stdio_file *file)
{
    if (file && file->state == FILE_BUSY)
        file->pipe = NULL;
    else if (file)
        free_file(&file->job);
}

/* The pipe. */

static ptrdiff_t read_stdio(struct pipe *pipe, void *bytes, size_t size, struct error *error)
{
    struct stdio_pipe *self = stdio_of(pipe);
    if (self->in_file)
        return read_from_file(self->in_file, bytes, size, error);
    return tai_system_result(read(self->in.descriptor, bytes, size), error);
}

static ptrdiff_t write_stdio(struct pipe *pipe, const struct span *spans, size_t count,
                             struct error *error)
{
    struct stdio_pipe *self = stdio_of(pipe);
    if (!system_is_usable(self->out.system, error))
        return PIPE_FAILED;
    if (self->out_file)
        return write_to_file(self->out_file, spans, count, error);
    struct iovec vectors[SPANS_PER_WRITE];
    count = tai_system_vectors(vectors, spans, count);
    return tai_system_result(tai_signals_write_quietly(self->out.descriptor, vectors, count),
                             error);
}

static int want(struct pipe *pipe, unsigned events, struct error *error)
{
    struct stdio_pipe *self = stdio_of(pipe);
    self->wanted = events;
    bool watching = true;
    if (!(events & PIPE_READ))
        tai_watch_stop(&self->in);
    else if (!self->in_file)
        watching = tai_watch_set(&self->in, EPOLLIN);

    if (self->out_is_watched)
        watching = watching && tai_watch_set(&self->out, events & PIPE_WRITE ? EPOLLOUT : 0);
    else if (!self->out_file)
        tai_watch_set_eager(&self->out, events & PIPE_WRITE);
    watch_files(self);
    return watching ? TA_OK : tai_system_error(error, "epoll");
}

static void fire_in(struct watch *watch, uint32_t events)
{
    (void)events;
    struct pipe *pipe = &container_of(watch, struct stdio_pipe, in)->pipe;
    pipe->ready(pipe->owner, PIPE_READ);
}

static void fire_out(struct watch *watch, uint32_t events)
{
    struct stdio_pipe *self = container_of(watch, struct stdio_pipe, out);
    bool broken = events & (EPOLLHUP | EPOLLERR);
    if (broken) {
        tai_watch_stop(watch);
        self->out_is_watched = false;
    }
    self->pipe.ready(self->pipe.owner, broken ? PIPE_BROKEN : PIPE_WRITE);
}

static void release_end(struct watch *watch, int flags)
{
    tai_watch_stop(watch);
    if (watch->descriptor < 0)
        return;
    if (system_is_usable(watch->system, NULL))
        fcntl(watch->descriptor, F_SETFL, flags);
    close(watch->descriptor);
    watch->descriptor = -1;
}

/* The reader of a pipe sees its end only when every descriptor for it is closed. */
static void shut_down(struct pipe *pipe, const ta_error *cause)
{
    (void)cause;
    struct stdio_pipe *self = stdio_of(pipe);
    if (!self->out_is_watched || !system_is_usable(self->out.system, NULL) ||
        shutdown(self->out.descriptor, SHUT_WR) == 0 || isatty(self->out.descriptor))
        return;
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (nowhere < 0)
        return;
    dup2(nowhere, STDOUT_FILENO);
    close(nowhere);
    release_end(&self->out, self->flags[1]);
    self->out_is_watched = false;
}

static void describe_peer(struct pipe *pipe, struct pipe_peer *peer)
{
    (void)pipe;
    *peer = (struct pipe_peer){.address = "stdio", .uid = -1, .pid = -1};
}

static void close_stdio(struct pipe *pipe)
{
    struct stdio_pipe *self = stdio_of(pipe);
    release_end(&self->out, self->flags[1]);
    release_end(&self->in, self->flags[0]);
    close_file(self->in_file);
    close_file(self->out_file);
    self->in.system->first->fork.pipes--;
    ta_free(self);
}

/* Returns whether epoll can watch the descriptor. If so, it makes the descriptor non-blocking. */
static bool try_watching(struct watch *watch, int flags)
{
    bool watchable = tai_watch_set(watch, 0);
    tai_watch_stop(watch);
    return watchable && fcntl(watch->descriptor, F_SETFL, flags | O_NONBLOCK) == 0;
}

/* False if memory runs out. */
static bool prepare_both_ends(struct stdio_pipe *self)
{
    if (!try_watching(&self->in, self->flags[0]) &&
        !(self->in_file = open_file(self, &self->in, read_file)))
        return false;
    if (type_is_on_disk(tai_descriptor_type(self->out.descriptor)))
        return (self->out_file = open_file(self, &self->out, write_file));
    self->out_is_watched = try_watching(&self->out, self->flags[1]);
    return true;
}

int tai_stdio_open(struct host *host, struct pipe **pipe, struct error *error)
{
    static const struct pipe_ops ops = {.read = read_stdio,
                                        .write = write_stdio,
                                        .want = want,
                                        .shutdown = shut_down,
                                        .peer = describe_peer,
                                        .close = close_stdio};
    if (!system_is_usable(system_of(host), error))
        return error->view.code;
    struct stdio_pipe *self = tai_alloc_zeroed(sizeof *self);
    if (!self)
        return tai_error_no_memory(error);
    self->pipe.ops = &ops;
    system_of(host)->first->fork.pipes++;
    struct watch *watches[] = {&self->in, &self->out};
    for (int i = 0; i < 2; i++) {
        self->flags[i] = fcntl(i, F_GETFL);
        *watches[i] = (struct watch){.system = system_of(host),
                                     .fire = i == STDIN_FILENO ? fire_in : fire_out,
                                     .descriptor = fcntl(i, F_DUPFD_CLOEXEC, 3)};
    }

    int status = TA_OK;
    if (self->in.descriptor < 0 || self->out.descriptor < 0)
        status = tai_system_error(error, "standard input or output");
    else if (!prepare_both_ends(self))
        status = tai_error_no_memory(error);
    if (status != TA_OK) {
        close_stdio(&self->pipe);
        return status;
    }
    *pipe = &self->pipe;
    return TA_OK;
}
