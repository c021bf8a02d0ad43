/*
 * Detects counters. Concurrent clients get their ids out of order, so neither test compares
 * neighbours:
 *
 * - A counter's last digits take every value before any repeats. Random digits repeat early.
 * - Its first digits drift from the start of the sample to the end.
 */
#include "checks.h"
#include "memory.h"
#include "statistics.h"

#include <math.h>
#include <string.h>

/* With more possible values for each id than this, repeats are too rare to judge. */
enum { MAX_SPARSENESS = 256 };

static void test_drift(struct audit *audit, size_t index, double *values)
{
    const struct column *column = &audit->layout.columns[index];
    for (size_t i = 0; i < audit->layout.rows; i++)
        values[i] = column->cells[i] == CELL_ABSENT ? -1 : column->cells[i] & CELL_DIGIT;
    double correlation;
    double p_value = trend_p_value(values, audit->layout.rows, &correlation);
    record_test(audit, (struct test){CHECK_COUNTERS, p_value, index, 1},
                "position %zu %s through the sample, like a counter or a clock (correlation %.2f)",
                column->position, correlation > 0 ? "rises" : "falls", correlation);
}

/* Appends a column to each id's number. Returns the number of distinct cells in the column. */
static size_t append_column(const struct column *column, size_t *numbers, size_t rows, size_t space)
{
    size_t code_of[MAX_RADIX + 1] = {0};
    size_t codes = 0;
    for (size_t i = 0; i < rows; i++) {
        uint16_t cell = column->cells[i];
        size_t *code = &code_of[cell == CELL_ABSENT ? MAX_RADIX : cell & CELL_DIGIT];
        if (!*code)
            *code = ++codes;
        numbers[i] += (*code - 1) * space;
    }
    return codes;
}

static size_t count_repeats(const size_t *numbers, size_t rows, size_t space)
{
    uint8_t *seen = allocate(space / 8 + 1, 1);
    size_t repeats = 0;
    for (size_t i = 0; i < rows; i++) {
        uint8_t bit = (uint8_t)(1U << numbers[i] % 8);
        repeats += (seen[numbers[i] / 8] & bit) != 0;
        seen[numbers[i] / 8] |= bit;
    }
    free(seen);
    return repeats;
}

/* This test is conservative: bias only adds repeats, and they vary less than a Poisson count. */
static void test_runs(struct audit *audit, size_t first, size_t *numbers)
{
    const struct layout *layout = &audit->layout;
    size_t rows = layout->rows;
    memset(numbers, 0, rows * sizeof *numbers);
    size_t space = 1;
    for (size_t last = first; last < layout->column_count; last++) {
        space *= append_column(&layout->columns[last], numbers, rows, space);
        if (space > rows * MAX_SPARSENESS)
            return;
        if (space < rows)
            continue;
        double expected =
            (double)rows + (double)space * expm1((double)rows * log1p(-1 / (double)space));
        size_t repeats = count_repeats(numbers, rows, space);
        double p_value = (double)repeats < expected ? poisson_p_value(repeats, expected) : 1;
        record_test(audit, (struct test){CHECK_COUNTERS, p_value, first, last - first + 1},
                    "positions %zu to %zu step through their values like a counter: they repeat "
                    "%zu times, where %.0f would be expected",
                    layout->columns[first].position, layout->columns[last].position, repeats,
                    expected);
        /* A longer run would also blame the positions next to the counter. */
        if (column_failed(audit, first, CHECK_COUNTERS) && p_value < FALSE_ALARM_RATE)
            return;
    }
}

void check_counters(struct audit *audit)
{
    double *values = allocate(audit->layout.rows, sizeof *values);
    size_t *numbers = allocate(audit->layout.rows, sizeof *numbers);
    for (size_t i = 0; i < audit->layout.column_count; i++) {
        test_drift(audit, i, values);
        test_runs(audit, i, numbers);
    }
    free(values);
    free(numbers);
}
