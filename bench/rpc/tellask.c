/*
 * tellask, as shipped. Besides the modes of workload.h:
 *
 *     BENCH_SCHEME=http            replaces tcp in both URLs
 *     BENCH_URL=nats://host/name   replaces both URLs
 *     BENCH_QUERY=?dialect=plain   is added to the client's URL
 *     BENCH_LISTEN_QUERY=?cert=F   is added to the server's
 *     BENCH_ALLOCATIONS=1          the figure is allocations a call, both sides together
 *     the mode "idle"              opens WINDOW connections, and holds them until its input ends
 *     BENCH_STEADY=1               or answers their heartbeats until it is ended
 */
#include "service.h"

typedef struct {
    ta_ctx *cx;
    ta_ref(bench) server;
    struct plan plan;
    int64_t sent;
    int64_t answered;
    struct order_parts parts;
    uint8_t blob[BLOB_BYTES];
} client;

static ta_bytes blob_of(client *self, int64_t n)
{
    self->blob[BLOB_BYTES - 1] = (uint8_t)n;
    return (ta_bytes){self->blob, BLOB_BYTES};
}

static inline ta_future(int64_t) ask(client *self, int64_t n)
{
    if (self->plan.workload == WORK_SUM)
        return bench_sum(self->cx, self->server, n, ADDEND);
    if (self->plan.workload == WORK_STRUCT)
        return bench_digest(self->cx, self->server, flat_of(n, FLAT_ITEM));
    return bench_weigh(self->cx, self->server, blob_of(self, n));
}

static inline int tell(client *self, int64_t n)
{
    if (self->plan.workload == WORK_SUM)
        return bench_add(self->cx, self->server, n, ADDEND);
    if (self->plan.workload == WORK_STRUCT)
        return bench_file(self->cx, self->server, flat_of(n, FLAT_ITEM));
    return bench_store(self->cx, self->server, blob_of(self, n));
}

static int64_t answer_of(const client *self, ta_future(int64_t) future)
{
    int64_t answer;
    int status = ta_wait(self->cx, future, &answer);
    bench_check(status == TA_OK, ta_last_error(self->cx)->message);
    return answer;
}

static int64_t ask_and_wait(void *self, int64_t n)
{
    return answer_of(self, ask(self, n));
}

static void wait_for_room(const client *self)
{
    bench_check(ta_wait(self->cx, ta_ready(self->cx, self->server), NULL) == TA_OK, "ta_ready");
}

TA_STEP(answered, client, int64_t, (int64_t, n))
{
    bench_check(!error && value == expected_answer(self->plan.workload, n), "an answer");
    self->answered++;
    return TA_OK;
}

TA_STEP(placed, client, receipt, (int64_t, n))
{
    bench_check(!error, "a receipt");
    check_receipt(n, value.id, value.total, value.amounts.items, value.amounts.count);
    self->answered++;
    return TA_OK;
}

/* Each sends until it has to wait, and waits. */

static void send_asks(client *self)
{
    ta_ctx *cx = self->cx;
    for (; self->sent - self->answered < self->plan.window; self->sent++) {
        ta_future(int64_t) answer = ask(self, self->sent);
        if (ta_status(cx, answer) == TA_EFULL) {
            ta_cancel(cx, answer);
            break;
        }
        bench_check(ta_then(self, cx, answer, answered, self->sent) == TA_LATER, "ta_then");
    }
    ta_poll(cx, -1);
}

static void send_orders(client *self)
{
    ta_ctx *cx = self->cx;
    for (; self->sent - self->answered < self->plan.window; self->sent++) {
        ta_future(receipt) answer =
            bench_place(cx, self->server, order_of(self->sent, &self->parts));
        if (ta_status(cx, answer) == TA_EFULL) {
            ta_cancel(cx, answer);
            break;
        }
        bench_check(ta_then(self, cx, answer, placed, self->sent) == TA_LATER, "ta_then");
    }
    ta_poll(cx, -1);
}

static void send_tells(client *self)
{
    int status = TA_OK;
    for (int i = 0; i < 100000 && (status = tell(self, self->sent)) == TA_OK; i++)
        self->sent++;
    bench_check(status == TA_OK || status == TA_EFULL, "a tell");
    wait_for_room(self);
}

static double run_for(client *self, double seconds)
{
    bool tells = self->plan.mode == MODE_TELL;
    void (*asks)(client *) = self->plan.workload == WORK_ORDER ? send_orders : send_asks;
    int64_t first = self->sent;
    double start = bench_now();
    while (bench_now() - start < seconds)
        (tells ? send_tells : asks)(self);
    while (!tells && self->answered < self->sent)
        ta_poll(self->cx, -1);
    wait_for_room(self);
    int64_t total = answer_of(self, bench_total(self->cx, self->server));
    double rate = (double)(self->sent - first) / (bench_now() - start);
    bench_check(!tells || total == expected_total(self->plan.workload, self->sent), "the total");
    return rate;
}

static int64_t allocations_so_far(const client *self)
{
    int64_t servers = answer_of(self, bench_allocations(self->cx, self->server));
    return servers + service_allocations();
}

static double allocations_a_call(client *self)
{
    run_for(self, self->plan.seconds / 4);
    int64_t calls = self->sent;
    int64_t before = allocations_so_far(self);
    run_for(self, self->plan.seconds);
    int64_t after = allocations_so_far(self);
    return (double)(after - before) / (double)(self->sent - calls);
}

static void hold_connections(client *self, const char *url)
{
    for (int64_t n = 0; n < self->plan.window; n++) {
        self->server = bench_connect(self->cx, url);
        bench_check(ask_and_wait(self, n) == expected_answer(self->plan.workload, n), "an answer");
    }
    ta_wait(self->cx, ta_after(self->cx, 200), NULL);
    bench_report((double)self->plan.window);
    if (getenv("BENCH_STEADY"))
        ta_run(self->cx);
    else
        getchar();
    _Exit(0);
}

static const char *url_of(int port, const char *query)
{
    static char url[8192];
    const char *scheme = getenv("BENCH_SCHEME");
    if (getenv("BENCH_URL"))
        return getenv("BENCH_URL");
    snprintf(url, sizeof url, "%s://127.0.0.1:%d%s", scheme ? scheme : "tcp", port,
             query ? query : "");
    return url;
}

int main(int argc, char **argv)
{
    bool counts = getenv("BENCH_ALLOCATIONS");
    if (counts)
        service_count_allocations();
    ta_ctx *cx = ta_open(NULL);
    bench_check(cx, "ta_open");
    if (is_server(argc, argv)) {
        const char *url = url_of(0, getenv("BENCH_LISTEN_QUERY"));
        bench_check(ta_listen(cx, url, service_spawn(cx)) == TA_OK, "ta_listen");
        bench_report(strtod(strrchr(ta_listener_url(cx, 0), ':') + 1, NULL));
        return ta_run(cx);
    }

    static client self;
    self.cx = cx;
    self.plan = plan_of(argv);
    const char *url = url_of(self.plan.port, getenv("BENCH_QUERY"));
    if (strcmp(argv[4], "idle") == 0)
        hold_connections(&self, url);
    self.server = bench_connect(cx, url);
    wait_for_room(&self);
    if (self.plan.mode == MODE_RTT)
        bench_report(median_round_trip(&self.plan, ask_and_wait, &self));
    else
        bench_report(counts ? allocations_a_call(&self) : run_for(&self, self.plan.seconds));
    return ta_close(cx) != TA_OK;
}
