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
#include <sys/timerfd.h>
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
    return system_of(host)->epoll;
}

static bool is_eager(struct host *host)
{
    return !list_is_empty(&system_of(host)->eager);
}

static void *run_passes(void *argument)
{
    struct runner *runner = argument;
    while (runner->pass(runner, true))
        continue;
    return NULL;
}

static bool start(struct host *host, struct runner *runner)
{
    return tai_thread_start(&system_of(host)->thread, run_passes, runner);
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
    tai_thread_pool_close(system);
    tai_log_stop_watching(system);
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
    tai_descriptors_reserve_standard();
    system->epoll = epoll_create1(EPOLL_CLOEXEC);
    system->wake = (struct watch){
        .system = system, .fire = on_wake, .descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    system->ticker =
        (struct watch){.system = system,
                       .fire = tai_liveness_tick,
                       .descriptor = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)};
    return system->epoll >= 0 && system->wake.descriptor >= 0 && system->ticker.descriptor >= 0 &&
           tai_watch_set(&system->wake, EPOLLIN) && tai_watch_set(&system->ticker, EPOLLIN);
}

static struct host *open_sibling(struct host *host);

/* The new system has no thread pool yet. */
static struct system *open_system(void)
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
        .listen = tai_sockets_listen,
        .connect = tai_sockets_connect,
        .stdio = tai_stdio_open,
        .watch_fd = tai_fd_watcher_open,
        .log = tai_log_write,
        .close = close_system,
        .may_spin = has_cores(),
    };
    gethostname(system->host.name, sizeof system->host.name - 1);
    list_init(&system->eager);
    list_init(&system->senders);
    list_init(&system->finished);
    system->first = system;
    for (size_t i = 0; i < HOST_LOCKS; i++)
        pthread_mutex_init(&system->locks[i], NULL);
    if (open_descriptors(system))
        return system;
    close_system(&system->host);
    return NULL;
}

static struct host *open_sibling(struct host *host)
{
    struct system *system = open_system();
    if (!system)
        return NULL;
    system->first = system_of(host)->first;
    system->workers = system->first->workers;
    return &system->host;
}

struct host *tai_io_open(size_t pool_threads)
{
    struct system *system = open_system();
    if (!system)
        return NULL;
    system->workers = tai_thread_pool_open(pool_threads);
    if (system->workers)
        return &system->host;
    close_system(&system->host);
    errno = ENOMEM;
    return NULL;
}
