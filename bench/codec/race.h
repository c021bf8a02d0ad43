/*
 * A race inside one process: the tasks take turns, and each round prints their seconds a run.
 */
#ifndef BENCH_RACE_H
#define BENCH_RACE_H

#include "../bench.h"

#include <tellask/tellask.h>

struct task {
    const char *name;
    void (*run)(void);
};

static inline double race_time(const struct task *task)
{
    task->run();
    double start = bench_now();
    double now = start;
    size_t runs = 0;
    for (; runs < 3 || now - start < 0.05; runs++) {
        task->run();
        now = bench_now();
    }
    return (now - start) / (double)runs;
}

/* The first line has the names. The first round fills the heap's quarantine, and is not shown. */
static inline void race(const struct task *tasks, size_t count, const char *rounds)
{
    double seconds[16];
    for (size_t i = 0; i < count; i++) {
        printf("%s%c", tasks[i].name, i + 1 < count ? ',' : '\n');
        for (int warm = 0; warm < 4; warm++)
            race_time(&tasks[i]);
    }
    for (long round = strtol(rounds, NULL, 10); round > 0; round--) {
        for (size_t i = 0; i < count; i++) {
            size_t next = round % 2 ? i : count - 1 - i;
            seconds[next] = race_time(&tasks[next]);
        }
        for (size_t i = 0; i < count; i++)
            printf("%.9g%c", seconds[i], i + 1 < count ? ',' : '\n');
    }
}

#define RACE(rounds, ...)                    \
    race((const struct task[]){__VA_ARGS__}, \
         sizeof((const struct task[]){__VA_ARGS__}) / sizeof(struct task), rounds)

static inline ta_codec *open_codec(ta_format format)
{
    return ta_codec_open(&(ta_codec_options){.format = format});
}

static inline ta_bytes copy_of(ta_bytes bytes)
{
    return *ta_keep(NULL, ta_bytes, bytes);
}

static inline bool same_bytes(ta_bytes bytes, const void *data, size_t size)
{
    return bytes.size == size && memcmp(bytes.data, data, size) == 0;
}

#endif
