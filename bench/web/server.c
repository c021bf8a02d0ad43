/*
 * tellask behind HTTP, as shipped. It prints its port first.
 *
 *     web-server                    serves
 *     web-server SESSIONS IDLE_S    times each pass of its loop, as sessions grow and expire
 *
 * In the second form it serves until a line of input says that user0 and all after it have logged
 * in, and reports. It then stands still until the next line, which comes when all are due to
 * expire, lets them, and reports again.
 */
#include "../bench.h"

#include <poll.h>
#include <tellask/tellask.h>
#include <unistd.h>

#define account_METHODS TA_ASK(ta_str, whoami)
TA_INTERFACE(account);

#define site_METHODS                                          \
    TA_ASK(int64_t, sum, (int64_t, a), (int64_t, b))          \
    TA_ASK(bool, login, (ta_str, user))                       \
    TA_ASK(ta_ref(account), login_with_actor, (ta_str, user)) \
    TA_ASK(bool, logout)
TA_INTERFACE(site);

static long living_members;

typedef struct {
    ta_str *name;
} member;
TA_ACTOR(member, account, TA_ON_START(member_start, (ta_str, name)), TA_ON_STOP(member_stop));

static int member_start(member *self, ta_ctx *cx, ta_str name)
{
    self->name = ta_keep(cx, ta_str, name);
    bench_check(self->name, "ta_keep");
    living_members++;
    return TA_OK;
}

static void member_stop(member *self, ta_ctx *cx)
{
    ta_drop(cx, self->name);
    living_members--;
}

static int member_whoami(member *self, ta_ctx *cx, ta_promise(ta_str) reply)
{
    return ta_reply(cx, ta_str, reply, *self->name);
}

typedef struct {
    char unused;
} server;
TA_ACTOR(server, site);

static int server_sum(server *self, ta_ctx *cx, ta_promise(int64_t) reply, int64_t a, int64_t b)
{
    (void)self;
    return ta_reply(cx, int64_t, reply, a + b);
}

static int server_login(server *self, ta_ctx *cx, ta_promise(bool) reply, ta_str user)
{
    (void)self;
    int status = ta_login(cx, user, (ta_ref(void)){0});
    return status == TA_OK ? ta_reply(cx, bool, reply, true) : status;
}

static int server_login_with_actor(server *self, ta_ctx *cx, ta_promise(ta_ref(account)) reply,
                                   ta_str user)
{
    (void)self;
    ta_ref(account) own = ta_spawn_with(cx, member, NULL, NULL, user);
    int status = own.id ? ta_login(cx, user, own) : TA_ENOMEM;
    return status == TA_OK ? ta_reply(cx, ta_ref(account), reply, own) : status;
}

/* Answers whether there was a session. */
static int server_logout(server *self, ta_ctx *cx, ta_promise(bool) reply)
{
    (void)self;
    bool is_known = ta_caller(cx)->user;
    int status = is_known ? ta_logout(cx) : TA_OK;
    return status == TA_OK ? ta_reply(cx, bool, reply, is_known) : status;
}

/* The longest passes, in seconds. */
struct pauses {
    double cpu;
    double wall;
};

static double thread_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Gives ta_timeout, which is part of the pass because it sends what is queued. */
static int time_a_pass(ta_ctx *cx, struct pauses *longest)
{
    double wall = bench_now();
    double cpu = thread_seconds();
    bench_check(ta_poll(cx, 0) == TA_OK, "ta_poll");
    int timeout_ms = ta_timeout(cx);
    cpu = thread_seconds() - cpu;
    wall = bench_now() - wall;
    longest->cpu = cpu > longest->cpu ? cpu : longest->cpu;
    longest->wall = wall > longest->wall ? wall : longest->wall;
    return timeout_ms;
}

static void report(struct pauses longest)
{
    printf("%.3f %.3f\n", longest.cpu * 1e3, longest.wall * 1e3);
    fflush(stdout);
}

static size_t revoke_user(ta_ctx *cx, long number)
{
    char name[32];
    snprintf(name, sizeof name, "user%ld", number);
    return ta_revoke(cx, name);
}

static void grow(ta_ctx *cx)
{
    struct pauses longest = {0};
    struct pollfd inputs[] = {{STDIN_FILENO, POLLIN, 0}, {ta_fd(cx), POLLIN, 0}};
    while (!inputs[0].revents)
        poll(inputs, 2, time_a_pass(cx, &longest));
    bench_check(getchar() == '\n', "a line of input");
    bench_check(revoke_user(cx, 0) == 1, "the oldest session has lasted");
    report(longest);
}

/* A cookie is refused as soon as it is due, so it takes ta_revoke to show that a session is gone.
 */
static void expire(ta_ctx *cx, long sessions)
{
    enum { QUIET_MS = 500 };
    struct pauses longest = {0};
    struct pollfd input = {ta_fd(cx), POLLIN, 0};
    bench_check(getchar() == '\n', "a line of input");
    for (bool is_busy = true; is_busy;) {
        int timeout_ms = time_a_pass(cx, &longest);
        bool is_soon = timeout_ms >= 0 && timeout_ms < QUIET_MS;
        is_busy = poll(&input, 1, is_soon ? timeout_ms : QUIET_MS) != 0 || is_soon;
    }
    bench_check(living_members == 0, "every session's actor has stopped");
    for (long number = 0; number < sessions; number++)
        bench_check(revoke_user(cx, number) == 0, "every session has expired");
    report(longest);
}

int main(int argc, char **argv)
{
    bench_check(argc == 1 || argc == 3, "the arguments; see server.c");
    uint32_t idle_s = argc == 3 ? (uint32_t)strtoul(argv[2], NULL, 10) : 0;
    ta_ctx *cx = ta_open(&(ta_options){.session_idle_s = idle_s});
    bench_check(cx, "ta_open");
    bench_check(ta_listen(cx, "http://127.0.0.1:0/rpc", server_spawn(cx)) == TA_OK, "ta_listen");
    bench_report(strtod(strrchr(ta_listener_url(cx, 0), ':') + 1, NULL));
    if (argc == 1)
        return ta_run(cx);
    grow(cx);
    expire(cx, strtol(argv[1], NULL, 10));
    return ta_close(cx) != TA_OK;
}
