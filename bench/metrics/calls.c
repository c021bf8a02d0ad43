/*
 * A fixed number of pipelined asks over TCP, so that a server's work can be divided by it.
 *
 *     metrics-calls server                  prints its port, and serves
 *     metrics-calls client PORT RUN COUNT   prints nanoseconds a call: elapsed, and the server's
 * CPU
 *
 * The client changes between two methods after each RUN calls. BENCH_SLOW=1 is for a server under
 * Valgrind, where time would run out in every slice and send calls the long way.
 */
#include "../bench.h"

#include <tellask/tellask.h>

enum { WINDOW = 10000, ADDEND = 7 };

#define adder_METHODS                                 \
    TA_ASK(int64_t, sum, (int64_t, a), (int64_t, b))  \
    TA_ASK(int64_t, plus, (int64_t, a), (int64_t, b)) \
    TA_ASK(double, cpu_seconds)
TA_INTERFACE(adder);

typedef struct {
    char unused;
} server;
TA_ACTOR(server, adder);

static int server_sum(server *self, ta_ctx *cx, ta_promise(int64_t) reply, int64_t a, int64_t b)
{
    (void)self;
    return ta_reply(cx, int64_t, reply, a + b);
}

static int server_plus(server *self, ta_ctx *cx, ta_promise(int64_t) reply, int64_t a, int64_t b)
{
    return server_sum(self, cx, reply, a, b);
}

static int server_cpu_seconds(server *self, ta_ctx *cx, ta_promise(double) reply)
{
    (void)self;
    return ta_reply(cx, double, reply, (double)clock() / CLOCKS_PER_SEC);
}

typedef struct {
    ta_ctx *cx;
    ta_ref(adder) server;
    int64_t run;
    int64_t sent;
    int64_t answered;
} client;

TA_STEP(answered, client, int64_t, (int64_t, n))
{
    bench_check(!error && value == n + ADDEND, "an answer");
    self->answered++;
    return TA_OK;
}

static void send_asks(client *self, int64_t count)
{
    ta_ctx *cx = self->cx;
    for (; self->sent < count && self->sent - self->answered < WINDOW; self->sent++) {
        ta_future(int64_t) answer = self->sent / self->run % 2
                                        ? adder_plus(cx, self->server, self->sent, ADDEND)
                                        : adder_sum(cx, self->server, self->sent, ADDEND);
        if (ta_status(cx, answer) == TA_EFULL) {
            ta_cancel(cx, answer);
            return;
        }
        bench_check(ta_then(self, cx, answer, answered, self->sent) == TA_LATER, "ta_then");
    }
}

static double servers_cpu(const client *self)
{
    double seconds;
    bench_check(ta_wait(self->cx, adder_cpu_seconds(self->cx, self->server), &seconds) == TA_OK,
                "the server's CPU time");
    return seconds;
}

static void measure(client *self, int64_t count)
{
    double cpu = servers_cpu(self);
    double start = bench_now();
    while (self->answered < count) {
        send_asks(self, count);
        ta_poll(self->cx, -1);
    }
    double elapsed = bench_now() - start;
    printf("%.9g ", elapsed * 1e9 / (double)count);
    bench_report((servers_cpu(self) - cpu) * 1e9 / (double)count);
}

int main(int argc, char **argv)
{
    ta_ctx *cx = ta_open(&(ta_options){.hog_ms = getenv("BENCH_SLOW") ? 60000 : 0});
    bench_check(cx && (argc == 2 || argc == 5), "the arguments; see calls.c");
    if (argc == 2) {
        bench_check(ta_listen(cx, "tcp://127.0.0.1:0", server_spawn(cx)) == TA_OK, "ta_listen");
        bench_report(strtod(strrchr(ta_listener_url(cx, 0), ':') + 1, NULL));
        return ta_run(cx);
    }
    client self = {.cx = cx,
                   .server = adder_connect(cx, ta_fmt(cx, "tcp://127.0.0.1:%s", argv[2])),
                   .run = strtoll(argv[3], NULL, 10)};
    measure(&self, strtoll(argv[4], NULL, 10));
    return ta_close(cx) != TA_OK;
}
