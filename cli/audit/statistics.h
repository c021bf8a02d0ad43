/*
 * Statistical tests. Each returns a p-value: the probability that random ids give a result at least
 * as extreme.
 *
 * - The tails of counts are summed exactly. The corrected thresholds are near 1e-9, where the
 *   normal approximation is wrong by orders of magnitude.
 */
#ifndef AUDIT_STATISTICS_H
#define AUDIT_STATISTICS_H

#include <stddef.h>

double log_choose(double all, double chosen);

/* These are two-tailed. */
double normal_p_value(double deviations);
double binomial_p_value(size_t hits, size_t tries, double share);

/* Fisher's exact test, two-tailed. Of `all` items, `first` and `second` each have one trait. */
double overlap_p_value(size_t both, size_t first, size_t second, size_t all);

/* The tail of a Poisson distribution that contains `count`. */
double poisson_p_value(size_t count, double mean);

/* Tests `counts` against `values` equally likely values. Counts of zero may be omitted. */
double uniformity_p_value(const size_t *counts, size_t size, unsigned values);

/* Tests for a correlation between `values` and their order. `*correlation` gets Pearson's r. */
double trend_p_value(const double *values, size_t count, double *correlation);

/* Both entropies are in bits. */
double shannon_entropy(const size_t *counts, size_t size);
double min_entropy(const size_t *counts, size_t size);

#endif
