/*
 * An audit: the test results, the entropy estimate and the verdict.
 *
 * - None of its texts quotes an id.
 * - Each check is a family of tests. The checks share FALSE_ALARM_RATE equally, and so do the tests
 *   within a check (Bonferroni). So the rate holds even if the tests are dependent.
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
    double least_p_value;
    char finding[SENTENCE_SIZE]; /* from the test with the lowest p-value */
};

struct sentences {
    char texts[MAX_SENTENCES][SENTENCE_SIZE];
    size_t count;
};

/* The results for one column of the layout. */
struct score {
    double least_p_value[CHECKS];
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
    size_t *ranks; /* each id's rank; equal ids have equal ranks */
    size_t equal_pairs;
    struct check checks[CHECKS];
    double bits;
    enum verdict verdict;
    struct sentences reasons;
    struct sentences notes;
};

/* Audits a sample of at least one id. Returns false if it is too large. Free it in either case. */
bool audit_run(struct audit *audit, struct sample *sample, time_t now);
void audit_free(struct audit *audit);

void add_sentence(struct sentences *sentences, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

const char *check_name(enum check_kind kind);

/* Returns a check's lowest p-value, corrected for the number of tests. */
double check_p_value(const struct audit *audit, enum check_kind kind);
bool check_failed(const struct audit *audit, enum check_kind kind);
bool column_failed(const struct audit *audit, size_t column, enum check_kind kind);

#endif
