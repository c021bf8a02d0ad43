/*
 * The reports. None shows an id or a part of one, since the sessions may still be open.
 */
#ifndef AUDIT_REPORT_H
#define AUDIT_REPORT_H

#include "../cli.h"
#include "audit.h"

enum { FACT_SIZE = 600, MAX_FACTS = 8 };

struct report {
    const struct audit *audit;
    char *source; /* this and the cookie's name are UTF-8 without control characters */
    char *cookie; /* NULL for a file */
};

/* The human-readable summary: a label and a text for each line. */
struct facts {
    const char *labels[MAX_FACTS];
    char texts[MAX_FACTS][FACT_SIZE];
    size_t count;
};

void report_open(struct report *report, const struct audit *audit, const char *source,
                 const char *cookie);
void report_close(struct report *report);

void list_facts(const struct report *report, struct facts *facts);
const char *verdict_name(enum verdict verdict);
const char *result_name(const struct audit *audit, enum check_kind kind);

/* Formats a check's corrected p-value. The text lasts as long as `buffer`. */
const char *show_p_value(const struct audit *audit, enum check_kind kind, char buffer[16]);

/* The last two return an exit status. */
void report_as_text(const struct report *report, FILE *out);
int report_as_json(const struct report *report, FILE *out);
int report_as_html(const struct report *report, const char *path);

#endif
