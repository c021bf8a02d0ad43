/*
 * Tests for bias: whether a position, one of its bits or a whole field prefers some values.
 */
#include "checks.h"
#include "statistics.h"

#include <math.h>

/* With fewer digits, the uniformity test is too inexact for the p-values that matter. */
enum { MIN_DIGITS = 20 };

static double commonest_percent(const size_t *counts, unsigned radix)
{
    return 100 * exp2(-min_entropy(counts, radix));
}

static void test_position(struct audit *audit, size_t index)
{
    const struct column *column = &audit->layout.columns[index];
    unsigned radix = column->field->alphabet.radix;
    double p_value = uniformity_p_value(column->counts, radix, column->choices);
    record_test(
        audit, (struct test){CHECK_POSITION_BIAS, p_value, index, 1},
        "position %zu is uneven: its commonest character is in %.1f%% of the ids, not %.1f%%",
        column->position, commonest_percent(column->counts, radix), 100.0 / column->choices);
}

static void test_bit(struct audit *audit, size_t index, unsigned bit)
{
    const struct column *column = &audit->layout.columns[index];
    size_t ones = 0;
    unsigned choices_with_one = 0;
    for (unsigned digit = 0; digit < column->field->alphabet.radix; digit++) {
        if (digit >> bit & 1) {
            ones += column->counts[digit];
            choices_with_one += column->allows[digit];
        }
    }
    if (choices_with_one == 0 || choices_with_one == column->choices)
        return;

    double share = (double)choices_with_one / column->choices;
    double tries = (double)column->plain;
    double deviations = ((double)ones - tries * share) / sqrt(tries * share * (1 - share));
    if (fabs(deviations) > fabs(audit->scores[index].bit_bias))
        audit->scores[index].bit_bias = deviations;
    record_test(
        audit,
        (struct test){CHECK_BIT_BIAS, binomial_p_value(ones, column->plain, share), index, 1},
        "bit %u of position %zu is set in %.1f%% of the ids, not %.1f%%", bit, column->position,
        100 * (double)ones / tries, 100 * share);
}

/* Pooled positions show a bias that is too slight for one, such as that of `byte % 62`. */
static void test_field(struct audit *audit, const struct field *field)
{
    const struct column *columns = &audit->layout.columns[field->first_column];
    unsigned radix = field->alphabet.radix;
    size_t counts[MAX_RADIX] = {0};
    size_t pooled = 0;
    for (size_t i = 0; i < field->column_count; i++) {
        if (columns[i].choices < radix || columns[i].plain < IDS_NEEDED ||
            column_failed(audit, field->first_column + i, CHECK_POSITION_BIAS))
            continue;
        pooled++;
        for (unsigned digit = 0; digit < radix; digit++)
            counts[digit] += columns[i].counts[digit];
    }
    if (pooled < 2 || radix < 2)
        return;
    double p_value = uniformity_p_value(counts, radix, radix);
    record_test(audit, (struct test){.kind = CHECK_POSITION_BIAS, .p_value = p_value},
                "positions %zu to %zu are uneven: their commonest character makes up %.2f%%, not "
                "%.2f%%",
                columns[0].position, columns[field->column_count - 1].position,
                commonest_percent(counts, radix), 100.0 / radix);
    if (!check_failed(audit, CHECK_POSITION_BIAS) || p_value >= FALSE_ALARM_RATE)
        return;
    for (size_t i = 0; i < field->column_count; i++) {
        struct score *score = &audit->scores[field->first_column + i];
        score->bits = fmin(score->bits, min_entropy(counts, radix));
    }
}

void check_bias(struct audit *audit)
{
    const struct layout *layout = &audit->layout;
    for (size_t i = 0; i < layout->column_count; i++) {
        const struct column *column = &layout->columns[i];
        if (column->plain < MIN_DIGITS || column->choices < 2)
            continue;
        test_position(audit, i);
        for (unsigned bit = 0; 1U << bit < column->field->alphabet.radix; bit++)
            test_bit(audit, i, bit);
    }
    for (size_t i = 0; i < layout->field_count; i++)
        test_field(audit, &layout->fields[i]);
}
