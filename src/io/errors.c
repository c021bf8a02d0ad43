/*
 * Converts errno, system call results and iovecs to and from the conventions of host.h.
 */
#include "io/system.h"

#include <errno.h>

int tai_system_error(struct error *error, const char *what)
{
    bool peer_went = errno == EPIPE || errno == ECONNRESET;
    int code = errno == ENOMEM ? TA_ENOMEM : peer_went ? TA_ELOST : TA_ESYSTEM;
    return tai_error_set(error, code, "%s%s%s", what ? what : "", what ? ": " : "",
                         strerror(errno));
}

ptrdiff_t tai_system_result(ssize_t result, struct error *error)
{
    if (likely(result >= 0))
        return result;
    if (errno == EAGAIN || errno == EINTR)
        return PIPE_AGAIN;
    tai_system_error(error, NULL);
    return PIPE_FAILED;
}

size_t tai_system_vectors(struct iovec *vectors, const struct span *spans, size_t count)
{
    count = size_min(count, SPANS_PER_WRITE);
    for (size_t i = 0; i < count; i++)
        vectors[i] = (struct iovec){(void *)spans[i].bytes, spans[i].size};
    return count;
}
