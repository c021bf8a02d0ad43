/*
 * Detects a TCP peer that has vanished while data to it is unacknowledged.
 *
 * Keepalive probes only idle connections, and the kernel retransmits for 15 minutes.
 * TCP_USER_TIMEOUT shortens that, but it also drops a live peer that reads slowly. So a socket that
 * has sent data is checked every few seconds. It has that timeout only while its peer is
 * unresponsive.
 */
#include "io/system.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
    TICKS_PER_CHECK = 5, /* a tick is a second */
    TIMEOUT_MS = 30000,
    MAX_WINDOW_PROBES = 2,
};

static void set_ticking(struct system *system, bool is_ticking)
{
    struct itimerspec period = {.it_interval.tv_sec = is_ticking, .it_value.tv_sec = is_ticking};
    timerfd_settime(system->ticker.descriptor, 0, &period, NULL);
}

static void enqueue(struct system *system, struct liveness *liveness)
{
    liveness->due_tick = system->ticks + TICKS_PER_CHECK;
    list_append(&system->senders, &liveness->link);
}

void tai_liveness_watch(struct system *system, struct liveness *liveness)
{
    if (list_is_empty(&system->senders))
        set_ticking(system, true);
    enqueue(system, liveness);
}

static bool is_unresponsive(int descriptor)
{
    struct tcp_info info;
    socklen_t size = sizeof info;
    if (getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &size) != 0)
        return false;
    return (info.tcpi_retransmits > 0 && info.tcpi_last_data_sent < info.tcpi_last_ack_recv) ||
           info.tcpi_probes > MAX_WINDOW_PROBES;
}

/* Returns false once all sent data has been acknowledged. */
static bool check(struct liveness *liveness)
{
    int unacknowledged = 0;
    ioctl(liveness->descriptor, TIOCOUTQ, &unacknowledged);
    bool needs_timeout = unacknowledged > 0 && is_unresponsive(liveness->descriptor);
    if (needs_timeout != liveness->has_timeout)
        setsockopt(liveness->descriptor, IPPROTO_TCP, TCP_USER_TIMEOUT,
                   &(int){needs_timeout ? TIMEOUT_MS : 0}, sizeof(int));
    liveness->has_timeout = needs_timeout;
    return unacknowledged > 0;
}

void tai_liveness_tick(struct watch *ticker, uint32_t events)
{
    (void)events;
    struct system *system = ticker->system;
    uint64_t ticks = 0;
    if (read(ticker->descriptor, &ticks, sizeof ticks) > 0)
        system->ticks += ticks;
    while (!list_is_empty(&system->senders)) {
        struct liveness *first = container_of(system->senders.next, struct liveness, link);
        if (first->due_tick > system->ticks)
            return;
        list_remove(&first->link);
        if (check(first))
            enqueue(system, first);
    }
    set_ticking(system, false);
}
