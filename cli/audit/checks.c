/*
 * Records test results, and corrects their p-values for the number of tests.
 */
#include "checks.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

const char *check_name(enum check_kind kind)
{
    static const char *const names[CHECKS] = {
        [CHECK_REPEATS] = "repeats",        [CHECK_POSITION_BIAS] = "bias by position",
        [CHECK_BIT_BIAS] = "bias by bit",   [CHECK_COUNTERS] = "counters",
        [CHECK_TIMESTAMPS] = "timestamps",  [CHECK_SERIAL] = "serial correlation",
        [CHECK_LINKS] = "linked positions",
    };
    return names[kind];
}

void record_test(struct audit *audit, struct test test, const char *format, ...)
{
    for (size_t i = 0; i < test.column_count; i++) {
        double *min = &audit->scores[test.first_column + i].least_p_value[test.kind];
        *min = fmin(*min, test.p_value);
    }
    struct check *check = &audit->checks[test.kind];
    check->tests++;
    if (test.p_value >= check->least_p_value)
        return;
    check->least_p_value = test.p_value;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(check->finding, sizeof check->finding, format, arguments);
    va_end(arguments);
}

static double corrected(const struct audit *audit, enum check_kind kind, double p_value)
{
    size_t tests = audit->checks[kind].tests;
    return tests > 0 ? fmin(1, p_value * (double)tests * CHECKS) : 1;
}

double check_p_value(const struct audit *audit, enum check_kind kind)
{
    return corrected(audit, kind, audit->checks[kind].least_p_value);
}

bool check_failed(const struct audit *audit, enum check_kind kind)
{
    return check_p_value(audit, kind) < FALSE_ALARM_RATE;
}

bool column_failed(const struct audit *audit, size_t column, enum check_kind kind)
{
    return corrected(audit, kind, audit->scores[column].least_p_value[kind]) < FALSE_ALARM_RATE;
}
