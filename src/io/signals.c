/*
 * Handles SIGINT and SIGTERM on request, and suppresses SIGPIPE.
 *
 * - Signal handlers are process-wide, so only the first host that asks gets them.
 * - A signal often arrives twice: timeout(1) sends it to its child and then to the process group.
 *   The duplicate must not interrupt cleanup. So the default action is restored only one second
 *   after a signal was caught.
 */
#include "io/system.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <time.h>

static const int taken[] = {SIGINT, SIGTERM};

static atomic_int wake_descriptor = -1;
static atomic_bool caught;
static atomic_llong duplicates_until; /* in milliseconds; 0 if none has been caught */
static struct sigaction replaced[count_of(taken)];

static long long now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (long long)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void on_late_signal(int number)
{
    if (now_ms() < atomic_load(&duplicates_until))
        return;
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    raise(number);
}

static void on_signal(int number)
{
    (void)number;
    int saved = errno;
    atomic_store(&duplicates_until, now_ms() + 1000);
    atomic_store(&caught, true);
    eventfd_write(atomic_load(&wake_descriptor), 1);
    errno = saved;
}

void tai_signals_take(struct host *host, void (*handler)(void *owner), void *owner)
{
    struct system *system = system_of(host);
    int nobody = -1;
    if (handler &&
        atomic_compare_exchange_strong(&wake_descriptor, &nobody, system->wake.descriptor)) {
        struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
        atomic_store(&caught, false);
        system->on_signal = handler;
        system->signal_owner = owner;
        for (size_t i = 0; i < count_of(taken); i++)
            sigaction(taken[i], &action, &replaced[i]);
    } else if (!handler && system->on_signal) {
        struct sigaction late = {.sa_handler = on_late_signal, .sa_flags = SA_RESTART};
        bool may_echo = now_ms() < atomic_load(&duplicates_until);
        for (size_t i = 0; i < count_of(taken); i++)
            sigaction(taken[i],
                      may_echo && replaced[i].sa_handler == SIG_DFL ? &late : &replaced[i], NULL);
        system->on_signal = NULL;
        atomic_store(&wake_descriptor, -1);
    }
}

/* An ignored signal stays ignored across exec. So our handler, which is now idle, stands for that.
 */
void tai_signals_reset_in_child(void)
{
    if (atomic_exchange(&wake_descriptor, -1) < 0)
        return;
    for (size_t i = 0; i < count_of(taken); i++)
        if (replaced[i].sa_handler != SIG_IGN)
            sigaction(taken[i], &replaced[i], NULL);
}

void tai_signals_take_again(struct system *system)
{
    void (*handler)(void *owner) = system->on_signal;
    system->on_signal = NULL;
    tai_signals_take(&system->host, handler, system->signal_owner);
}

void tai_signals_deliver(struct system *system)
{
    if (system->on_signal && atomic_exchange(&caught, false))
        system->on_signal(system->signal_owner);
}

/* Only sockets have MSG_NOSIGNAL. For other descriptors, SIGPIPE is blocked and then consumed. */
ssize_t tai_signals_write_quietly(int descriptor, const struct iovec *vectors, size_t count)
{
    sigset_t broken_pipe;
    sigset_t before;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, &before);

    ssize_t result = writev(descriptor, vectors, (int)count);
    int saved = errno;
    size_t whole = 0;
    for (size_t i = 0; i < count; i++)
        whole += vectors[i].iov_len;

    /* A partial write also raises SIGPIPE if the reader has gone. */
    if (result < 0 ? saved == EPIPE : (size_t)result < whole)
        sigtimedwait(&broken_pipe, NULL, &(struct timespec){0, 0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = saved;
    return result;
}
