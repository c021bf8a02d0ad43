/*
 * One side of a large message, with the default options.
 *
 *     codec-large serve LOOP    prints its TCP and its HTTP port, and serves from an actor on LOOP
 *     codec-large ask URL       asks for one dynamic value, and prints its number of items
 *
 * Both then wait to be told to end: the server by a call of `report`, and the client by its answer.
 * They print the longest time between two ticks of a loop's timer, in seconds of that thread's CPU
 * time and of the clock, and then the bytes by which their resident memory has grown at its peak.
 */
#include "../bench.h"

#include <stdatomic.h>
#include <tellask/tellask.h>

TA_SET(id_set, int64_t);
TA_MAP(tally, ta_str, int32_t);
TA_STRUCT(point, (int32_t, x), (int32_t, y), (ta_str, label));
TA_STRUCT(node, (int32_t, id), (ta_pointer(node), next));
TA_SET(point_set, point);

#define sampler_METHODS                                           \
    TA_ASK(int64_t, sum, (int64_t, a), (int64_t, b))              \
    TA_ASK(size_t, any, (ta_value, value))                        \
    TA_ASK(size_t, ints, (ta_list(int64_t), all))                 \
    TA_ASK(size_t, doubles, (ta_list(double), all))               \
    TA_ASK(size_t, points, (ta_list(point), all))                 \
    TA_ASK(size_t, one_point, (point, one))                       \
    TA_ASK(size_t, nodes, (ta_list(ta_pointer(node)), all))       \
    TA_ASK(size_t, set, (id_set, all))                            \
    TA_ASK(size_t, struct_set, (point_set, all))                  \
    TA_ASK(size_t, map, (tally, all))                             \
    TA_ASK(size_t, text, (ta_str, all))                           \
    TA_ASK(size_t, blob, (ta_bytes, all))                         \
    TA_ASK(size_t, stream, (ta_stream(int64_t), all))             \
    TA_ASK(ta_value, echo_any, (ta_value, value))                 \
    TA_ASK(ta_list(int64_t), echo_ints, (ta_list(int64_t), all))  \
    TA_ASK(ta_list(double), echo_doubles, (ta_list(double), all)) \
    TA_ASK(id_set, echo_set, (id_set, all))                       \
    TA_ASK(tally, echo_map, (tally, all))                         \
    TA_ASK(ta_str, echo_text, (ta_str, all))                      \
    TA_ASK(ta_bytes, echo_blob, (ta_bytes, all))                  \
    TA_TELL(report)
TA_INTERFACE(sampler);

/* The longest times between two ticks, in nanoseconds, of any loop. */
static _Atomic uint64_t longest_cpu;
static _Atomic uint64_t longest_wall;
static double resident_at_start;

static void note(clockid_t clock, uint64_t *last, _Atomic uint64_t *longest)
{
    struct timespec time;
    clock_gettime(clock, &time);
    uint64_t now = (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
    uint64_t gap = *last > 0 ? now - *last : 0;
    uint64_t known = *longest;
    while (gap > known && !atomic_compare_exchange_weak(longest, &known, gap))
        continue;
    *last = now;
}

static void tick(void)
{
    static _Thread_local uint64_t cpu;
    static _Thread_local uint64_t wall;
    note(CLOCK_THREAD_CPUTIME_ID, &cpu, &longest_cpu);
    note(CLOCK_MONOTONIC, &wall, &longest_wall);
}

static void print_figures(void)
{
    tick();
    printf("%.4f %.4f %.0f\n", (double)longest_cpu / 1e9, (double)longest_wall / 1e9,
           bench_status_bytes("VmHWM:") - resident_at_start);
    fflush(stdout);
}

TA_STEP(ticked, void, void)
{
    if (error)
        return TA_OK;
    tick();
    return ta_then(self, cx, ta_after(cx, 1), ticked);
}

static int start_ticking(void *self, ta_ctx *cx)
{
    tick();
    return ta_then(self, cx, ta_after(cx, 1), ticked) == TA_LATER ? TA_OK : TA_EFAILED;
}

typedef struct {
    char unused;
} server;
TA_ACTOR(server, sampler, TA_ON_START(server_start));

static int server_start(server *self, ta_ctx *cx)
{
    return start_ticking(self, cx);
}

static int server_sum(server *self, ta_ctx *cx, ta_promise(int64_t) reply, int64_t a, int64_t b)
{
    (void)self;
    return ta_reply(cx, int64_t, reply, a + b);
}

#define ANSWER(method, T, R, result)                                                   \
    static int server_##method(server *self, ta_ctx *cx, ta_promise(R) reply, T given) \
    {                                                                                  \
        (void)self;                                                                    \
        (void)given;                                                                   \
        return ta_reply(cx, R, reply, result);                                         \
    }

ANSWER(any, ta_value, size_t, given.count)
ANSWER(ints, ta_list(int64_t), size_t, given.count)
ANSWER(doubles, ta_list(double), size_t, given.count)
ANSWER(points, ta_list(point), size_t, given.count)
ANSWER(one_point, point, size_t, (size_t)given.x)
ANSWER(nodes, ta_list(ta_pointer(node)), size_t, given.count)
ANSWER(set, id_set, size_t, given.count)
ANSWER(struct_set, point_set, size_t, given.count)
ANSWER(map, tally, size_t, given.count)
ANSWER(text, ta_str, size_t, strlen(given))
ANSWER(blob, ta_bytes, size_t, given.size)
ANSWER(stream, ta_stream(int64_t), size_t, 1)
ANSWER(echo_any, ta_value, ta_value, given)
ANSWER(echo_ints, ta_list(int64_t), ta_list(int64_t), given)
ANSWER(echo_doubles, ta_list(double), ta_list(double), given)
ANSWER(echo_set, id_set, id_set, given)
ANSWER(echo_map, tally, tally, given)
ANSWER(echo_text, ta_str, ta_str, given)
ANSWER(echo_blob, ta_bytes, ta_bytes, given)

static int server_report(server *self, ta_ctx *cx)
{
    (void)self;
    (void)cx;
    print_figures();
    return TA_OK;
}

static const char *port_of(ta_ctx *cx, size_t listener)
{
    return strrchr(ta_listener_url(cx, listener), ':') + 1;
}

static int serve(ta_ctx *cx, uint32_t loop)
{
    ta_ref(sampler) actor =
        ta_spawn_with(cx, server, NULL, &(ta_spawn_options){.loop = TA_LOOP(loop)});
    const ta_listen_options here = {.loop = TA_LOOP(0)};
    bench_check(ta_listen_with(cx, "tcp://127.0.0.1:0", actor, &here) == TA_OK &&
                    ta_listen_with(cx, "http://127.0.0.1:0/rpc?compress=on", actor, &here) == TA_OK,
                "ta_listen");
    printf("%ld ", strtol(port_of(cx, 0), NULL, 10));
    bench_report(strtod(port_of(cx, 1), NULL));
    return ta_run(cx);
}

static int ask(ta_ctx *cx, const char *url)
{
    ta_value answer;
    ta_ref(sampler) far = ta_connect(cx, sampler, url);
    int status = ta_wait(cx, sampler_echo_any(cx, far, ta_nil()), &answer);
    bench_report(status == TA_OK ? answer.count : 0);
    ta_poll(cx, 0); /* frees the answer */
    print_figures();
    return 0;
}

int main(int argc, char **argv)
{
    bench_check(argc == 3, "the arguments; see large.c");
    bool serves = strcmp(argv[1], "serve") == 0;
    uint32_t loop = serves ? (uint32_t)strtoul(argv[2], NULL, 10) : 0;
    ta_ctx *cx = ta_open(&(ta_options){.threads = loop + 1});
    bench_check(cx && start_ticking(NULL, cx) == TA_OK, "ta_open");
    resident_at_start = bench_status_bytes("VmRSS:");
    return serves ? serve(cx, loop) : ask(cx, argv[2]);
}
