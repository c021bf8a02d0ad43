/*
 * Watches on descriptors, and the epoll wait that fires them.
 *
 * - A watch that has been stopped never fires, so its owner may free it at once.
 */
#include "io/system.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

bool tai_watch_set(struct watch *watch, uint32_t events)
{
    if (watch->registered && watch->events == events)
        return true;
    if (!system_is_usable(watch->system, NULL)) {
        errno = EINVAL;
        return false;
    }
    struct epoll_event event = {events, {.ptr = watch}};
    int operation = watch->registered ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    if (epoll_ctl(watch->system->epoll, operation, watch->descriptor, &event) != 0)
        return false;
    if (!watch->registered)
        list_append(&watch->system->watches, &watch->link);
    watch->registered = true;
    watch->events = events;
    return true;
}

void tai_watch_set_eager(struct watch *watch, bool eager)
{
    if (!eager)
        list_remove(&watch->eager);
    else if (!list_is_linked(&watch->eager))
        list_append(&watch->system->eager, &watch->eager);
}

void tai_watch_stop(struct watch *watch)
{
    struct system *system = watch->system;
    list_remove(&watch->eager);
    if (!watch->registered)
        return;
    if (system_is_usable(system, NULL))
        epoll_ctl(system->epoll, EPOLL_CTL_DEL, watch->descriptor, NULL);
    list_remove(&watch->link);
    watch->registered = false;
    for (int i = 0; i < system->fired_count; i++)
        if (system->fired[i].data.ptr == watch)
            system->fired[i].data.ptr = NULL;
}

/* daemon() replaces standard input by /dev/null, which epoll rejects because it is always ready. */
bool tai_watch_restore_all(struct system *system)
{
    list_each (node, &system->watches) {
        struct watch *watch = container_of(node, struct watch, link);
        struct epoll_event event = {watch->events, {.ptr = watch}};
        if (epoll_ctl(system->epoll, EPOLL_CTL_ADD, watch->descriptor, &event) == 0)
            continue;
        if (errno != EPERM)
            return false;
        tai_watch_set_eager(watch, true);
    }
    return true;
}

static void fire_eager(struct system *system)
{
    struct list due;
    list_move(&due, &system->eager);
    for (struct list *link; (link = list_take(&due));) {
        struct watch *watch = container_of(link, struct watch, eager);
        list_append(&system->eager, link);
        watch->fire(watch, 0);
    }
}

/* The loop could only spin, and its other descriptors' numbers may name the program's files by now.
 */
static COLD void stop_process(void)
{
    fputs(
        "tellask: the program has closed a loop's descriptors; close descriptors before ta_open\n",
        stderr);
    abort();
}

void tai_watch_wait(struct host *host, int timeout_ms)
{
    struct system *system = system_of(host);
    if (!system_is_usable(system, NULL)) {
        host->is_stuck = true;
        return;
    }
    bool eager = !list_is_empty(&system->eager);
    system->fired_count =
        epoll_wait(system->epoll, system->fired, EVENTS_PER_WAIT, eager ? 0 : timeout_ms);
    if (unlikely(system->fired_count < 0) && (errno == EBADF || errno == EINVAL))
        stop_process();
    for (int i = 0; i < system->fired_count; i++) {
        struct watch *watch = system->fired[i].data.ptr;
        if (watch)
            watch->fire(watch, system->fired[i].events);
    }
    system->fired_count = 0;
    if (eager && system_is_usable(system, NULL))
        fire_eager(system);
}
