/*
 * Detects linear congruential generators that expose their whole state, whatever their constants.
 *
 * If y = (a x + c) mod m, any three points (x, y) have a determinant of 0 mod m. So the
 * determinants share a divisor that is larger than any output. For random numbers that almost never
 * happens. The other checks find such a generator only if m is a power of two.
 */
#include "checks.h"
#include "wide.h"

#include <math.h>

enum { POINTS = 6, STARTS = 4, MIN_BITS = 24, MAX_BITS = 62 };

/* Returns false if a number does not fit. It never lowers `*largest`. */
static bool read_numbers(const struct column *columns, size_t size, size_t row,
                         int64_t numbers[POINTS], int64_t *largest)
{
    for (size_t i = 0; i < POINTS; i++) {
        numbers[i] = 0;
        for (size_t j = 0; j < size; j++) {
            if (__builtin_mul_overflow(numbers[i], columns->field->alphabet.radix, &numbers[i]) ||
                __builtin_add_overflow(numbers[i], columns[j].cells[row + i] & CELL_DIGIT,
                                       &numbers[i]) ||
                numbers[i] >> MAX_BITS)
                return false;
        }
        *largest = numbers[i] > *largest ? numbers[i] : *largest;
    }
    return true;
}

static double p_value_of_points(const int64_t x[POINTS], const int64_t y[POINTS], int64_t largest)
{
    struct wide divisor = {0};
    for (size_t i = 2; i < POINTS; i++) {
        struct wide determinant =
            wide_distance(wide_multiply(x[i - 1] - x[i - 2], y[i] - y[i - 2]),
                          wide_multiply(x[i] - x[i - 2], y[i - 1] - y[i - 2]));
        divisor = wide_common_divisor(divisor, determinant);
        if (wide_is_zero(determinant) || (divisor.high == 0 && divisor.low <= (uint64_t)largest))
            return 1;
    }
    /*
     * Four numbers share a divisor above d with a probability of about d^-3, so this is generous.
     */
    return pow((double)largest, -2);
}

/*
 * The next output may be in the next id, or later in the same id. The latter shows in any order of
 * the ids. Returns false if the numbers are too large.
 */
static bool test_numbers(struct audit *audit, size_t first, size_t size, size_t row)
{
    const struct column *columns = &audit->layout.columns[first];
    int64_t x[POINTS];
    int64_t y[POINTS];
    int64_t largest = 0;
    if (!read_numbers(columns, size, row, x, &largest) ||
        !read_numbers(columns, size, row + 1, y, &largest))
        return false;
    if (!(largest >> MIN_BITS))
        return true;
    record_test(
        audit, (struct test){CHECK_SERIAL, p_value_of_points(x, y, largest), first, size},
        "positions %zu to %zu follow from the id before, as in a linear congruential generator",
        columns[0].position, columns[size - 1].position);

    if (first + 2 * size <= audit->layout.column_count &&
        read_numbers(columns + size, size, row, y, &largest))
        record_test(
            audit, (struct test){CHECK_LINKS, p_value_of_points(x, y, largest), first + size, size},
            "positions %zu to %zu follow from those before, as in a linear congruential generator",
            columns[size].position, columns[2 * size - 1].position);
    return true;
}

void check_congruence(struct audit *audit)
{
    const struct layout *layout = &audit->layout;
    size_t stride = layout->rows / STARTS;
    for (size_t start = 0; stride > POINTS && start < STARTS; start++) {
        for (size_t first = 0; first < layout->column_count; first++) {
            const struct field *field = layout->columns[first].field;
            size_t max = field->first_column + field->column_count - first;
            size_t size = 1;
            while (size <= max && size <= MAX_BITS &&
                   test_numbers(audit, first, size, start * stride))
                size++;
        }
    }
}
