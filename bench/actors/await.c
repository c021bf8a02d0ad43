/*
 * actors-await step|await WINDOW COUNT prints the seconds that COUNT calls took. Each call's
 * handler makes one local ask, and WINDOW calls are under way at once.
 *
 * actors-await waiting 0 COUNT prints the bytes for each of COUNT waiting handlers, and then the
 * bytes for each that the process still holds once it is idle. Both include page tables.
 */
#include "../bench.h"

#include <tellask/tellask.h>

#define adder_METHODS                           \
    TA_ASK(int64_t, add, (int64_t, n))          \
    TA_ASK(int64_t, add_by_step, (int64_t, n))  \
    TA_ASK(int64_t, add_by_await, (int64_t, n)) \
    TA_ASK(int64_t, add_slowly, (int64_t, n))
TA_INTERFACE(adder);

enum { WAIT_MS = 2000, IDLE_MS = 12000 };

typedef struct {
    ta_ref(adder) next;
} relay;
TA_ACTOR(relay, adder, TA_ASYNC(add_by_await), TA_ASYNC(add_slowly));

static int relay_add(relay *self, ta_ctx *cx, ta_promise(int64_t) reply, int64_t n)
{
    (void)self;
    return ta_reply(cx, int64_t, reply, n + 1);
}

TA_STEP_OK(added, relay, int64_t, (ta_promise(int64_t), reply))
{
    return ta_reply(cx, int64_t, reply, value + 1);
}

static int relay_add_by_step(relay *self, ta_ctx *cx, ta_promise(int64_t) reply, int64_t n)
{
    return ta_then(self, cx, adder_add(cx, self->next, n), added, reply);
}

static int relay_add_by_await(relay *self, ta_ctx *cx, ta_promise(int64_t) reply, int64_t n)
{
    int64_t value;
    TA_TRY(ta_await(cx, adder_add(cx, self->next, n), &value));
    return ta_reply(cx, int64_t, reply, value + 1);
}

static int64_t waiting;

static int relay_add_slowly(relay *self, ta_ctx *cx, ta_promise(int64_t) reply, int64_t n)
{
    (void)self;
    waiting++;
    TA_TRY(ta_await(cx, ta_after(cx, WAIT_MS), NULL));
    waiting--;
    return ta_reply(cx, int64_t, reply, n + 2);
}

typedef struct {
    ta_future(int64_t) (*ask)(ta_ctx *cx, ta_ref(adder) to, int64_t n);
    ta_ref(adder) to;
    int64_t count;
    int64_t sent;
    int64_t answered;
} client;

static void send_one(client *self, ta_ctx *cx);

TA_STEP(answered, client, int64_t, (int64_t, n))
{
    bench_check(!error && value == n + 2, "the sum");
    self->answered++;
    if (self->sent < self->count)
        send_one(self, cx);
    return TA_OK;
}

static void send_one(client *self, ta_ctx *cx)
{
    int64_t n = self->sent++;
    ta_then(self, cx, self->ask(cx, self->to, n), answered, n);
}

static void finish(const client *self, ta_ctx *cx)
{
    while (self->answered < self->count)
        ta_poll(cx, -1);
}

static double held_bytes(void)
{
    return bench_status_bytes("VmRSS:") + bench_status_bytes("VmPTE:");
}

static void measure_waiting(client *self, ta_ctx *cx)
{
    double before = held_bytes();
    while (self->sent < self->count) {
        send_one(self, cx);
        if (self->sent % 100 == 0)
            ta_poll(cx, 0);
    }
    ta_poll(cx, 0);
    bench_check(waiting == self->count, "all handlers wait at once");
    bench_report((held_bytes() - before) / (double)self->count);
    finish(self, cx);
    ta_wait(cx, ta_after(cx, IDLE_MS), NULL);
    bench_report((held_bytes() - before) / (double)self->count);
}

int main(int argc, char **argv)
{
    bench_check(argc == 4, "usage: actors-await step|await|waiting WINDOW COUNT");
    ta_ctx *cx = ta_open(NULL);
    bench_check(cx, "ta_open");
    client caller = {.ask = strcmp(argv[1], "step") == 0    ? adder_add_by_step
                            : strcmp(argv[1], "await") == 0 ? adder_add_by_await
                                                            : adder_add_slowly,
                     .to = ta_spawn(cx, relay, &(relay){relay_spawn(cx)}),
                     .count = strtoll(argv[3], NULL, 10)};
    if (caller.ask == adder_add_slowly) {
        measure_waiting(&caller, cx);
        return ta_close(cx) != TA_OK;
    }
    double start = bench_now();
    for (long window = strtol(argv[2], NULL, 10); window > 0; window--)
        send_one(&caller, cx);
    finish(&caller, cx);
    bench_report(bench_now() - start);
    return ta_close(cx) != TA_OK;
}
