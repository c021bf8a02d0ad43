/*
 * `rpc-local COUNT WINDOW` asks an actor on the same loop for so many sums, with at most WINDOW in
 * flight, and prints the nanoseconds an ask. rust/src/actix.rs does the same with actix.
 *
 * Both send a window of asks, and send the next when all of its answers have been checked.
 */
#include "service.h"

typedef struct {
    ta_ref(bench) server;
    int64_t count;
    int64_t window;
    int64_t sent;
    int64_t answered;
} client;

static void send_window(client *self, ta_ctx *cx);

TA_STEP(answered, client, int64_t, (int64_t, n))
{
    bench_check(!error && value == n + ADDEND, "an answer");
    if (++self->answered == self->sent)
        send_window(self, cx);
    return TA_OK;
}

static void send_window(client *self, ta_ctx *cx)
{
    int64_t n = self->sent;
    self->sent = self->count - n > self->window ? n + self->window : self->count;
    for (; n < self->sent; n++) {
        ta_future(int64_t) answer = bench_sum(cx, self->server, n, ADDEND);
        bench_check(ta_then(self, cx, answer, answered, n) == TA_LATER, "ta_then");
    }
}

int main(int argc, char **argv)
{
    bench_check(argc == 3, "usage: rpc-local COUNT WINDOW");
    ta_ctx *cx = ta_open(NULL);
    bench_check(cx, "ta_open");
    client self = {
        .server = service_spawn(cx),
        .count = strtoll(argv[1], NULL, 10),
        .window = strtoll(argv[2], NULL, 10),
    };
    double start = bench_now();
    send_window(&self, cx);
    while (self.answered < self.count)
        ta_poll(cx, -1);
    bench_report((bench_now() - start) * 1e9 / (double)self.count);
    return ta_close(cx) != TA_OK;
}
