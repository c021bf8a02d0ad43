/*
 * A histogram of durations in fixed memory. A percentile is within 1% of the true one.
 */
#ifndef CLI_HISTOGRAM_H
#define CLI_HISTOGRAM_H

#include <stdint.h>

enum { HISTOGRAM_STEP_BITS = 6 };

struct histogram {
    uint64_t counts[(65 - HISTOGRAM_STEP_BITS) << HISTOGRAM_STEP_BITS];
    uint64_t total;
    uint64_t largest;
};

void histogram_add(struct histogram *histogram, uint64_t value);

/* `fraction` is from 0 to 1. */
uint64_t histogram_percentile(const struct histogram *histogram, double fraction);

#endif
