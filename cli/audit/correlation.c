/*
 * Tests for correlation between bits, within one id (linked positions) and between successive ids.
 *
 * - The tests condition on each bit's frequency, so a bias alone does not fail them.
 */
#include "checks.h"
#include "memory.h"
#include "statistics.h"

#include <math.h>

/* Every pair of bits is tested, so only the first bits of the first ids are used. */
enum { MAX_PLANES = 1024, MAX_ROWS = 16384, MIN_ROWS = 32, MAX_LAG = 8 };

/* One bit of one column, in every id. */
struct plane {
    size_t column;
    unsigned bit;
    size_t ones;
    uint64_t *words;
    uint64_t *later; /* the same bits, rotated by `lag` ids */
};

struct planes {
    struct plane *all;
    size_t count;
    size_t rows;
    size_t words;
    size_t lag;
};

static void add_plane(struct planes *planes, const struct layout *layout, size_t column,
                      unsigned bit)
{
    struct plane plane = {column, bit, 0, allocate(2 * planes->words, sizeof(uint64_t)), NULL};
    plane.later = plane.words + planes->words;
    for (size_t i = 0; i < planes->rows; i++) {
        uint64_t one = layout->columns[column].cells[i] >> bit & 1;
        plane.words[i / 64] |= one << i % 64;
        plane.later[i / 64] |= one << i % 64;
        plane.ones += (size_t)one;
    }
    if (plane.ones > 0 && plane.ones < planes->rows)
        planes->all[planes->count++] = plane;
    else
        free(plane.words);
}

static void lengthen_lag(struct planes *planes)
{
    planes->lag++;
    for (size_t i = 0; i < planes->count; i++) {
        uint64_t *later = planes->all[i].later;
        uint64_t first = later[0] & 1;
        for (size_t word = 0; word + 1 < planes->words; word++)
            later[word] = later[word] >> 1 | later[word + 1] << 63;
        later[planes->words - 1] = later[planes->words - 1] >> 1 | first << (planes->rows - 1) % 64;
    }
}

/* Tests bit `a` against bit `b`, which is `lag` ids later. */
static void test_pair(struct audit *audit, const struct planes *planes, const struct plane *a,
                      const struct plane *b)
{
    size_t both = 0;
    for (size_t word = 0; word < planes->words; word++)
        both += (size_t)__builtin_popcountll(a->words[word] & b->later[word]);
    double rows = (double)planes->rows;
    double share_a = (double)a->ones / rows;
    double share_b = (double)b->ones / rows;
    double correlation = ((double)both / rows - share_a * share_b) /
                         sqrt(share_a * (1 - share_a) * share_b * (1 - share_b));
    double deviations = correlation * sqrt(rows);
    if (a == b && fabs(deviations) > fabs(audit->scores[a->column].serial))
        audit->scores[a->column].serial = deviations;

    /* The exact p-value is slow to compute, and most pairs are far from significant. */
    enum check_kind kind = planes->lag > 0 ? CHECK_SERIAL : CHECK_LINKS;
    if (fabs(deviations) < 3) {
        audit->checks[kind].tests++;
        return;
    }
    struct test test = {kind, overlap_p_value(both, a->ones, b->ones, planes->rows), b->column, 1};
    size_t from = audit->layout.columns[a->column].position;
    size_t to = audit->layout.columns[b->column].position;
    if (planes->lag == 0)
        record_test(audit, test,
                    "bit %u of position %zu tells of bit %u of position %zu (correlation %.2f)",
                    a->bit, from, b->bit, to, correlation);
    else
        record_test(audit, test,
                    "bit %u of position %zu tells of bit %u of position %zu, %zu id%s later "
                    "(correlation %.2f)",
                    a->bit, from, b->bit, to, planes->lag, planes->lag > 1 ? "s" : "", correlation);
}

/* The bits of one digit are dependent even in random ids. So are the leading digits of a number. */
static bool should_be_independent(const struct layout *layout, size_t a, size_t b)
{
    return a != b && layout->columns[a].plain == layout->rows &&
           layout->columns[b].plain == layout->rows;
}

static void test_planes(struct audit *audit, struct planes *planes)
{
    const struct plane *all = planes->all;
    for (size_t a = 0; a < planes->count; a++)
        for (size_t b = a + 1; b < planes->count; b++)
            if (should_be_independent(&audit->layout, all[a].column, all[b].column))
                test_pair(audit, planes, &all[a], &all[b]);

    lengthen_lag(planes);
    for (size_t a = 0; a < planes->count; a++)
        for (size_t b = 0; b < planes->count; b++)
            test_pair(audit, planes, &all[a], &all[b]);

    while (planes->lag < MAX_LAG) {
        lengthen_lag(planes);
        for (size_t a = 0; a < planes->count; a++)
            test_pair(audit, planes, &all[a], &all[a]);
    }
}

void check_correlation(struct audit *audit)
{
    const struct layout *layout = &audit->layout;
    if (layout->rows < MIN_ROWS)
        return;
    struct planes planes = {.all = allocate(MAX_PLANES, sizeof *planes.all),
                            .rows = layout->rows < MAX_ROWS ? layout->rows : MAX_ROWS};
    planes.words = (planes.rows + 63) / 64;
    for (size_t i = 0; i < layout->column_count; i++) {
        unsigned radix = layout->columns[i].field->alphabet.radix;
        for (unsigned bit = 0; 1U << bit < radix && planes.count < MAX_PLANES; bit++)
            add_plane(&planes, layout, i, bit);
    }
    test_planes(audit, &planes);
    for (size_t i = 0; i < planes.count; i++)
        free(planes.all[i].words);
    free(planes.all);
}
