/*
 * ta_when: a future that ends when a file descriptor is ready. It keeps its loop alive until then.
 */
#include "actor/future/bind.h"

#include <tellask/future.h>
#include <tellask/heap.h>

_Static_assert((int)TA_READABLE == PIPE_READ && (int)TA_WRITABLE == PIPE_WRITE, "they are one");

struct descriptor_wait {
    struct producer producer;
    ta_ctx *cx;
    struct future *future;
    struct fd_watcher *fd_watcher;
};

static void on_ready(void *owner, unsigned events)
{
    struct descriptor_wait *wait = owner;
    tai_future_resolve(wait->cx, wait->future, ta_typeof(int), &(int){(int)events});
}

static void release_wait(ta_ctx *cx, struct producer *producer)
{
    struct descriptor_wait *wait = container_of(producer, struct descriptor_wait, producer);
    wait->fd_watcher->close(wait->fd_watcher);
    cx->sources--;
    ta_free(wait);
}

static int start_wait(ta_ctx *cx, struct future *future, int descriptor, int events)
{
    if (events <= 0 || events > (TA_READABLE | TA_WRITABLE))
        return loop_fail(cx, TA_EINVAL, "ta_when takes TA_READABLE, TA_WRITABLE or both");
    struct descriptor_wait *wait = ta_alloc(sizeof *wait);
    if (!wait)
        return tai_error_no_memory(&cx->error);
    *wait = (struct descriptor_wait){{release_wait}, cx, future, NULL};
    int status =
        cx->host->watch_fd(cx->host, descriptor, (unsigned)events, &wait->fd_watcher, &cx->error);
    if (status != TA_OK) {
        ta_free(wait);
        return status;
    }
    wait->fd_watcher->ready = on_ready;
    wait->fd_watcher->owner = wait;
    future_set_producer(future, &wait->producer);
    cx->sources++;
    return TA_OK;
}

ta_handle ta_raw_when(ta_ctx *given, int descriptor, int events)
{
    ta_ctx *cx = loop_of(given);
    struct future *future = tai_future_open(given, ta_typeof(int), false);
    if (future && future->state == FUTURE_PENDING &&
        start_wait(cx, future, descriptor, events) != TA_OK)
        tai_future_fail(cx, future, &cx->error.view);
    return future_handle(future);
}
