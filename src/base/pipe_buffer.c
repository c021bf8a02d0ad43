#include "base/pipe_buffer.h"

#include "base/span.h"

void tai_pipe_buffer_drop(struct pipe_buffer *pending, size_t size)
{
    pending->start += size;
    if (pending->start < pending->buffer.size)
        return;
    tai_buffer_free(&pending->buffer);
    pending->start = 0;
}

size_t tai_pipe_buffer_take(struct pipe_buffer *pending, void *out, size_t room)
{
    struct span held = pipe_buffer_bytes(pending);
    size_t size = tai_spans_gather(&held, 1, 0, out, room);
    tai_pipe_buffer_drop(pending, size);
    return size;
}
