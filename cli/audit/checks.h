/*
 * The checks, and how they record their tests.
 */
#ifndef AUDIT_CHECKS_H
#define AUDIT_CHECKS_H

#include "audit.h"

struct test {
    enum check_kind kind;
    double p_value;
    size_t first_column; /* of the columns that a failure applies to */
    size_t column_count;
};

/* Records a test. The text describes the flaw, in case the test fails. */
void record_test(struct audit *audit, struct test test, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Run them in this order, because a later check may use an earlier one's results. */
void check_bias(struct audit *audit);
void check_repeats(struct audit *audit);
void check_counters(struct audit *audit);
void check_timestamps(struct audit *audit, time_t now);
void check_congruence(struct audit *audit);
void check_correlation(struct audit *audit);

#endif
