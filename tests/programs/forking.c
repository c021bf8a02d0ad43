/*
 * forking URL STEP...: a server that forks and notifies as its arguments say. The steps run in
 * order. One that begins with "parent:" or "child:" is only for that side of the last fork. A step
 * that fails prints "STEP: MESSAGE", and the program goes on.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <tellask/tellask.h>
#include <unistd.h>

#define worker_METHODS                      \
    TA_ASK(int32_t, pid)                    \
    TA_ASK(int32_t, pid_later)              \
    TA_ASK(int32_t, spawn, (bool, returns)) \
    TA_TELL(block)
TA_INTERFACE(worker);

typedef struct {
    char unused;
} worker_impl;
TA_ACTOR(worker_impl, worker);

static void await_line(void)
{
    for (char byte; read(STDIN_FILENO, &byte, 1) == 1 && byte != '\n';)
        continue;
}

TA_TASK(find_pid, int32_t, (bool, blocks))
{
    if (blocks)
        await_line();
    *result = getpid();
    return TA_OK;
}

static int worker_impl_pid(worker_impl *self, ta_ctx *cx, ta_promise(int32_t) reply)
{
    (void)self;
    return ta_reply(cx, int32_t, reply, getpid());
}

static int worker_impl_pid_later(worker_impl *self, ta_ctx *cx, ta_promise(int32_t) reply)
{
    (void)self;
    return ta_forward(cx, reply, ta_offload(cx, find_pid, false));
}

/* The child either waits for a signal, or wrongly goes back to its parent's loop. */
static int worker_impl_spawn(worker_impl *self, ta_ctx *cx, ta_promise(int32_t) reply, bool returns)
{
    (void)self;
    pid_t child = fork();
    if (child == 0 && !returns)
        for (;;)
            pause();
    return ta_reply(cx, int32_t, reply, child);
}

static int worker_impl_block(worker_impl *self, ta_ctx *cx)
{
    (void)self;
    (void)cx;
    puts("blocked");
    await_line();
    return TA_OK;
}

TA_STEP(daemonize, char, void)
{
    return daemon(1, 1) != 0 || printf("pid %d\n", (int)getpid()) < 0;
}

static ta_ctx *cx;
static const char *url;
static ta_options options;
static ta_ref(worker) remote;
static const char *side = "";
static int outer_epoll;
static int ends[2];

static int ask(void)
{
    int32_t pid;
    int status = ta_wait(cx, worker_pid(cx, remote), &pid);
    if (status == TA_OK)
        printf("answer %d\n", (int)pid);
    return status;
}

static int listen_at(const char *place)
{
    ta_spawn_options last = {.loop = TA_LOOP(options.threads > 1)};
    return ta_listen_with(cx, place, ta_spawn_with(cx, worker_impl, NULL, &last),
                          &(ta_listen_options){.loop = TA_LOOP(0)});
}

/* Runs inside another event loop until standard input ends. */
static int run_embedded(void)
{
    epoll_ctl(outer_epoll, EPOLL_CTL_ADD, STDIN_FILENO, &(struct epoll_event){EPOLLIN, {.fd = 0}});
    for (struct epoll_event event = {0}; !(event.events & EPOLLHUP) && ta_poll(cx, 0) == TA_OK;)
        epoll_wait(outer_epoll, &event, 1, ta_timeout(cx));
    return TA_OK;
}

#define STEP(name, ...)            \
    if (strcmp(step, name) == 0) { \
        __VA_ARGS__;               \
        return TA_OK;              \
    }

/*
 * Older releases of AddressSanitizer do not release their own locks in a child. So with that, this
 * forks only while the other threads sleep.
 */
static pid_t fork_safely(void)
{
#ifdef __SANITIZE_ADDRESS__
    for (int awake = 2; awake > 1; poll(NULL, 0, 1)) {
        glob_t threads;
        glob("/proc/self/task/*/stat", 0, NULL, &threads);
        awake = 0;
        for (size_t i = 0; i < threads.gl_pathc; i++) {
            char state = 'R';
            FILE *file = fopen(threads.gl_pathv[i], "r");
            awake += !file || fscanf(file, "%*d (%*[^)]) %c", &state) != 1 || state != 'S';
            if (file)
                fclose(file);
        }
        globfree(&threads);
    }
#endif
    return fork();
}

static int run_step(const char *step)
{
    STEP("threads", options.threads = 2)
    STEP("no_notify", options.no_notify = true)
    STEP("open", cx = ta_open(&options))
    STEP("listen", return listen_at(url))
    STEP("connect", remote = worker_connect(cx, url))
    STEP("pair", socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
    STEP("listen_pair", close(ends[1]); return listen_at(ta_fmt(cx, "fd:%d", ends[0])))
    STEP("connect_pair", close(ends[0]); remote = worker_connect(cx, ta_fmt(cx, "fd:%d", ends[1])))
    STEP("ask", return ask())
    STEP("task", return ta_wait(cx, ta_offload(cx, find_pid, false), NULL))
    STEP("slow_task", ta_offload(cx, find_pid, true))
    STEP("fork", side = fork_safely() == 0 ? "child:" : "parent:")
    STEP("daemon", return daemon(0, 1))
    STEP("daemon_later", ta_then(NULL, cx, ta_after(cx, 0), daemonize))
    STEP("exec", execlp("true", "true", NULL))
    STEP("exit", _exit(0))
    STEP("reap", wait(NULL))
    STEP("await", await_line())
    STEP("close_all", for (int i = 3; i < 64; i++) close(i))
    STEP("say", printf("pid %d\n", (int)getpid()))
    STEP("notify", return ta_notify_ready(cx))
    STEP("embed", outer_epoll = epoll_create1(0);
         epoll_ctl(outer_epoll, EPOLL_CTL_ADD, ta_fd(cx), &(struct epoll_event){EPOLLIN, {0}}))
    STEP("run_embedded", return run_embedded())
    STEP("run", return ta_run(cx))
    STEP("poll", return ta_poll(cx, -1))
    STEP("flush", return ta_flush(cx))
    STEP("fd", return ta_fd(cx) < 0)
    STEP("attach", return !ta_attach(cx))
    STEP("close", return ta_close(cx))
    abort();
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    url = argv[1];
    options.hog_ms = 60000;
    for (int i = 2; i < argc; i++) {
        const char *colon = strchr(argv[i], ':');
        const char *step = colon ? colon + 1 : argv[i];
        if ((!colon || (*side && strncmp(argv[i], side, strlen(side)) == 0)) && run_step(step) != 0)
            printf("%s: %s\n", step, ta_last_error(cx)->message);
    }
    _exit(0); /* a leak checker would look for the threads of the parent */
}
