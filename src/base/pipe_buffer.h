/*
 * A pipe buffer: bytes that are appended at the end and consumed from the start.
 *
 * - Its memory is freed when the last byte is consumed. A zeroed one is empty.
 */
#ifndef BASE_PIPE_BUFFER_H
#define BASE_PIPE_BUFFER_H

#include "base/buffer.h"
#include "base/host.h"

struct pipe_buffer {
    struct buffer buffer;
    size_t start;
};

static inline size_t pipe_buffer_size(const struct pipe_buffer *pending)
{
    return pending->buffer.size - pending->start;
}

static inline struct span pipe_buffer_bytes(const struct pipe_buffer *pending)
{
    return (struct span){pipe_buffer_size(pending) ? pending->buffer.bytes + pending->start : NULL,
                         pipe_buffer_size(pending)};
}

SHARED void tai_pipe_buffer_drop(struct pipe_buffer *pending, size_t size);

/* Moves as many bytes as fit to `out`. Returns how many. */
SHARED size_t tai_pipe_buffer_take(struct pipe_buffer *pending, void *out, size_t room);

#endif
