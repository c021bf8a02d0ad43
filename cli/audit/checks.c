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
        double *least = &audit->scores[test.first_column + i].least_chance[test.kind];
        *least = fmin(*least, test.chance);
    }
    struct check *check = &audit->checks[test.kind];
    check->tests++;
    if (test.chance >= check->least_chance)
        return;
    check->least_chance = test.chance;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(check->finding, sizeof check->finding, format, arguments);
    va_end(arguments);
}

static double corrected(const struct audit *audit, enum check_kind kind, double chance)
{
    size_t tests = audit->checks[kind].tests;
    return tests > 0 ? fmin(1, chance * (double)tests * CHECKS) : 1;
}

double check_chance(const struct audit *audit, enum check_kind kind)
{
    return corrected(audit, kind, audit->checks[kind].least_chance);
}

bool check_failed(const struct audit *audit, enum check_kind kind)
{
    return check_chance(audit, kind) < FALSE_ALARM_RATE;
}

bool column_failed(const struct audit *audit, size_t column, enum check_kind kind)
{
    return corrected(audit, kind, audit->scores[column].least_chance[kind]) < FALSE_ALARM_RATE;
}
