/*
 * Standard input and output as one pipe. Each may be a pipe, a socket, a terminal or a file.
 *
 * epoll cannot watch a file. One is read on the pool; writing to one does not wait on a peer, so it
 * is done directly.
 */
#include "base/buffer.h"
#include "io/system.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <tellask/heap.h>
#include <unistd.h>

struct file_reader {
    struct job job;
    struct stdio_pipe *pipe; /* NULL if it closed while the job was out */
    int descriptor;
    bool busy;
    bool has_result;
    int failure;
    ssize_t size;
    size_t taken;
    uint8_t bytes[60 * KIB];
};

struct stdio_pipe {
    struct pipe pipe;
    struct watch in;
    struct watch out;
    struct file_reader *file; /* if the input is a file */
    int flags[2];             /* as we found them: the open files are shared with others */
    bool out_is_watched;
    unsigned wanted;
};

static struct stdio_pipe *stdio_of(struct pipe *pipe)
{
    return container_of(pipe, struct stdio_pipe, pipe);
}

static void read_file(struct job *job)
{
    struct file_reader *file = container_of(job, struct file_reader, job);
    file->size = read(file->descriptor, file->bytes, sizeof file->bytes);
    file->failure = errno;
}

static void free_file(struct job *job)
{
    struct file_reader *file = container_of(job, struct file_reader, job);
    close(file->descriptor);
    ta_free(file);
}

static void on_file_read(struct job *job)
{
    struct file_reader *file = container_of(job, struct file_reader, job);
    file->busy = false;
    file->has_result = true;
    file->taken = 0;
    if (file->pipe)
        tai_watch_set_eager(&file->pipe->in, file->pipe->wanted & PIPE_READ);
    else
        free_file(job);
}

static ptrdiff_t read_from_file(struct stdio_pipe *self, void *bytes, size_t size,
                                struct error *error)
{
    struct file_reader *file = self->file;
    struct host *host = &self->in.system->host;
    if (!file->has_result) {
        if (!file->busy && host->submit(host, &file->job, error) != TA_OK)
            return PIPE_FAILED;
        file->busy = true;
        tai_watch_set_eager(&self->in, false);
        return PIPE_AGAIN;
    }
    size = file->size > 0 ? size_min(size, (size_t)file->size - file->taken) : 0;
    memcpy(bytes, file->bytes + file->taken, size);
    file->taken += size;
    file->has_result = (ssize_t)file->taken < file->size;
    errno = file->failure;
    return tai_system_result(file->size < 0 ? -1 : (ssize_t)size, error);
}

static ptrdiff_t read_stdio(struct pipe *pipe, void *bytes, size_t size, struct error *error)
{
    struct stdio_pipe *self = stdio_of(pipe);
    if (self->file)
        return read_from_file(self, bytes, size, error);
    return tai_system_result(read(self->in.descriptor, bytes, size), error);
}

static ptrdiff_t write_stdio(struct pipe *pipe, const struct span *spans, size_t count,
                             struct error *error)
{
    struct iovec vectors[SPANS_A_WRITE];
    count = tai_system_vectors(vectors, spans, count);
    int descriptor = stdio_of(pipe)->out.descriptor;
    return tai_system_result(tai_signals_write_quietly(descriptor, vectors, count), error);
}

static int want(struct pipe *pipe, unsigned events, struct error *error)
{
    struct stdio_pipe *self = stdio_of(pipe);
    self->wanted = events;
    bool watching = true;
    if (!(events & PIPE_READ))
        tai_watch_stop(&self->in);
    else if (self->file)
        tai_watch_set_eager(&self->in, !self->file->busy);
    else
        watching = tai_watch_set(&self->in, EPOLLIN);

    if (self->out_is_watched)
        watching = watching && tai_watch_set(&self->out, events & PIPE_WRITE ? EPOLLOUT : 0);
    else
        tai_watch_set_eager(&self->out, events & PIPE_WRITE);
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

static void let_go(struct watch *watch, int flags)
{
    tai_watch_stop(watch);
    if (watch->descriptor < 0)
        return;
    fcntl(watch->descriptor, F_SETFL, flags);
    close(watch->descriptor);
    watch->descriptor = -1;
}

/* The reader of a pipe sees its end only when every descriptor for it is closed. */
static void shut_down(struct pipe *pipe, const ta_error *cause)
{
    (void)cause;
    struct stdio_pipe *self = stdio_of(pipe);
    if (!self->out_is_watched || shutdown(self->out.descriptor, SHUT_WR) == 0 ||
        isatty(self->out.descriptor))
        return;
    int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
    if (nowhere < 0)
        return;
    dup2(nowhere, STDOUT_FILENO);
    close(nowhere);
    let_go(&self->out, self->flags[1]);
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
    let_go(&self->out, self->flags[1]);
    let_go(&self->in, self->flags[0]);
    if (self->file && self->file->busy)
        self->file->pipe = NULL;
    else if (self->file)
        free_file(&self->file->job);
    ta_free(self);
}

/* Whether epoll can watch the descriptor; if so, it is made not to block. */
static bool try_watching(struct watch *watch, int flags)
{
    bool watchable = tai_watch_set(watch, 0);
    tai_watch_stop(watch);
    return watchable && fcntl(watch->descriptor, F_SETFL, flags | O_NONBLOCK) == 0;
}

static bool read_on_the_pool(struct stdio_pipe *self)
{
    self->file = tai_alloc_zeroed(sizeof *self->file);
    if (!self->file)
        return false;
    self->file->job = (struct job){.run = read_file, .done = on_file_read, .abandon = free_file};
    self->file->pipe = self;
    self->file->descriptor = self->in.descriptor;
    self->in.descriptor = -1;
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
    struct stdio_pipe *self = tai_alloc_zeroed(sizeof *self);
    if (!self)
        return tai_error_no_memory(error);
    self->pipe.ops = &ops;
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
    else if (!try_watching(&self->in, self->flags[0]) && !read_on_the_pool(self))
        status = tai_error_no_memory(error);
    if (status != TA_OK) {
        close_stdio(&self->pipe);
        return status;
    }
    self->out_is_watched = try_watching(&self->out, self->flags[1]);
    *pipe = &self->pipe;
    return TA_OK;
}
