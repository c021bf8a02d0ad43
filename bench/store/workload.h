/*
 * The deposits that every contestant makes, and its command line:
 *
 *     PROGRAM TARGET KEYS FIRST MOST SECONDS WINDOW
 *
 * Call number n deposits one cent in a random one of KEYS accounts. The account depends only on n,
 * so a program knows every balance that the calls before FIRST have left. It makes at most MOST
 * calls, for at most SECONDS, with WINDOW in flight. It prints its calls a second, and their count.
 */
#ifndef BENCH_STORE_WORKLOAD_H
#define BENCH_STORE_WORKLOAD_H

#include "../bench.h"

#define KEY_PREFIX "account-"
enum { KEY_DIGITS = 8, KEY_BYTES = sizeof KEY_PREFIX - 1 + KEY_DIGITS };

struct plan {
    const char *target;
    uint32_t keys;
    int64_t first;
    int64_t end;
    double seconds;
    int64_t window;
    int32_t *balances;
    double began;
};

struct key_name {
    char text[KEY_BYTES + 1];
};

/* SplitMix64. */
static inline uint32_t account_of(const struct plan *plan, int64_t n)
{
    uint64_t mixed = ((uint64_t)n + 1) * 0x9e3779b97f4a7c15U;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111ebU;
    return (uint32_t)(((mixed >> 32) * plan->keys) >> 32);
}

static inline struct key_name key_of(uint32_t account)
{
    struct key_name key = {KEY_PREFIX "00000000"};
    for (char *digit = key.text + KEY_BYTES - 1; account > 0; account /= 10)
        *digit-- = (char)('0' + account % 10);
    return key;
}

/* Returns the right answer to call n. Call it once for each call, in their order. */
static inline int32_t note_deposit(struct plan *plan, int64_t n)
{
    return ++plan->balances[account_of(plan, n)];
}

static inline struct plan plan_of(int argc, char **argv)
{
    bench_check(argc == 7, "the arguments; see workload.h");
    struct plan plan = {
        .target = argv[1],
        .keys = (uint32_t)strtoul(argv[2], NULL, 10),
        .first = strtoll(argv[3], NULL, 10),
        .seconds = strtod(argv[5], NULL),
        .window = strtoll(argv[6], NULL, 10),
    };
    plan.end = plan.first + strtoll(argv[4], NULL, 10);
    plan.balances = calloc(plan.keys, sizeof *plan.balances);
    bench_check(plan.balances && plan.keys > 0 && plan.window > 0, "the keys and the window");
    return plan;
}

static inline void note_earlier_deposits(struct plan *plan)
{
    for (int64_t n = 0; n < plan->first; n++)
        note_deposit(plan, n);
}

/* The number of the first call that may not be sent yet. */
static inline int64_t send_limit(struct plan *plan, int64_t sent, int64_t answered)
{
    if (bench_now() - plan->began >= plan->seconds)
        plan->end = sent;
    return plan->end - answered > plan->window ? answered + plan->window : plan->end;
}

static inline void report_rate(const struct plan *plan)
{
    int64_t calls = plan->end - plan->first;
    printf("%.9g %lld\n", (double)calls / (bench_now() - plan->began), (long long)calls);
    fflush(stdout);
}

#endif
