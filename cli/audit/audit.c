/*
 * Runs the checks, and derives the entropy estimate and the verdict from their results.
 */
#include "audit.h"

#include "checks.h"
#include "decode.h"
#include "memory.h"
#include "statistics.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

void add_sentence(struct sentences *sentences, const char *format, ...)
{
    if (sentences->count == MAX_SENTENCES)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentences->texts[sentences->count++], SENTENCE_SIZE, format, arguments);
    va_end(arguments);
}

/*
 * Returns a column's entropy if it fails no test. Positions that only long ids have count for
 * nothing, because an attacker guesses short ids.
 */
static double bits_if_sound(const struct column *column, size_t rows)
{
    if (column->present * 10 < rows * 9)
        return 0;
    if (column->plain == rows)
        return log2(column->choices);
    size_t counts[MAX_RADIX] = {0};
    for (size_t i = 0; i < rows; i++)
        counts[column->cells[i] & CELL_DIGIT] += column->cells[i] != CELL_ABSENT;
    return shannon_entropy(counts, MAX_RADIX) * (double)column->present / (double)rows;
}

static double bits_after_tests(const struct audit *audit, size_t index)
{
    double bits = audit->scores[index].bits;
    for (enum check_kind kind = 0; kind < CHECKS; kind++) {
        if (!column_failed(audit, index, kind))
            continue;
        if (kind != CHECK_POSITION_BIAS && kind != CHECK_BIT_BIAS)
            return 0;
        bits = fmin(bits, min_entropy(audit->layout.columns[index].counts, MAX_RADIX));
    }
    return bits;
}

static void estimate(struct audit *audit)
{
    const struct layout *layout = &audit->layout;
    for (size_t i = 0; i < layout->column_count; i++) {
        audit->scores[i].bits = bits_after_tests(audit, i);
        audit->bits += audit->scores[i].bits;
    }
    for (size_t i = 0; i < layout->field_count; i++)
        if (!column_failed(audit, layout->fields[i].first_column, CHECK_COUNTERS))
            audit->bits += layout->fields[i].length_bits;
    if (audit->equal_pairs > 0) {
        double pairs = (double)layout->rows * (double)(layout->rows - 1) / 2;
        audit->bits = fmin(audit->bits, log2(pairs / (double)audit->equal_pairs));
    }
    audit->bits = round(audit->bits);
}

/*
 * Returns an upper bound on the entropy of ids of this length. A small sample shows which kinds of
 * character occur, but not every character.
 */
static double room_in_bits(const struct audit *audit)
{
    bool seen[MAX_RADIX] = {false};
    for (size_t i = 0; i < audit->sample->count; i++) {
        for (size_t j = 0; j < audit->sample->ids[i].size; j++) {
            unsigned char byte = audit->sample->ids[i].bytes[j];
            seen[isdigit(byte) ? '0' : isupper(byte) ? 'A' : islower(byte) ? 'a' : byte] = true;
        }
    }
    unsigned radix = 0;
    for (int byte = 0; byte < MAX_RADIX; byte++)
        radix += !seen[byte] ? 0 : isdigit(byte) ? 10 : isalpha(byte) ? 26 : 1;
    return ceil((double)audit->longest * log2(radix));
}

static void decide(struct audit *audit)
{
    struct sentences *reasons = &audit->reasons;
    size_t count = audit->sample->count;
    for (enum check_kind kind = 0; kind < CHECKS; kind++)
        if (check_failed(audit, kind))
            add_sentence(reasons, "%s: %s", check_name(kind), audit->checks[kind].finding);
    if (count >= IDS_NEEDED && audit->bits < BITS_NEEDED)
        add_sentence(reasons, "too few bits: about %.0f, where %d are needed", audit->bits,
                     BITS_NEEDED);
    if (count < IDS_NEEDED && room_in_bits(audit) < BITS_NEEDED)
        add_sentence(reasons, "too few bits: ids so short hold at most %.0f, where %d are needed",
                     room_in_bits(audit), BITS_NEEDED);

    if (reasons->count > 0) {
        audit->verdict = VERDICT_FAIL;
    } else if (count < IDS_NEEDED) {
        audit->verdict = VERDICT_TOO_FEW;
        add_sentence(reasons, "the sample is too small: a pass takes %d ids, and it has %zu",
                     IDS_NEEDED, count);
    } else {
        audit->verdict = VERDICT_PASS;
        add_sentence(reasons,
                     "no test found a pattern, and the estimate reaches the %d bits needed",
                     BITS_NEEDED);
    }
}

static bool is_sorted(const struct audit *audit)
{
    for (size_t i = 1; i < audit->sample->count; i++)
        if (audit->ranks[i] < audit->ranks[i - 1])
            return false;
    return true;
}

static void add_notes(struct audit *audit)
{
    size_t count = audit->sample->count;
    if (count < IDS_NEEDED)
        add_sentence(&audit->notes,
                     "The sample is too small to trust the estimate. Use %d ids or more.",
                     IDS_ADVISED);
    else if (count < IDS_ADVISED)
        add_sentence(&audit->notes,
                     "The sample is too small to show slight flaws. Use %d ids or more.",
                     IDS_ADVISED);
    if (check_failed(audit, CHECK_COUNTERS) && is_sorted(audit))
        add_sentence(&audit->notes, "The ids are in sorted order. If they were sorted afterwards, "
                                    "audit them in the order in which they were issued.");
    add_sentence(&audit->notes,
                 "Passing cannot prove a generator strong: a hashed counter, or a predictable "
                 "generator with good statistics, passes too. Read the code that makes the ids.");
}

bool audit_run(struct audit *audit, struct sample *sample, time_t now)
{
    *audit =
        (struct audit){.sample = sample, .wrapping = decode_sample(sample), .shortest = SIZE_MAX};
    for (size_t i = 0; i < sample->count; i++) {
        size_t size = sample->ids[i].size;
        audit->shortest = size < audit->shortest ? size : audit->shortest;
        audit->longest = size > audit->longest ? size : audit->longest;
    }
    if (!layout_find(&audit->layout, sample))
        return false;

    audit->ranks = allocate(sample->count, sizeof *audit->ranks);
    audit->scores = allocate(audit->layout.column_count, sizeof *audit->scores);
    for (size_t i = 0; i < audit->layout.column_count; i++)
        audit->scores[i].bits = bits_if_sound(&audit->layout.columns[i], sample->count);
    for (enum check_kind kind = 0; kind < CHECKS; kind++) {
        audit->checks[kind].least_p_value = 1;
        for (size_t i = 0; i < audit->layout.column_count; i++)
            audit->scores[i].least_p_value[kind] = 1;
    }

    check_bias(audit);
    check_repeats(audit);
    check_counters(audit);
    check_timestamps(audit, now);
    check_congruence(audit);
    check_correlation(audit);
    estimate(audit);
    decide(audit);
    add_notes(audit);
    return true;
}

void audit_free(struct audit *audit)
{
    layout_free(&audit->layout);
    free(audit->scores);
    free(audit->ranks);
}
