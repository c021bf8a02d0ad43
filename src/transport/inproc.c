#include "transport/inproc.h"

#include <tellask/heap.h>

#define CAPACITY (32 * KIB)

struct inproc_pipe {
    struct pipe pipe;
    ta_ctx *cx;
    struct inproc_pipe *other; /* NULL once the other end has closed */
    struct task notify;
    unsigned wanted;
    bool has_reported_break;

    /* What the other end has written. */
    bool input_ended;
    size_t start;
    size_t size;
    uint8_t bytes[CAPACITY];
};

static struct inproc_pipe *self_of(struct pipe *pipe)
{
    return container_of(pipe, struct inproc_pipe, pipe);
}

static unsigned events_of(const struct inproc_pipe *self)
{
    unsigned possible = (self->start < self->size || self->input_ended ? PIPE_READ : 0U) |
                        (self->other && self->other->size < CAPACITY ? PIPE_WRITE : 0U);
    return (possible & self->wanted) |
           (!self->other && !self->has_reported_break ? PIPE_BROKEN : 0U);
}

static void notify_if_ready(struct inproc_pipe *self)
{
    if (self && events_of(self))
        task_queue(&self->cx->tasks, &self->notify);
}

static void notify(ta_ctx *cx, struct task *task)
{
    struct inproc_pipe *self = container_of(task, struct inproc_pipe, notify);
    unsigned events = events_of(self);
    if (!events)
        return;
    self->has_reported_break = !self->other;

    /*
     * The owner may close this end, so the next check is queued first. The flush then brings
     * `wanted` up to date.
     */
    task_queue(&cx->tasks, task);
    self->pipe.ready(self->pipe.owner, events);
    tai_loop_flush(cx);
}

static ptrdiff_t read_pipe(struct pipe *pipe, void *bytes, size_t size, struct error *error)
{
    (void)error;
    struct inproc_pipe *self = self_of(pipe);
    size = size_min(size, self->size - self->start);
    if (size == 0)
        return self->input_ended ? 0 : PIPE_AGAIN;
    memcpy(bytes, self->bytes + self->start, size);
    self->start += size;
    if (self->start == self->size) {
        self->start = 0;
        self->size = 0;
    }
    notify_if_ready(self->other);
    return (ptrdiff_t)size;
}

static ptrdiff_t write_pipe(struct pipe *pipe, const struct span *spans, size_t count,
                            struct error *error)
{
    struct inproc_pipe *other = self_of(pipe)->other;
    if (!other) {
        tai_error_set(error, TA_ELOST, "the peer has gone");
        return PIPE_FAILED;
    }
    size_t before = other->size;
    for (size_t i = 0; i < count; i++) {
        size_t size = size_min(spans[i].size, CAPACITY - other->size);
        memcpy(other->bytes + other->size, spans[i].bytes, size);
        other->size += size;
    }
    notify_if_ready(other);
    return other->size > before ? (ptrdiff_t)(other->size - before) : PIPE_AGAIN;
}

static int want(struct pipe *pipe, unsigned events, struct error *error)
{
    (void)error;
    self_of(pipe)->wanted = events;
    notify_if_ready(self_of(pipe));
    return TA_OK;
}

static void shut_down(struct pipe *pipe, const ta_error *cause)
{
    (void)cause;
    struct inproc_pipe *other = self_of(pipe)->other;
    if (other)
        other->input_ended = true;
    notify_if_ready(other);
}

static void describe_peer(struct pipe *pipe, struct pipe_peer *peer)
{
    (void)pipe;
    *peer = (struct pipe_peer){.address = "inproc", .uid = -1, .pid = -1};
}

static void close_pipe(struct pipe *pipe)
{
    struct inproc_pipe *self = self_of(pipe);
    if (self->other)
        self->other->other = NULL;
    shut_down(pipe, NULL);
    list_remove(&self->notify.link);
    ta_free(self);
}

bool tai_inproc_pair(ta_ctx *cx, struct pipe **first, struct pipe **second)
{
    static const struct pipe_ops ops = {.read = read_pipe,
                                        .write = write_pipe,
                                        .want = want,
                                        .shutdown = shut_down,
                                        .peer = describe_peer,
                                        .close = close_pipe};
    struct inproc_pipe *ends[] = {ta_alloc(sizeof(struct inproc_pipe)),
                                  ta_alloc(sizeof(struct inproc_pipe))};
    if (!ends[0] || !ends[1]) {
        ta_free(ends[0]);
        ta_free(ends[1]);
        return false;
    }
    for (size_t i = 0; i < 2; i++) {
        memset(ends[i], 0, offsetof(struct inproc_pipe, bytes));
        ends[i]->pipe.ops = &ops;
        ends[i]->cx = cx;
        ends[i]->other = ends[1 - i];
        ends[i]->notify.run = notify;
    }
    *first = &ends[0]->pipe;
    *second = &ends[1]->pipe;
    return true;
}
