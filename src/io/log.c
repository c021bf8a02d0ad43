/*
 * The default log: standard error, without ever waiting for its reader.
 *
 * - A line is written at once if there is room, so it is out before an abort that follows.
 * - Otherwise it waits in a backlog, which all loops of the process share, so lines keep their
 *   order. The backlog is written when there is room again, and at exit.
 * - When the backlog is full, lines are dropped. A line in their place says how many.
 * - The open file is shared with other processes, so its O_NONBLOCK is left alone.
 */
#include "io/system.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { EXIT_WAIT_MS = 10, EXIT_WAITS = 100 };

static struct {
    pthread_mutex_t lock;
    pid_t process;  /* whose lines these are; a forked child must not repeat them */
    size_t dropped; /* since the last line of the backlog */
    size_t size;
    char text[64 * KIB];
} backlog = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* Writing. */

static bool wait_for_room(int timeout_ms)
{
    return poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, timeout_ms) > 0;
}

/* Opening a pipe or a terminal again gives a file whose O_NONBLOCK is ours alone. */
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

static ssize_t write_without_waiting(const struct iovec *line)
{
    struct stat file;
    if (fstat(STDERR_FILENO, &file) != 0)
        return -1;
    if (S_ISSOCK(file.st_mode))
        return send(STDERR_FILENO, line->iov_base, line->iov_len, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (S_ISFIFO(file.st_mode) || isatty(STDERR_FILENO))
        return write_to_device(line);
    return tai_signals_write_quietly(STDERR_FILENO, line, 1);
}

/* The backlog. Its lock is held. */

static bool append(const char *line)
{
    size_t room = sizeof backlog.text - backlog.size;
    size_t size = (size_t)snprintf(backlog.text + backlog.size, room, "tellask: %s\n", line);
    backlog.size += size < room ? size : 0;
    return size < room;
}

/* One line a write, since a pipe keeps that in one piece. After an error, the line is given up. */
static void write_lines(void)
{
    size_t done = 0;
    while (done < backlog.size) {
        char *start = backlog.text + done;
        size_t size = (size_t)((char *)memchr(start, '\n', backlog.size - done) - start) + 1;
        ssize_t written = write_without_waiting(&(struct iovec){start, size});
        if (written < 0 && (errno == EAGAIN || errno == EINTR))
            break;
        done += written > 0 ? (size_t)written : size;
    }
    backlog.size -= done;
    memmove(backlog.text, backlog.text + done, backlog.size);
}

/* True if nothing is left. */
static bool flush(void)
{
    if (backlog.process != getpid()) {
        backlog.process = getpid();
        backlog.size = backlog.dropped = 0;
    }
    write_lines();
    if (backlog.dropped > 0 && backlog.size <= sizeof backlog.text / 2) {
        char notice[96];
        snprintf(notice, sizeof notice, "%zu log lines were dropped: standard error was not read",
                 backlog.dropped);
        append(notice);
        backlog.dropped = 0;
        write_lines();
    }
    return backlog.size == 0;
}

/* It waits a second at most. In a forked child, the lock may be held for good. */
__attribute__((destructor)) static void flush_at_exit(void)
{
    if (pthread_mutex_trylock(&backlog.lock) != 0)
        return;
    for (int i = 0; backlog.size > 0 && !flush() && i < EXIT_WAITS; i++)
        wait_for_room(EXIT_WAIT_MS);
    pthread_mutex_unlock(&backlog.lock);
}

/* A loop's watch for room. */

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
