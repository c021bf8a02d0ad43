/*
 * Tail probabilities and entropy.
 */
#include "statistics.h"

#include <math.h>
#include <stdbool.h>

/* A tail's sum ends at a term that is this small, relative to the sum so far. */
static const double negligible = 1e-12;

double log_choose(double all, double chosen)
{
    return lgamma(all + 1) - lgamma(chosen + 1) - lgamma(all - chosen + 1);
}

double normal_p_value(double deviations)
{
    return erfc(fabs(deviations) / M_SQRT2);
}

double binomial_p_value(size_t hits, size_t tries, double share)
{
    if ((double)hits < (double)tries * share) {
        hits = tries - hits;
        share = 1 - share;
    }
    double term = exp(log_choose((double)tries, (double)hits) + (double)hits * log(share) +
                      (double)(tries - hits) * log(1 - share));
    double sum = 0;
    for (size_t k = hits; k <= tries && term > sum * negligible; k++) {
        sum += term;
        term *= (double)(tries - k) / (double)(k + 1) * share / (1 - share);
    }
    return fmin(1, 2 * sum);
}

double overlap_p_value(size_t both, size_t first, size_t second, size_t all)
{
    if ((double)both * (double)all < (double)first * (double)second) {
        both = first - both;
        second = all - second;
    }
    double term = exp(log_choose((double)second, (double)both) +
                      log_choose((double)(all - second), (double)(first - both)) -
                      log_choose((double)all, (double)first));
    double sum = 0;
    for (size_t k = both; term > sum * negligible; k++) {
        sum += term;
        term *= (double)(first - k) * (double)(second - k) /
                ((double)(k + 1) * (double)(all + k + 1 - first - second));
    }
    return fmin(1, 2 * sum);
}

double poisson_p_value(size_t count, double mean)
{
    if (mean <= 0)
        return count == 0;
    bool is_above = (double)count > mean;
    double term = exp((double)count * log(mean) - mean - lgamma((double)count + 1));
    double sum = 0;
    for (size_t k = count; term > sum * negligible; k = is_above ? k + 1 : k - 1) {
        sum += term;
        term *= is_above ? mean / (double)(k + 1) : (double)k / mean;
    }
    return fmin(1, sum);
}

/* With an integer number of degrees of freedom, the upper tail is a finite sum. */
static double chi_squared_p_value(double statistic, unsigned freedom)
{
    if (statistic <= 0)
        return 1;
    double half = statistic / 2;
    double sum = freedom % 2 ? erfc(sqrt(half)) : 0;
    for (unsigned k = freedom % 2; k < freedom; k += 2)
        sum += exp(k / 2.0 * log(half) - half - lgamma(k / 2.0 + 1));
    return fmin(1, sum);
}

static double total_of(const size_t *counts, size_t size)
{
    size_t total = 0;
    for (size_t i = 0; i < size; i++)
        total += counts[i];
    return (double)total;
}

/* With small counts, Pearson's statistic and G each raise false alarms, but on different samples.
 */
double uniformity_p_value(const size_t *counts, size_t size, unsigned values)
{
    double total = total_of(counts, size);
    double expected = total / values;
    double pearson = -total;
    double g = 0;
    for (size_t i = 0; i < size; i++) {
        double count = (double)counts[i];
        if (counts[i] > 0) {
            pearson += count * count / expected;
            g += 2 * count * log(count / expected);
        }
    }
    return chi_squared_p_value(fmin(pearson, g), values - 1);
}

double trend_p_value(const double *values, size_t count, double *correlation)
{
    double size = (double)count;
    double mean = 0;
    for (size_t i = 0; i < count; i++)
        mean += (values[i] - values[0]) / size;
    double squares = 0;
    double products = 0;
    for (size_t i = 0; i < count; i++) {
        double deviation = values[i] - values[0] - mean;
        squares += deviation * deviation;
        products += deviation * ((double)i - (size - 1) / 2);
    }
    *correlation = squares > 0 ? products / sqrt(squares * size * (size * size - 1) / 12) : 0;
    return squares > 0 ? normal_p_value(*correlation * sqrt(size - 1)) : 1;
}

double shannon_entropy(const size_t *counts, size_t size)
{
    double total = total_of(counts, size);
    double bits = 0;
    for (size_t i = 0; i < size; i++)
        if (counts[i] > 0)
            bits += (double)counts[i] / total * log2(total / (double)counts[i]);
    return bits;
}

double min_entropy(const size_t *counts, size_t size)
{
    size_t max = 0;
    for (size_t i = 0; i < size; i++)
        max = counts[i] > max ? counts[i] : max;
    return max > 0 ? log2(total_of(counts, size) / (double)max) : 0;
}
