/*
 * A fixed number of pipelined asks of one kind, with the defaults, for counting instructions.
 *
 *     rpc-asks server WORKLOAD               prints its port, and serves until SIGTERM
 *     rpc-asks client WORKLOAD COUNT URL     prints the nanoseconds an ask
 *     rpc-asks local WORKLOAD COUNT          the same, to an actor on the same loop
 *
 * Each workload has its own loop and its own step, so choosing one costs nothing for each ask.
 */
#include "service.h"

enum {
    WINDOW = 10000,
    CONNECTIONS = 1000,
    DEADLINE_MS = 60000,
    LIST_LINES = 100,
    LIST_DOUBLES = 1000,
    TEXT_BYTES = 1024,
    FIRST_CALL = 100000 /* from here on, every call's number has the same width on the wire */
};

#define UUID_ITEM "3f2b8c1e-7a54-4d09-b6e3-91c0d5a7f248"
#define ACCENT_ITEM "café widget"
#define SENTENCE \
    "Votre commande a été expédiée hier à Genève, et sera livrée dès lundi près de l'hôtel. "

typedef struct {
    ta_ctx *cx;
    const char *url;
    ta_ref(bench) server;
    int64_t sent;
    int64_t answered;
    int64_t end;
    struct order_parts parts;
    line lines[LIST_LINES];
    double doubles[LIST_DOUBLES];
    char text[TEXT_BYTES + 1];
} client;

static void fill_values(client *self)
{
    for (int i = 0; i < LIST_LINES; i++)
        self->lines[i] = line_of(0, i);
    for (int i = 0; i < LIST_DOUBLES; i++)
        self->doubles[i] = 20.1 + i / 7.0;
    memset(self->text, '.', TEXT_BYTES);
    size_t size = sizeof SENTENCE - 1;
    for (size_t at = 0; at + size <= TEXT_BYTES; at += size)
        memcpy(self->text + at, SENTENCE, size);
}

static inline int count_answer(client *self, const ta_error *error, bool is_right)
{
    bench_check(!error, error ? error->message : "");
    bench_check(is_right, "an answer");
    self->answered++;
    return TA_OK;
}

TA_STEP(got_integer, client, int64_t, (int64_t, expected))
{
    return count_answer(self, error, value == expected);
}

TA_STEP(got_double, client, double, (double, expected))
{
    return count_answer(self, error, value == expected);
}

TA_STEP(got_receipt, client, receipt, (int64_t, n))
{
    count_answer(self, error, true);
    check_receipt(n, value.id, value.total, value.amounts.items, value.amounts.count);
    return TA_OK;
}

/* Defines a function that asks until the window or the target is full. `ask` sees cx, to and n. */
#define PIPELINE(name, T, ask, step, capture)                                                    \
    static void name(client *self)                                                               \
    {                                                                                            \
        ta_ctx *cx = self->cx;                                                                   \
        ta_ref(bench) to = self->server;                                                         \
        int64_t end = self->end - self->answered > WINDOW ? self->answered + WINDOW : self->end; \
        int64_t n = self->sent;                                                                  \
        for (; n < end; n++) {                                                                   \
            ta_future(T) answer = ask;                                                           \
            if (ta_status(cx, answer) == TA_EFULL) {                                             \
                ta_cancel(cx, answer);                                                           \
                break;                                                                           \
            }                                                                                    \
            bench_check(ta_then(self, cx, answer, step, capture) == TA_LATER, "ta_then");        \
        }                                                                                        \
        self->sent = n;                                                                          \
    }

#define SUM_PIPELINE(name, ask) PIPELINE(name, int64_t, ask, got_integer, n + ADDEND)

#define FLAT_PIPELINE(name, item)                                                \
    PIPELINE(name, int64_t, bench_digest(cx, to, flat_of(n, item)), got_integer, \
             expected_answer(WORK_STRUCT, n) + (int64_t)sizeof item - (int64_t)sizeof FLAT_ITEM)

SUM_PIPELINE(send_sums, bench_sum(cx, to, n, ADDEND))
SUM_PIPELINE(send_deadlines, bench_sum(ta_within(cx, DEADLINE_MS), to, n, ADDEND))
SUM_PIPELINE(send_delegated, bench_delegate_sum(cx, to, n, ADDEND))
FLAT_PIPELINE(send_flats, FLAT_ITEM)
FLAT_PIPELINE(send_uuids, UUID_ITEM)
FLAT_PIPELINE(send_accents, ACCENT_ITEM)
PIPELINE(send_orders, receipt, bench_place(cx, to, order_of(n, &self->parts)), got_receipt, n)
PIPELINE(send_lines, double,
         bench_pick_line(cx, to, (ta_list(line)){self->lines, LIST_LINES}, (size_t)n % LIST_LINES),
         got_double, line_digest(&self->lines[n % LIST_LINES]))
PIPELINE(send_doubles, double,
         bench_pick_double(cx, to, (ta_list(double)){self->doubles, LIST_DOUBLES},
                           (size_t)n % LIST_DOUBLES),
         got_double, self->doubles[n % LIST_DOUBLES])
PIPELINE(send_texts, int64_t, bench_pick_byte(cx, to, self->text, (size_t)n % TEXT_BYTES),
         got_integer, (uint8_t)self->text[n % TEXT_BYTES])

static void wait_until_ready(ta_ctx *cx, ta_ref(bench) to)
{
    bench_check(ta_wait(cx, ta_ready(cx, to), NULL) == TA_OK, "ta_ready");
}

static ta_ref(bench) connections[CONNECTIONS];

static void open_connections(client *self)
{
    connections[0] = self->server;
    for (int i = 1; i < CONNECTIONS; i++) {
        connections[i] = bench_connect(self->cx, self->url);
        wait_until_ready(self->cx, connections[i]);
    }
}

/* One ask on each connection, once the last round has been answered. */
static void send_round(client *self)
{
    if (self->answered < self->sent)
        return;
    for (int i = 0; i < CONNECTIONS && self->sent < self->end; i++) {
        int64_t n = self->sent++;
        ta_future(int64_t) answer = bench_sum(self->cx, connections[i], n, ADDEND);
        bench_check(ta_then(self, self->cx, answer, got_integer, n + ADDEND) == TA_LATER,
                    "ta_then");
    }
}

static void take_reference(client *self)
{
    ta_ctx *cx = self->cx;
    bench_check(ta_wait(cx, bench_backend(cx, self->server), &self->server) == TA_OK, "backend");
    ta_retain(cx, self->server);
}

static int admit(void *user, ta_ctx *cx, const ta_call *call)
{
    ++*(int64_t *)user;
    return call->wants_answer ? TA_OK : ta_raise(cx, "bench.refused", "only asks are served");
}

static const struct ask_workload {
    const char *name;
    void (*send)(client *self);
    void (*prepare)(client *self);
    ta_intercept_fn *intercept;
} workloads[] = {
    {"sum", .send = send_sums},
    {"deadline", .send = send_deadlines},
    {"interceptor", .send = send_sums, .intercept = admit},
    {"reference", .send = send_sums, .prepare = take_reference},
    {"delegate", .send = send_delegated},
    {"struct", .send = send_flats},
    {"uuid", .send = send_uuids},
    {"accent", .send = send_accents},
    {"order", .send = send_orders},
    {"lines", .send = send_lines},
    {"doubles", .send = send_doubles},
    {"text", .send = send_texts},
    {"connections", .send = send_round, .prepare = open_connections},
};

static const struct ask_workload *workload_named(const char *name)
{
    for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++)
        if (strcmp(workloads[i].name, name) == 0)
            return &workloads[i];
    bench_check(false, "the workload's name");
    return NULL;
}

static int serve(ta_ctx *cx, const struct ask_workload *workload)
{
    static int64_t intercepted;
    ta_listen_options options = {.intercept = workload->intercept, .user = &intercepted};
    bench_check(ta_listen_with(cx, "tcp://127.0.0.1:0", service_spawn(cx), &options) == TA_OK,
                "ta_listen");
    bench_report(strtod(strrchr(ta_listener_url(cx, 0), ':') + 1, NULL));
    int status = ta_run(cx);
    bench_check(!workload->intercept || intercepted > 0, "the interceptor's calls");
    return status;
}

static double nanoseconds_an_ask(client *self, const struct ask_workload *workload, int64_t count)
{
    fill_values(self);
    wait_until_ready(self->cx, self->server);
    if (workload->prepare)
        workload->prepare(self);
    self->sent = self->answered = FIRST_CALL;
    self->end = FIRST_CALL + count;
    double start = bench_now();
    while (self->answered < self->end) {
        workload->send(self);
        if (self->answered < self->sent)
            ta_poll(self->cx, -1);
        else
            wait_until_ready(self->cx, self->server);
    }
    return (bench_now() - start) * 1e9 / (double)count;
}

int main(int argc, char **argv)
{
    static const char *const roles[] = {"server", "local", "client"};
    bench_check(argc >= 3 && argc <= 5 && strcmp(argv[1], roles[argc - 3]) == 0,
                "the arguments; see asks.c");
    const struct ask_workload *workload = workload_named(argv[2]);
    ta_ctx *cx = ta_open(NULL);
    bench_check(cx, "ta_open");
    if (argc == 3)
        return serve(cx, workload);

    static client self;
    self.cx = cx;
    self.url = argv[4];
    self.server = self.url ? bench_connect(cx, self.url) : service_spawn(cx);
    bench_report(nanoseconds_an_ask(&self, workload, strtoll(argv[3], NULL, 10)));
    return ta_close(cx) != TA_OK;
}
