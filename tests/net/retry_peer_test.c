/*
 * ta_retrying against a server process that dies during a call, and is started again.
 */
#include "support.h"

#include <sys/wait.h>
#include <tellask/retry.h>
#include <unistd.h>

#define till_METHODS                      \
    TA_ASK(int64_t, total, TA_IDEMPOTENT) \
    TA_ASK(int64_t, charge)
TA_INTERFACE(till);

enum { SERVERS = 3 };

/* A server answers with its number n, but dies in its n-th call. The last quits after one call. */
typedef struct {
    int64_t number;
    int64_t calls;
} mortal;
TA_ACTOR(mortal, till);

static int mortal_total(mortal *self, ta_ctx *cx, ta_promise(int64_t) reply)
{
    if (++self->calls == self->number)
        _exit(0);
    if (self->number == SERVERS)
        ta_quit(cx, 0);
    return ta_reply(cx, int64_t, reply, self->number);
}

static int mortal_charge(mortal *self, ta_ctx *cx, ta_promise(int64_t) reply)
{
    return mortal_total(self, cx, reply);
}

static void serve(const char *url, int64_t number)
{
    alarm(60);
    ta_ctx *cx = open_runtime(NULL);
    ta_listen(cx, url, ta_spawn(cx, mortal, &(mortal){.number = number}));
    _exit(ta_run(cx));
}

/* Once a byte comes on the pipe, it runs the servers, one after another. */
static void supervise(const char *url, int pipe)
{
    char go;
    if (read(pipe, &go, 1) != 1)
        _exit(1);
    for (int64_t number = 1; number <= SERVERS; number++) {
        pid_t server = fork();
        if (server == 0)
            serve(url, number);
        waitpid(server, NULL, 0);
    }
    _exit(0);
}

TEST(only_safe_calls_are_sent_again_to_a_server_that_comes_back)
{
    char url[64];
    int start[2];
    snprintf(url, sizeof url, "unix:@tellask-retry-%d", (int)getpid());
    assert_int_equal(pipe(start), 0);
    pid_t supervisor = fork();
    close(start[supervisor == 0]);
    if (supervisor == 0)
        supervise(url, start[0]);

    ta_ctx *cx = open_runtime(NULL);
    ta_ref(till) to = ta_connect_with(cx, till, ta_fmt(cx, "%s?resume=off", url),
                                      &(ta_connect_options){.timeout_ms = 50});
    ta_retry_policy policy = {.max_attempts = 2, .first_backoff_ms = 10, .max_backoff_ms = 40};
    int64_t number;
    assert_fails(cx, ta_wait(cx, till_charge(ta_retrying(cx, &policy), to), &number), TA_ENOTSENT,
                 "after 2 attempts");

    policy.max_attempts = 500;
    ta_future(int64_t) charge = till_charge(ta_retrying(cx, &policy), to);
    assert_int_equal(ta_wait(cx, till_total(cx, to), &number), TA_ENOTSENT);
    assert_int_equal(write(start[1], "", 1), 1);
    assert_fails(cx, ta_wait(cx, charge, &number), TA_ELOST, "went before it answered");
    assert_ok(ta_wait(cx, till_charge(ta_retrying(cx, &policy), to), &number));
    assert_int_equal(number, 2);

    assert_ok(ta_wait(cx, till_total(ta_retrying(cx, &policy), to), &number));
    assert_int_equal(number, 3);
    ta_close(cx);
    close(start[1]);
    assert_int_equal(waitpid(supervisor, NULL, 0), supervisor);
}
