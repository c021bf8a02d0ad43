/*
 * What becomes of a host when its process forks.
 *
 * - The fork handlers change no descriptor, so a child that calls exec or exits disturbs nothing.
 *   They only mark each host. The first use of a marked host then calls tai_fork_recover.
 * - Until it has recovered, a child's host neither writes to a pipe nor changes the epoll instance,
 *   which it shares with its parent.
 * - A child gets a new epoll instance, and shares the listening sockets.
 * - A connection cannot be shared. The child gets the connections only if the parent exits without
 *   having used the host again. A counter in shared memory tells the child of such a use.
 * - Threads do not survive a fork. A host whose work was on other threads never recovers.
 */
#include "io/system.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* How long a child waits for a parent that neither exits nor uses the host. */
enum { PARENT_WAIT_MS = 1000, PARENT_POLL_MS = 2 };

static pthread_mutex_t systems_lock = PTHREAD_MUTEX_INITIALIZER;
static struct list systems = {&systems, &systems};

static struct system *system_at(struct list *node)
{
    return container_of(node, struct system, fork.link);
}

/* The fork handlers. */

/* Another event loop that watches our epoll instance would miss a new one. */
static bool has_unshareable(const struct system *system)
{
    return system->first->fork.pipes > 0 || system->fork.is_embedded;
}

static void lock_pools(bool is_locked)
{
    list_each (node, &systems)
        if (system_at(node) == system_at(node)->first)
            tai_thread_pool_lock(system_at(node)->workers, is_locked);
}

static void before_fork(void)
{
    pthread_mutex_lock(&systems_lock);
    lock_pools(true);
    int saved = errno;
    list_each (node, &systems) {
        struct system *system = system_at(node);
        if (system->fork.shared_uses || system->host.fork_role == FORK_CHILD ||
            !has_unshareable(system))
            continue;
        void *page = mmap(NULL, sizeof(atomic_uint), PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        system->fork.shared_uses = page == MAP_FAILED ? NULL : page;
    }
    errno = saved;
}

static void in_parent(void)
{
    list_each (node, &systems) {
        struct system *system = system_at(node);
        system->fork.count++;
        if (system->host.fork_role == FORK_NONE)
            system->host.fork_role = FORK_PARENT;
    }
    lock_pools(false);
    pthread_mutex_unlock(&systems_lock);
}

static const char *obstacle_of(const struct system *system, bool has_lost_jobs)
{
    if (system->first->fork.has_siblings)
        return "it had several loops (option threads, or ta_attach), and threads do not survive a "
               "fork; fork before ta_open";
    if (has_lost_jobs)
        return "a task or a name lookup was running on its thread pool, and threads do not survive "
               "a fork; fork before it starts or after it ends";
    return NULL;
}

/* A thread that is gone may have held any of the other locks. */
static void in_child(void)
{
    int saved = errno;
    tai_log_reset_in_child();
    tai_signals_reset_in_child();
    list_each (node, &systems) {
        struct system *system = system_at(node);
        bool has_lost_jobs = !tai_thread_pool_reset_in_child(system->workers);
        if (!system->host.fork_obstacle)
            system->host.fork_obstacle = obstacle_of(system, has_lost_jobs);
        system->host.fork_role = FORK_CHILD;
        system->fork.count++;
        system->fired_count = 0;
        for (size_t i = 0; i < HOST_LOCKS; i++)
            pthread_mutex_init(&system->locks[i], NULL);
    }
    lock_pools(false);
    errno = saved;
    pthread_mutex_unlock(&systems_lock);
}

static bool has_handlers;

static void register_handlers(void)
{
    has_handlers = pthread_atfork(before_fork, in_parent, in_child) == 0;
}

bool tai_fork_enroll(struct system *system)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_handlers);
    system->fork.owner = getpid();
    pthread_mutex_lock(&systems_lock);
    list_append(&systems, &system->fork.link);
    pthread_mutex_unlock(&systems_lock);
    return has_handlers;
}

/* The caller holds the lock. */
static void forget_shared_uses(struct system *system)
{
    if (system->fork.shared_uses)
        munmap((void *)system->fork.shared_uses, sizeof(atomic_uint));
    system->fork.shared_uses = NULL;
    system->fork.uses = 0;
}

void tai_fork_withdraw(struct system *system)
{
    pthread_mutex_lock(&systems_lock);
    list_remove(&system->fork.link);
    forget_shared_uses(system);
    pthread_mutex_unlock(&systems_lock);
}

/* Recovering in the child. */

/* A pidfd also shows a process that has exited and is not reaped yet. Linux has it since 5.3. */
static bool exits_within(pid_t process, int timeout_ms)
{
    int handle = (int)syscall(SYS_pidfd_open, process, 0);
    bool has_exited = poll(&(struct pollfd){handle, POLLIN, 0}, 1, timeout_ms) > 0;
    if (handle >= 0)
        close(handle);
    return has_exited || (kill(process, 0) != 0 && errno == ESRCH);
}

/* Returns true, in one child at most, if the owner has exited without using the host again. */
static bool succeed_owner(struct system *system, bool may_wait)
{
    struct fork_state *fork = &system->fork;
    unsigned uses = fork->uses;
    struct host *host = &system->host;
    uint64_t deadline = host->now(host) + (may_wait ? PARENT_WAIT_MS * (uint64_t)1000000 : 0);

    /* From a new PID namespace, the owner cannot be seen. */
    if (!fork->shared_uses || getpid() == 1)
        return false;
    while (!exits_within(fork->owner, may_wait ? PARENT_POLL_MS : 0))
        if (*fork->shared_uses != uses || host->now(host) >= deadline)
            return false;
    return atomic_compare_exchange_strong(fork->shared_uses, &uses, ++fork->uses);
}

/* No process ever removes these two from the epoll instance, so adding them changes nothing. */
static bool has_own_descriptors(const struct system *system)
{
    const int own[] = {system->wake.descriptor, system->ticker.descriptor};
    for (size_t i = 0; i < count_of(own); i++)
        if (epoll_ctl(system->epoll, EPOLL_CTL_ADD, own[i], &(struct epoll_event){0}) == 0 ||
            errno != EEXIST)
            return false;
    return true;
}

/* The numbers stay the same, because the program and the pool's threads may know them. */
static bool renew_descriptors(struct system *system)
{
    const int numbers[] = {system->epoll, system->wake.descriptor, system->ticker.descriptor};
    int fresh[count_of(numbers)];
    tai_descriptors_create(&fresh[0], &fresh[1], &fresh[2]);
    bool is_ok = true;
    for (size_t i = 0; i < count_of(numbers); i++) {
        is_ok = is_ok && fresh[i] >= 0 && dup3(fresh[i], numbers[i], O_CLOEXEC) >= 0;
        if (fresh[i] >= 0)
            close(fresh[i]);
    }
    return is_ok;
}

/* Returns what prevents it, or NULL. */
static const char *recover_child(struct system *system, bool may_wait)
{
    if (!has_own_descriptors(system))
        return "its descriptors were closed after the fork; close descriptors before ta_open";
    bool is_successor = has_unshareable(system) && succeed_owner(system, may_wait);
    if (!is_successor && system->fork.pipes > 0)
        return "it had open connections, and the parent has kept them; the parent must exit "
               "without using the runtime, or the child must open its own";
    if (!is_successor && !renew_descriptors(system))
        return "the child has run out of descriptors or memory";
    if (!is_successor && !tai_watch_restore_all(system))
        return "a descriptor that it was watching was closed after the fork";
    pthread_mutex_lock(&systems_lock);
    if (!is_successor)
        forget_shared_uses(system);
    system->fork.owner = getpid();
    system->host.fork_role = FORK_NONE;
    pthread_mutex_unlock(&systems_lock);
    tai_signals_take_again(system);
    system->host.wake(&system->host); /* the parent may have consumed a wakeup */
    return NULL;
}

static void note_use(struct system *system)
{
    pthread_mutex_lock(&systems_lock);
    if (system->fork.shared_uses)
        *system->fork.shared_uses = ++system->fork.uses;
    system->host.fork_role = FORK_NONE;
    pthread_mutex_unlock(&systems_lock);
}

int tai_fork_recover(struct host *host, bool may_wait, struct error *error)
{
    if (host->fork_role == FORK_PARENT)
        note_use(system_of(host));
    else if (host->fork_role == FORK_CHILD && !host->fork_obstacle)
        host->fork_obstacle = recover_child(system_of(host), may_wait);
    if (!host->fork_obstacle)
        return TA_OK;
    return error ? tai_error_set(error, TA_EINVAL, "the runtime cannot be used after fork(): %s",
                                 host->fork_obstacle)
                 : TA_EINVAL;
}
