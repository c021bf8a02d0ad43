/*
 * Keeps descriptors 0 to 2 from being reused. If a socket became standard error, the log would go
 * to its peer.
 */
#include "io/system.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

/* A placeholder can be neither read nor written, so it still behaves as a closed descriptor. */
static void reserve_standard(void)
{
    int placeholder;
    do
        placeholder = open("/", O_PATH | O_CLOEXEC);
    while (placeholder >= 0 && placeholder <= STDERR_FILENO);
    if (placeholder >= 0)
        close(placeholder);
}

void tai_descriptors_create(int *epoll, int *wake, int *ticker)
{
    reserve_standard();
    *epoll = epoll_create1(EPOLL_CLOEXEC);
    *wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    *ticker = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
}

int tai_descriptor_above_standard(int descriptor)
{
    if (likely(descriptor < 0 || descriptor > STDERR_FILENO))
        return descriptor;
    int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int saved = errno;
    close(descriptor);
    reserve_standard();
    errno = saved;
    return moved;
}

mode_t tai_descriptor_type(int descriptor)
{
    struct stat file;
#ifdef STATX_TYPE /* musl has it since 1.2.5 */
    struct statx quick;
    if (statx(descriptor, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &quick) == 0)
        return quick.stx_mode & S_IFMT;
#endif

    /* Some sandboxes forbid statx. */
    return fstat(descriptor, &file) == 0 ? file.st_mode & S_IFMT : 0;
}
