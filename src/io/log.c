/*
 * The default log. It writes to standard error, and never blocks on the reader.
 *
 * - A line is written at once if there is room, so it survives an abort that follows.
 * - Otherwise it is queued in a backlog. All loops share the backlog, so lines keep their order.
 *   The backlog is written when there is room again, and at exit.
 * - When the backlog is full, lines are dropped. A notice in their place gives their number.
 * - A regular file is always writable, but its disk or server can stall. So a separate thread
 *   writes to it. Callers wait for that thread for at most FILE_WAIT_MS in any second.
 * - The open file description is shared with other processes, so its O_NONBLOCK is never changed.
 */
#include "io/system.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { EXIT_WAIT_MS = 10, FILE_WAIT_MS = 50 };

static struct {
    pthread_mutex_t lock;
    _Atomic pid_t process; /* the owner of these lines; a forked child drops them */
    size_t dropped;        /* since the last line of the backlog */
    size_t size;
    char text[64 * KIB];
} backlog = {.lock = PTHREAD_MUTEX_INITIALIZER};

/*
 * The thread that writes to a regular file. It exits when the backlog is empty, and uses its lock.
 */
static struct {
    enum { WRITER_NONE, WRITER_STARTING, WRITER_WRITING, WRITER_STALLED } state;
    pthread_cond_t has_changed; /* on the monotonic clock, once `flush` has run */
    uint64_t second;            /* on the monotonic clock */
    uint64_t waited_ms;         /* in that second */
} writer;

/* Writing. */

static bool wait_for_room(int timeout_ms)
{
    return poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, timeout_ms) > 0;
}

/* Reopening a pipe or terminal gives a file description whose O_NONBLOCK is private. */
static ssize_t write_to_device(const struct iovec *line)
{
    int own = open("/proc/self/fd/2", O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (own < 0 && !wait_for_room(0)) {
        errno = EAGAIN;
        return -1;
    }
    ssize_t written = tai_signals_write_quietly(own < 0 ? STDERR_FILENO : own, line, 1);
    int saved = errno;
    if (own >= 0)
        close(own);
    errno = saved;
    return written;
}

static ssize_t write_without_waiting(const struct iovec *line, mode_t type)
{
    if (S_ISSOCK(type))
        return send(STDERR_FILENO, line->iov_base, line->iov_len, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (S_ISFIFO(type) || isatty(STDERR_FILENO))
        return write_to_device(line);
    return tai_signals_write_quietly(STDERR_FILENO, line, 1);
}

/* The backlog. These functions need its lock. */

static bool append(const char *line)
{
    size_t room = sizeof backlog.text - backlog.size;
    size_t size = (size_t)snprintf(backlog.text + backlog.size, room, "tellask: %s\n", line);
    backlog.size += size < room ? size : 0;
    return size < room;
}

static void remove_written(size_t size)
{
    backlog.size -= size;
    memmove(backlog.text, backlog.text + size, backlog.size);
}

/* Adds the notice about dropped lines. Returns true if it added one. */
static bool append_notice(void)
{
    char notice[96];
    if (backlog.dropped == 0 || backlog.size > sizeof backlog.text / 2)
        return false;
    snprintf(notice, sizeof notice, "%zu log lines were dropped: standard error was not read",
             backlog.dropped);
    backlog.dropped = 0;
    return append(notice);
}

/* Each line is one write, which a pipe keeps atomic. A line is dropped if its write fails. */
static void write_lines(mode_t type)
{
    size_t done = 0;
    while (done < backlog.size) {
        char *start = backlog.text + done;
        size_t size = (size_t)((char *)memchr(start, '\n', backlog.size - done) - start) + 1;
        ssize_t written = write_without_waiting(&(struct iovec){start, size}, type);
        if (written < 0 && (errno == EAGAIN || errno == EINTR))
            break;
        done += written > 0 ? (size_t)written : size;
    }
    remove_written(done);
}

/* Other threads only append, so the start of the backlog can be written without the lock. */
static void *run_writer(void *unused)
{
    pthread_mutex_lock(&backlog.lock);
    writer.state = WRITER_WRITING;
    pthread_cond_broadcast(&writer.has_changed);
    while (backlog.size > 0 || append_notice()) {
        struct iovec lines = {backlog.text, backlog.size};
        pthread_mutex_unlock(&backlog.lock);
        ssize_t written = tai_signals_write_quietly(STDERR_FILENO, &lines, 1);
        pthread_mutex_lock(&backlog.lock);
        remove_written(written > 0 ? (size_t)written : lines.iov_len);
    }
    writer.state = WRITER_NONE;
    pthread_cond_broadcast(&writer.has_changed);
    pthread_mutex_unlock(&backlog.lock);
    return unused;
}

static uint64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

/* Returns false if the writer has not finished by the deadline. */
static bool wait_for_writer(uint64_t deadline_ms)
{
    struct timespec end = {(time_t)(deadline_ms / 1000), (long)(deadline_ms % 1000) * 1000000};
    while (writer.state != WRITER_NONE &&
           pthread_cond_timedwait(&writer.has_changed, &backlog.lock, &end) == 0)
        continue;
    return writer.state == WRITER_NONE;
}

/* If no thread can be started, the backlog waits for the next line. */
static void write_to_file(void)
{
    pthread_t thread;
    if (writer.state == WRITER_NONE && backlog.size > 0 &&
        tai_thread_start(&thread, run_writer, NULL)) {
        pthread_detach(thread);
        writer.state = WRITER_STARTING;
    }
    while (writer.state == WRITER_STARTING)
        pthread_cond_wait(&writer.has_changed, &backlog.lock);
    if (writer.state != WRITER_WRITING)
        return;
    uint64_t began = now_ms();
    writer.waited_ms = began / 1000 == writer.second ? writer.waited_ms : 0;
    writer.second = began / 1000;
    if (!wait_for_writer(began + FILE_WAIT_MS - writer.waited_ms))
        writer.state = WRITER_STALLED;
    writer.waited_ms += now_ms() - began;
}

static void begin_in_this_process(void)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&writer.has_changed, &attributes);
    pthread_condattr_destroy(&attributes);
    writer.state = WRITER_NONE;
    backlog.size = backlog.dropped = 0;
    backlog.process = getpid();
}

/* Returns true if no line is left waiting for room. */
static bool flush(void)
{
    if (backlog.process != getpid())
        begin_in_this_process();
    mode_t type = tai_descriptor_type(STDERR_FILENO);
    if (type_is_on_disk(type) || writer.state != WRITER_NONE) {
        write_to_file();
        return true;
    }
    write_lines(type);
    if (append_notice())
        write_lines(type);
    return backlog.size == 0;
}

/* This waits at most a second. After a fork or in a signal handler, the lock may never be freed. */
__attribute__((destructor)) static void flush_at_exit(void)
{
    uint64_t deadline = now_ms() + 1000;
    if (backlog.process != getpid())
        return;
    for (; pthread_mutex_trylock(&backlog.lock) != 0; poll(NULL, 0, 1))
        if (now_ms() >= deadline)
            return;
    while (backlog.size > 0 && !flush() && now_ms() < deadline)
        wait_for_room(EXIT_WAIT_MS);
    wait_for_writer(deadline);
    pthread_mutex_unlock(&backlog.lock);
}

/* Waiting on a loop for standard error to become writable. */

void tai_log_stop_watching(struct system *system)
{
    struct watch *watch = &system->log_room;
    if (!watch->registered)
        return;
    tai_watch_stop(watch);
    close(watch->descriptor);
}

static void on_room(struct watch *watch, uint32_t events)
{
    (void)events;
    pthread_mutex_lock(&backlog.lock);
    bool is_empty = flush();
    pthread_mutex_unlock(&backlog.lock);
    if (is_empty)
        tai_log_stop_watching(watch->system);
}

/* If this fails, the backlog waits for the next line. */
static void watch_for_room(struct system *system)
{
    struct watch *watch = &system->log_room;
    if (watch->registered)
        return;
    int copy = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    *watch = (struct watch){.system = system, .fire = on_room, .descriptor = copy};
    if (copy >= 0 && !tai_watch_set(watch, EPOLLOUT))
        close(copy);
}

void tai_log_reset_in_child(void)
{
    pthread_mutex_init(&backlog.lock, NULL);
}

void tai_log_write(struct host *host, const char *line)
{
    pthread_mutex_lock(&backlog.lock);
    flush();
    if (backlog.dropped > 0 || !append(line)) {
        backlog.dropped++;
        host->dropped_log_lines++;
    }
    bool is_empty = flush();
    pthread_mutex_unlock(&backlog.lock);
    if (!is_empty)
        watch_for_room(system_of(host));
}
