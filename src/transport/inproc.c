#include "transport/inproc.h"

#include <tellask/heap.h>

#define CAPACITY (32 * KIB)

struct end {
    struct pipe pipe;
    ta_ctx *cx;
    struct end *other; /* NULL once it has closed */
    struct task notify;
    unsigned wanted;
    bool told_broken;

    /* What the other end has written. */
    bool ended;
    size_t start;
    size_t size;
    uint8_t bytes[CAPACITY];
};

static struct end *end_of(struct pipe *pipe)
{
    return container_of(pipe, struct end, pipe);
}

static unsigned events_of(const struct end *end)
{
    unsigned possible = (end->start < end->size || end->ended ? PIPE_READ : 0U) |
                        (end->other && end->other->size < CAPACITY ? PIPE_WRITE : 0U);
    return (possible & end->wanted) | (!end->other && !end->told_broken ? PIPE_BROKEN : 0U);
}

static void review(struct end *end)
{
    if (end && events_of(end))
        task_queue(&end->cx->tasks, &end->notify);
}

static void notify(ta_ctx *cx, struct task *task)
{
    struct end *end = container_of(task, struct end, notify);
    unsigned events = events_of(end);
    if (!events)
        return;
    end->told_broken = !end->other;
    /* The owner may close this end, so the next look is queued first. Flushing settles `wanted`. */
    task_queue(&cx->tasks, task);
    end->pipe.ready(end->pipe.owner, events);
    tai_loop_flush(cx);
}

static ptrdiff_t read_end(struct pipe *pipe, void *bytes, size_t size, struct error *error)
{
    (void)error;
    struct end *end = end_of(pipe);
    size = size_min(size, end->size - end->start);
    if (size == 0)
        return end->ended ? 0 : PIPE_AGAIN;
    memcpy(bytes, end->bytes + end->start, size);
    end->start += size;
    if (end->start == end->size) {
        end->start = 0;
        end->size = 0;
    }
    review(end->other);
    return (ptrdiff_t)size;
}

static ptrdiff_t write_end(struct pipe *pipe, const struct span *spans, size_t count,
                           struct error *error)
{
    struct end *other = end_of(pipe)->other;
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
    review(other);
    return other->size > before ? (ptrdiff_t)(other->size - before) : PIPE_AGAIN;
}

static int want(struct pipe *pipe, unsigned events, struct error *error)
{
    (void)error;
    end_of(pipe)->wanted = events;
    review(end_of(pipe));
    return TA_OK;
}

static void shut_down(struct pipe *pipe, const ta_error *cause)
{
    (void)cause;
    struct end *other = end_of(pipe)->other;
    if (other)
        other->ended = true;
    review(other);
}

static void describe_peer(struct pipe *pipe, struct pipe_peer *peer)
{
    (void)pipe;
    *peer = (struct pipe_peer){.address = "inproc", .uid = -1, .pid = -1};
}

static void close_end(struct pipe *pipe)
{
    struct end *end = end_of(pipe);
    if (end->other)
        end->other->other = NULL;
    shut_down(pipe, NULL);
    list_remove(&end->notify.link);
    ta_free(end);
}

bool tai_inproc_pair(ta_ctx *cx, struct pipe **first, struct pipe **second)
{
    static const struct pipe_ops ops = {.read = read_end,
                                        .write = write_end,
                                        .want = want,
                                        .shutdown = shut_down,
                                        .peer = describe_peer,
                                        .close = close_end};
    struct end *ends[] = {ta_alloc(sizeof(struct end)), ta_alloc(sizeof(struct end))};
    if (!ends[0] || !ends[1]) {
        ta_free(ends[0]);
        ta_free(ends[1]);
        return false;
    }
    for (size_t i = 0; i < 2; i++) {
        memset(ends[i], 0, offsetof(struct end, bytes));
        ends[i]->pipe.ops = &ops;
        ends[i]->cx = cx;
        ends[i]->other = ends[1 - i];
        ends[i]->notify.run = notify;
    }
    *first = &ends[0]->pipe;
    *second = &ends[1]->pipe;
    return true;
}
