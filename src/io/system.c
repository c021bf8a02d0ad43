/*
 * The Linux host: opening and closing it, its clocks, and its table of functions.
 */
#include "io/system.h"

#include "base/buffer.h"
#include "io/io.h"

#include <errno.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/random.h>
#include <tellask/heap.h>
#include <time.h>
#include <unistd.h>

static void wake(struct host *host)
{
    eventfd_write(system_of(host)->wake.descriptor, 1);
}

static void on_wake(struct watch *watch, uint32_t events)
{
    (void)events;
    eventfd_t count;
    eventfd_read(watch->descriptor, &count);
    tai_signals_deliver(watch->system);
    tai_thread_pool_deliver(watch->system);
}

static uint64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static uint64_t now(struct host *host)
{
    (void)host;
    return read_clock(CLOCK_MONOTONIC);
}

static uint64_t tick(struct host *host)
{
    (void)host;
    return read_clock(CLOCK_MONOTONIC_COARSE);
}

static int64_t date(struct host *host)
{
    (void)host;
    return (int64_t)(read_clock(CLOCK_REALTIME_COARSE) / 1000000);
}

static int descriptor_of(struct host *host)
{
    if (!system_is_usable(system_of(host), NULL))
        return -1;
    system_of(host)->fork.is_embedded = true;
    return system_of(host)->epoll;
}

static bool is_eager(struct host *host)
{
    return !list_is_empty(&system_of(host)->eager);
}

static void *run_passes(void *argument)
{
    struct system *system = argument;
    while (system->runner->pass(system->runner, true) && !system->host.is_stuck)
        continue;
    return NULL;
}

static bool start(struct host *host, struct runner *runner)
{
    system_of(host)->runner = runner;
    return tai_thread_start(&system_of(host)->thread, run_passes, system_of(host));
}

static void join(struct host *host)
{
    pthread_join(system_of(host)->thread, NULL);
}

static void set_lock(struct host *host, enum host_lock lock, bool is_locked)
{
    (is_locked ? pthread_mutex_lock : pthread_mutex_unlock)(&system_of(host)->first->locks[lock]);
}

static bool fill_randomly(struct host *host, void *bytes, size_t size)
{
    (void)host;
    for (size_t done = 0; done < size;) {
        ssize_t got = getrandom((char *)bytes + done, size - done, 0);
        if (got < 0 && errno != EINTR)
            return false;
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

static void close_system(struct host *host)
{
    struct system *system = system_of(host);
    int saved = errno;
    tai_log_stop_watching(system);
    tai_fork_withdraw(system);
    tai_thread_pool_close(system);
    if (system->notify_socket >= 0)
        close(system->notify_socket);
    if (system->ticker.descriptor >= 0)
        close(system->ticker.descriptor);
    if (system->wake.descriptor >= 0)
        close(system->wake.descriptor);
    if (system->epoll >= 0)
        close(system->epoll);
    for (size_t i = 0; i < HOST_LOCKS; i++)
        pthread_mutex_destroy(&system->locks[i]);
    ta_free(system);
    errno = saved;
}

static bool has_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) != 0 || CPU_COUNT(&cores) > 1;
}

static bool open_descriptors(struct system *system)
{
    system->notify_socket = -1;
    system->wake = (struct watch){.system = system, .fire = on_wake};
    system->ticker = (struct watch){.system = system, .fire = tai_liveness_tick};
    tai_descriptors_create(&system->epoll, &system->wake.descriptor, &system->ticker.descriptor);
    return system->epoll >= 0 && system->wake.descriptor >= 0 && system->ticker.descriptor >= 0 &&
           tai_watch_set(&system->wake, EPOLLIN) && tai_watch_set(&system->ticker, EPOLLIN);
}

static struct host *open_sibling(struct host *host);

/* `first` is NULL for the first sibling, which opens the thread pool. */
static struct host *open_system(struct system *first, size_t pool_threads)
{
    struct system *system = tai_alloc_zeroed(sizeof *system);
    if (!system) {
        errno = ENOMEM;
        return NULL;
    }
    system->host = (struct host){
        .now = now,
        .tick = tick,
        .date = date,
        .random = fill_randomly,
        .wait = tai_watch_wait,
        .wake = wake,
        .descriptor = descriptor_of,
        .is_eager = is_eager,
        .open_sibling = open_sibling,
        .start = start,
        .join = join,
        .lock = set_lock,
        .take_signals = tai_signals_take,
        .submit = tai_thread_pool_submit,
        .resolve = tai_resolve_name,
        .find_inherited = tai_inherited_find,
        .listen = tai_sockets_listen,
        .connect = tai_sockets_connect,
        .stdio = tai_stdio_open,
        .watch_fd = tai_fd_watcher_open,
        .log = tai_log_write,
        .has_manager = tai_notify_is_wanted,
        .notify = tai_notify_send,
        .recover = tai_fork_recover,
        .close = close_system,
        .may_spin = has_cores(),
    };
    gethostname(system->host.name, sizeof system->host.name - 1);
    list_init(&system->eager);
    list_init(&system->senders);
    list_init(&system->finished);
    list_init(&system->watches);
    system->first = first ? first : system;
    system->opener = first ? first->opener : getpid();
    for (size_t i = 0; i < HOST_LOCKS; i++)
        pthread_mutex_init(&system->locks[i], NULL);
    if (open_descriptors(system)) {
        system->workers = first ? first->workers : tai_thread_pool_open(pool_threads);
        if (system->workers && tai_fork_enroll(system))
            return &system->host;
        errno = ENOMEM;
    }
    close_system(&system->host);
    return NULL;
}

static struct host *open_sibling(struct host *host)
{
    struct system *first = system_of(host)->first;
    first->fork.has_siblings = true;
    return open_system(first, 0);
}

struct host *tai_io_open(size_t pool_threads)
{
    return open_system(NULL, pool_threads);
}
