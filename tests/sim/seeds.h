/*
 * Running a simulation for many seeds. TELLASK_SEEDS=1000000 runs more; TELLASK_SEED=n begins at
 * that one.
 */
#ifndef TESTS_SIM_SEEDS_H
#define TESTS_SIM_SEEDS_H

#include "support.h"

static uint64_t seed;

#define check(condition)                                                     \
    do {                                                                     \
        if (!(condition))                                                    \
            fail_msg("seed %llu: %s", (unsigned long long)seed, #condition); \
    } while (0)

static inline uint64_t from_environment(const char *name, uint64_t usual)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : usual;
}

/* `run` gives its trace. */
static inline void run_seeds_up_to(uint64_t (*run)(void), uint64_t usual_count)
{
    uint64_t first = from_environment("TELLASK_SEED", 1);
    for (seed = first; seed < first + from_environment("TELLASK_SEEDS", usual_count); seed++)
        run();
}

static inline void run_seeds(uint64_t (*run)(void))
{
    run_seeds_up_to(run, 2000);
}

#endif
