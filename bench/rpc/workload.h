/*
 * The calls that every contestant makes, and its command line:
 *
 *     PROGRAM server                                       prints its port, and serves
 *     PROGRAM client PORT WORKLOAD MODE SECONDS WINDOW     prints one figure
 *
 * Call number n is sum(n, 7), or a struct made from n whose answer is its digest. A tell adds the
 * answer to a total, which is asked for at the end. The figure is calls a second; for the mode
 * "rtt" it is the median round trip in microseconds. WINDOW is the most asks in flight.
 *
 * The workload "order" is in order.h, and has only the mode "ask".
 */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include "../bench.h"

enum workload { WORK_SUM, WORK_STRUCT, WORK_BLOB, WORK_ORDER };
enum mode { MODE_TELL, MODE_ASK, MODE_RTT };

enum { ADDEND = 7, BLOB_BYTES = 64 * 1024, MOST_ROUND_TRIPS = 200000 };

struct plan {
    int port;
    enum workload workload;
    enum mode mode;
    double seconds;
    int64_t window;
};

static inline bool is_server(int argc, char **argv)
{
    bench_check(argc == 2 || argc == 7, "the arguments; see workload.h");
    return strcmp(argv[1], "server") == 0;
}

static inline struct plan plan_of(char **argv)
{
    struct plan plan = {(int)strtol(argv[2], NULL, 10), WORK_SUM, MODE_ASK, strtod(argv[5], NULL),
                        strtol(argv[6], NULL, 10)};
    if (strcmp(argv[3], "order") == 0)
        plan.workload = WORK_ORDER;
    else if (strcmp(argv[3], "sum") != 0)
        plan.workload = strcmp(argv[3], "struct") == 0 ? WORK_STRUCT : WORK_BLOB;
    if (strcmp(argv[4], "ask") != 0)
        plan.mode = strcmp(argv[4], "tell") == 0 ? MODE_TELL : MODE_RTT;
    bench_check(plan.workload != WORK_ORDER || plan.mode == MODE_ASK, "the order's mode");
    return plan;
}

/* X(C type, name, value for call n). The two strings follow these. */
#define FLAT_NUMBERS(X)                   \
    X(int64_t, id, n)                     \
    X(int32_t, quantity, n % 1000)        \
    X(uint32_t, flags, 0x10203)           \
    X(bool, urgent, n & 1)                \
    X(double, price, 19.99)               \
    X(double, weight, (double)n + 0.1)    \
    X(int64_t, placed, 1700000000000 + n) \
    X(int32_t, shelf, -12)
#define FLAT_ITEM "blue widget"
#define FLAT_NOTE "leave at the back door"

#define FLAT_ADD_VALUE(type, name, value) +(int64_t)(type)(value)

static inline int64_t expected_answer(enum workload workload, int64_t n)
{
    if (workload == WORK_SUM)
        return n + ADDEND;
    if (workload == WORK_BLOB)
        return BLOB_BYTES + (n & 0xff);
    return (int64_t)(sizeof FLAT_ITEM + sizeof FLAT_NOTE - 2) FLAT_NUMBERS(FLAT_ADD_VALUE);
}

/* What the total must be after calls 0 to count - 1, modulo 2^64. */
static inline int64_t expected_total(enum workload workload, int64_t count)
{
    uint64_t total = 0;
    for (int64_t n = 0; n < count; n++)
        total += (uint64_t)expected_answer(workload, n);
    return (int64_t)total;
}

static inline void add_wrapping(int64_t *total, int64_t more)
{
    *total = (int64_t)((uint64_t)*total + (uint64_t)more);
}

/* Times `ask`, which returns the answer to call n, and gives the median in microseconds. */
static inline double median_round_trip(const struct plan *plan, int64_t (*ask)(void *, int64_t),
                                       void *context)
{
    static double times[MOST_ROUND_TRIPS];
    size_t count = 0;
    double start = bench_now();
    for (double last = start; count < MOST_ROUND_TRIPS && last - start < plan->seconds; count++) {
        int64_t n = (int64_t)count;
        bench_check(ask(context, n) == expected_answer(plan->workload, n), "an answer");
        double now = bench_now();
        times[count] = now - last;
        last = now;
    }
    return bench_median(times, count) * 1e6;
}

#endif
