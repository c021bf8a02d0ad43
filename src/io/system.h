/*
 * The state that the files of src/io share: the epoll instance, and watches on descriptors.
 */
#ifndef IO_SYSTEM_H
#define IO_SYSTEM_H

#include "base/host.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/uio.h>

enum { EVENTS_PER_WAIT = 64 };

struct watch {
    struct system *system;
    void (*fire)(struct watch *watch, uint32_t events);
    struct list eager; /* linked while the watch fires on every wait */
    struct list link;  /* in the system's `watches`, while it is registered */
    int descriptor;
    uint32_t events;
    bool registered;
};

/* A TCP socket. It is in `senders` while some of its data may be unacknowledged. */
struct liveness {
    struct list link;
    uint64_t due_tick;
    int descriptor;
    bool has_timeout;
};

/* See fork.c. */
struct fork_state {
    struct list link;
    atomic_uint count;        /* of forks since the host was opened */
    pid_t owner;              /* the process that last used the host */
    atomic_uint *shared_uses; /* in memory that forked processes share; or NULL */
    unsigned uses;            /* its value, as this process left it */
    atomic_bool is_embedded;  /* the program has the epoll descriptor */

    /* These are kept in the first sibling. */
    atomic_size_t pipes;
    atomic_bool has_siblings;
};

struct system {
    struct host host;
    int epoll;
    struct watch wake;
    struct watch log_room; /* registered while log lines wait for standard error */
    struct watch ticker;   /* fires each second while there are senders */
    uint64_t ticks;
    struct list senders;
    struct list eager;
    struct list watches;
    struct system *first; /* the first sibling, which owns the locks and the pool */
    pthread_mutex_t locks[HOST_LOCKS];
    struct thread_pool *workers;
    struct list finished; /* completed jobs; guarded by the pool's lock */
    pthread_t thread;
    struct runner *runner; /* that the thread runs */
    struct fork_state fork;
    pid_t opener;      /* the process that opened it */
    int notify_socket; /* or -1 */
    void (*on_signal)(void *owner);
    void *signal_owner;

    struct epoll_event fired[EVENTS_PER_WAIT];
    int fired_count;
};

static inline struct system *system_of(struct host *host)
{
    return container_of(host, struct system, host);
}

/* Sets the events to watch. Errors and hangups fire even with none. A failure sets errno. */
bool tai_watch_set(struct watch *watch, uint32_t events);

/* An eager watch fires on every wait, with no events. It is for what epoll cannot watch. */
void tai_watch_set_eager(struct watch *watch, bool eager);

/* The watch will not fire again, even for an event that epoll has already returned. */
void tai_watch_stop(struct watch *watch);

/* Registers every watch again, with a new epoll instance. */
bool tai_watch_restore_all(struct system *system);

/* Waits for events, and fires their watches. */
void tai_watch_wait(struct host *host, int timeout_ms);

/* "<what>: <the text of errno>", as TA_ESYSTEM, TA_ELOST or TA_ENOMEM. `what` may be NULL. */
COLD int tai_system_error(struct error *error, const char *what);

/* Converts the result of a system call to that of a pipe's read or write. */
ptrdiff_t tai_system_result(ssize_t result, struct error *error);

/* Fills at most SPANS_A_WRITE vectors, and returns how many. */
size_t tai_system_vectors(struct iovec *vectors, const struct span *spans, size_t count);

/* acceptor.c, socket.c and resolve.c */
int tai_sockets_listen(struct host *host, const struct address *address, struct acceptor **acceptor,
                       struct error *error);
int tai_sockets_connect(struct host *host, const struct address *address, struct pipe **pipe,
                        struct error *error);
host_resolve tai_resolve_name;

/* inherited.c */
int tai_inherited_find(struct host *host, const char *name, struct addresses *found,
                       struct error *error);
bool tai_environment_number(const char *variable, uint64_t *number);

/* notify.c */
bool tai_notify_is_wanted(struct host *host, uint64_t *watchdog_us);
int tai_notify_send(struct host *host, const char *state, struct error *error);

/* fork.c */

/* Forks mark the system from now on. Withdraw it before it is freed, even if this fails. */
bool tai_fork_enroll(struct system *system);
void tai_fork_withdraw(struct system *system);

/* `error` may be NULL. */
COLD int tai_fork_recover(struct host *host, bool may_wait, struct error *error);

/* Call it before anything that the other side of a fork would notice. `error` may be NULL. */
static inline bool system_is_usable(struct system *system, struct error *error)
{
    return likely(atomic_load_explicit(&system->host.fork_role, memory_order_relaxed) ==
                  FORK_NONE) ||
           system->host.recover(&system->host, true, error) == TA_OK;
}

/* descriptors.c */

/* Creates the three descriptors of a system. Each is -1 on failure. */
void tai_descriptors_create(int *epoll, int *wake, int *ticker);

/* Moves a new descriptor above 2. Returns -1 on failure, or if it was given -1. */
int tai_descriptor_above_standard(int descriptor);

/* Returns the type bits of its mode, or 0. Unlike fstat, it never waits for a file server. */
mode_t tai_descriptor_type(int descriptor);

/* A write to such a file can block, and epoll cannot tell when. */
static inline bool type_is_on_disk(mode_t type)
{
    return S_ISREG(type) || S_ISBLK(type);
}

/* liveness.c */
void tai_liveness_watch(struct system *system, struct liveness *liveness);
void tai_liveness_tick(struct watch *ticker, uint32_t events);

/* log.c */
void tai_log_write(struct host *host, const char *line);
void tai_log_stop_watching(struct system *system);
void tai_log_reset_in_child(void);

/* stdio.c */
int tai_stdio_open(struct host *host, struct pipe **pipe, struct error *error);

/* signals.c */
void tai_signals_take(struct host *host, void (*handler)(void *owner), void *owner);
void tai_signals_deliver(struct system *system);

/* A forked child gives the signals back, and takes them again if it goes on with the loop. */
void tai_signals_reset_in_child(void);
void tai_signals_take_again(struct system *system);
ssize_t tai_signals_write_quietly(int descriptor, const struct iovec *vectors, size_t count);

/* fd_watcher.c */
int tai_fd_watcher_open(struct host *host, int descriptor, unsigned events,
                        struct fd_watcher **fd_watcher, struct error *error);

/* pool.c */

/* The new thread blocks all signals, so the program's threads get them. A failure sets errno. */
bool tai_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

struct thread_pool *tai_thread_pool_open(size_t max_threads);
int tai_thread_pool_submit(struct host *host, struct pool_job *job, struct error *error);
void tai_thread_pool_deliver(struct system *system);

/* The lock is held across a fork. The child forgets the threads; false if it has lost a job. */
void tai_thread_pool_lock(struct thread_pool *workers, bool is_locked);
bool tai_thread_pool_reset_in_child(struct thread_pool *workers);

/*
 * Call it for each sibling, after all have stopped waiting. The first one's call closes the pool.
 */
void tai_thread_pool_close(struct system *system);

#endif
