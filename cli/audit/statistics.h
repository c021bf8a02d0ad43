/*
 * Distributions. A "chance" is a p-value: how often random ids would give a result as extreme.
 *
 * The correction asks for chances near 1e-9, where the normal approximation to a count is wrong by
 * orders of magnitude, so the tails of counts are summed exactly.
 */
#ifndef AUDIT_STATISTICS_H
#define AUDIT_STATISTICS_H

#include <stddef.h>

double log_choose(double all, double chosen);

/* Both tails. */
double normal_chance(double deviations);
double binomial_chance(size_t hits, size_t tries, double share);

/* Fisher's test, both tails: of `all`, `first` have one trait, `second` another, and `both` both.
 */
double overlap_chance(size_t both, size_t first, size_t second, size_t all);

/* One tail of a Poisson distribution: the one in which `count` lies. */
double poisson_chance(size_t count, double mean);

/* That equally likely values came as unevenly. Values that never came may be left out. */
double evenness_chance(const size_t *counts, size_t size, unsigned values);

/* Of no correlation between `values` and their order. `*correlation` gets Pearson's r. */
double trend_chance(const double *values, size_t count, double *correlation);

/* In bits: on average, and for the likeliest value. */
double shannon_entropy(const size_t *counts, size_t size);
double min_entropy(const size_t *counts, size_t size);

#endif
