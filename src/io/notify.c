/*
 * The wire side of systemd's notification protocol: one datagram to NOTIFY_SOCKET for each state.
 *
 * - Sending never blocks. The socket is kept, so the watchdog is fed when descriptors have run out.
 */
#include "io/socket.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

bool tai_notify_is_wanted(struct host *host, uint64_t *watchdog_us)
{
    (void)host;
    uint64_t process;
    bool is_for_another =
        tai_environment_number("WATCHDOG_PID", &process) && process != (uint64_t)getpid();
    if (is_for_another || !tai_environment_number("WATCHDOG_USEC", watchdog_us))
        *watchdog_us = 0;
    const char *path = secure_getenv("NOTIFY_SOCKET");
    return path && *path;
}

int tai_notify_send(struct host *host, const char *state, struct error *error)
{
    struct system *system = system_of(host);
    const char *path = secure_getenv("NOTIFY_SOCKET");
    if (!path || (*path != '/' && *path != '@'))
        return tai_error_set(error, TA_EINVAL, "NOTIFY_SOCKET must begin with / or @");
    struct address address = {.family = ADDRESS_UNIX, .path = path, .is_abstract = *path == '@'};
    struct socket_address to;
    if (tai_socket_address(&address, &to, error) != TA_OK)
        return tai_error_prefix(error, "NOTIFY_SOCKET");
    if (system->notify_socket < 0)
        system->notify_socket = tai_descriptor_above_standard(
            socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (system->notify_socket >= 0 &&
        sendto(system->notify_socket, state, strlen(state), MSG_NOSIGNAL, &to.as.any, to.size) >= 0)
        return TA_OK;
    return errno == EAGAIN ? TA_LATER : tai_system_error(error, "NOTIFY_SOCKET");
}
