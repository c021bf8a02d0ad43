/*
 * An audit: the tests' results, the estimate and the verdict. None of its texts quotes an id.
 *
 * Each check is a family of tests. The checks share FALSE_ALARM_RATE equally, and the tests of a
 * check share its part equally (Bonferroni), so it holds however the tests depend on each other.
 */
#ifndef AUDIT_AUDIT_H
#define AUDIT_AUDIT_H

#include "layout.h"

#include <time.h>

#define FALSE_ALARM_RATE 0.001

enum { BITS_NEEDED = 64, IDS_NEEDED = 100, IDS_ADVISED = 1000 };

enum check_kind {
    CHECK_REPEATS,
    CHECK_POSITION_BIAS,
    CHECK_BIT_BIAS,
    CHECK_COUNTERS,
    CHECK_TIMESTAMPS,
    CHECK_SERIAL,
    CHECK_LINKS,
    CHECKS
};

enum verdict { VERDICT_PASS, VERDICT_FAIL, VERDICT_TOO_FEW };

enum { SENTENCE_SIZE = 240, MAX_SENTENCES = CHECKS + 3 };

struct check {
    size_t tests;
    double least_chance;
    char finding[SENTENCE_SIZE]; /* of the test with that chance */
};

struct sentences {
    char texts[MAX_SENTENCES][SENTENCE_SIZE];
    size_t count;
};

/* What is known of one column of the layout. */
struct score {
    double least_chance[CHECKS];
    double bits;
    double bit_bias; /* of its worst bit, in standard deviations */
    double serial;   /* the same, for a bit's correlation with itself in later ids */
};

struct audit {
    const struct sample *sample;
    const char *wrapping;
    size_t shortest;
    size_t longest;
    struct layout layout;
    struct score *scores;
    size_t *ranks; /* of each id, in sorted order; equal ids have the same */
    size_t equal_pairs;
    struct check checks[CHECKS];
    double bits;
    enum verdict verdict;
    struct sentences reasons;
    struct sentences notes;
};

/* Decodes the sample, which holds an id or more. False if it is too large. Free it either way. */
bool audit_run(struct audit *audit, struct sample *sample, time_t now);
void audit_free(struct audit *audit);

void add_sentence(struct sentences *sentences, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

const char *check_name(enum check_kind kind);

/* The least chance of its tests, corrected for the number of tests. */
double check_chance(const struct audit *audit, enum check_kind kind);
bool check_failed(const struct audit *audit, enum check_kind kind);
bool column_failed(const struct audit *audit, size_t column, enum check_kind kind);

#endif
