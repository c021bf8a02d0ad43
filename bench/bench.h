/*
 * What the benchmark programs share, in C and C++: a clock, a median and a way to fail.
 */
#ifndef BENCH_H
#define BENCH_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static inline double bench_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static inline void bench_check(bool holds, const char *what)
{
    if (__builtin_expect(holds, 1))
        return;
    fprintf(stderr, "check failed: %s\n", what);
    _Exit(1);
}

static inline int bench_compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static inline double bench_median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, bench_compare);
    return values[count / 2];
}

/* A line of /proc/self/status that counts memory, such as "VmRSS:". */
static inline double bench_status_bytes(const char *name)
{
    char line[256];
    double bytes = 0;
    FILE *status = fopen("/proc/self/status", "r");
    bench_check(status, "/proc/self/status");
    while (fgets(line, sizeof line, status))
        if (strncmp(line, name, strlen(name)) == 0)
            bytes = strtod(line + strlen(name), NULL) * 1024;
    fclose(status);
    return bytes;
}

/* A figure for the harness, on a line of its own. */
static inline void bench_report(double figure)
{
    printf("%.9g\n", figure);
    fflush(stdout);
}

#endif
