/*
 * Tests for repeats: of whole ids, and of runs of positions that should repeat rarely.
 */
#include "checks.h"
#include "memory.h"
#include "statistics.h"

#include <math.h>
#include <string.h>

/* Each run is sorted, so only the first ids of a large sample are used. */
enum { MAX_ROWS = 8192 };

/* Shorter first, so that numbers without leading zeros sort as numbers. */
static int order_ids(const void *left, const void *right)
{
    const struct span *a = *(const struct span *const *)left;
    const struct span *b = *(const struct span *const *)right;
    if (a->size != b->size)
        return a->size < b->size ? -1 : 1;
    return memcmp(a->bytes, b->bytes, a->size);
}

static void test_whole_ids(struct audit *audit)
{
    const struct sample *sample = audit->sample;
    const struct span **sorted = allocate(sample->count, sizeof *sorted);
    for (size_t i = 0; i < sample->count; i++)
        sorted[i] = &sample->ids[i];
    qsort(sorted, sample->count, sizeof *sorted, order_ids);

    size_t repeats = 0;
    for (size_t i = 0, rank = 0; i < sample->count; i++) {
        if (order_ids(&sorted[rank], &sorted[i]) != 0)
            rank = i;
        audit->ranks[sorted[i] - sample->ids] = rank;
        audit->equal_pairs += i - rank;
        repeats += i > rank;
    }
    free(sorted);

    double pairs = (double)sample->count * (double)(sample->count - 1) / 2;
    double p_value = poisson_p_value(repeats, ldexp(pairs, -BITS_NEEDED));
    record_test(audit, (struct test){.kind = CHECK_REPEATS, .p_value = p_value},
                "%zu of the %zu ids repeat%s an earlier one", repeats, sample->count,
                repeats == 1 ? "s" : "");
}

static int order_numbers(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Tests the shortest run from `first` that has more values than the sample has pairs. */
static void test_run(struct audit *audit, size_t first, uint64_t *values, size_t rows)
{
    const struct layout *layout = &audit->layout;
    double pairs = (double)rows * (double)(rows - 1) / 2;
    double space = 1;
    size_t end = first;
    memset(values, 0, rows * sizeof *values);
    for (; space <= pairs; end++) {
        if (end == layout->column_count || layout->columns[end].plain < layout->rows ||
            column_failed(audit, end, CHECK_POSITION_BIAS))
            return;
        const struct column *column = &layout->columns[end];
        space *= column->choices;
        /* Hash by multiplying with an odd number that is too large for the digits to cancel. */
        for (size_t i = 0; i < rows; i++)
            values[i] = (values[i] + column->cells[i]) * 0x9e3779b97f4a7c15;
    }
    qsort(values, rows, sizeof *values, order_numbers);
    size_t repeats = 0;
    for (size_t i = 1; i < rows; i++)
        repeats += values[i] == values[i - 1];
    double p_value = repeats > 0 ? poisson_p_value(repeats, pairs / space) : 1;
    record_test(audit, (struct test){CHECK_REPEATS, p_value, first, end - first},
                "positions %zu to %zu repeat %zu times in %zu ids, where %.2g would be expected",
                layout->columns[first].position, layout->columns[end - 1].position, repeats, rows,
                pairs / space);
}

void check_repeats(struct audit *audit)
{
    test_whole_ids(audit);
    if (audit->equal_pairs > 0 || audit->layout.rows < IDS_NEEDED)
        return;
    size_t rows = audit->layout.rows < MAX_ROWS ? audit->layout.rows : MAX_ROWS;
    uint64_t *values = allocate(rows, sizeof *values);
    for (size_t first = 0; first < audit->layout.column_count; first++)
        test_run(audit, first, values, rows);
    free(values);
}
