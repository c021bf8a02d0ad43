/*
 * Watches on descriptors, and the epoll wait that fires them.
 *
 * - A watch that has been stopped never fires, so its owner may free it at once.
 */
#include "io/system.h"

bool tai_watch_set(struct watch *watch, uint32_t events)
{
    if (watch->registered && watch->events == events)
        return true;
    struct epoll_event event = {events, {.ptr = watch}};
    int operation = watch->registered ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
    if (epoll_ctl(watch->system->epoll, operation, watch->descriptor, &event) != 0)
        return false;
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
    epoll_ctl(system->epoll, EPOLL_CTL_DEL, watch->descriptor, NULL);
    watch->registered = false;
    for (int i = 0; i < system->fired_count; i++)
        if (system->fired[i].data.ptr == watch)
            system->fired[i].data.ptr = NULL;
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

void tai_watch_wait(struct host *host, int timeout_ms)
{
    struct system *system = system_of(host);
    bool eager = !list_is_empty(&system->eager);
    system->fired_count =
        epoll_wait(system->epoll, system->fired, EVENTS_PER_WAIT, eager ? 0 : timeout_ms);
    for (int i = 0; i < system->fired_count; i++) {
        struct watch *watch = system->fired[i].data.ptr;
        if (watch)
            watch->fire(watch, system->fired[i].events);
    }
    system->fired_count = 0;
    if (eager)
        fire_eager(system);
}
