/*
 * Each power of two has 64 buckets of equal width.
 */
#include "histogram.h"

enum { STEPS = 1 << HISTOGRAM_STEP_BITS };

void histogram_add(struct histogram *histogram, uint64_t value)
{
    unsigned shift = 63 - HISTOGRAM_STEP_BITS - (unsigned)__builtin_clzll(value | STEPS);
    histogram->counts[(uint64_t)shift * STEPS + (value >> shift)]++;
    histogram->total++;
    if (value > histogram->largest)
        histogram->largest = value;
}

uint64_t histogram_percentile(const struct histogram *histogram, double fraction)
{
    uint64_t seen = 0;
    for (uint64_t bucket = 0; seen < histogram->total && fraction < 1; bucket++) {
        seen += histogram->counts[bucket];
        if (seen == 0 || (double)seen < fraction * (double)histogram->total)
            continue;
        uint64_t shift = bucket < STEPS ? 0 : bucket / STEPS - 1;
        uint64_t middle = ((bucket - shift * STEPS) << shift) + ((uint64_t)1 << shift) / 2;
        return middle < histogram->largest ? middle : histogram->largest;
    }
    return histogram->largest;
}
