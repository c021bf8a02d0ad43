/*
 * The report for a terminal.
 */
#include "report.h"

void report_as_text(const struct report *report, FILE *out)
{
    const struct audit *audit = report->audit;
    struct facts facts;
    list_facts(report, &facts);
    for (size_t i = 0; i < facts.count; i++)
        fprintf(out, "%-10s%s\n", facts.labels[i], facts.texts[i]);

    fprintf(out, "\n%-20s%-8s%8s%14s\n", "check", "result", "tests", "corrected p");
    for (enum check_kind kind = 0; kind < CHECKS; kind++) {
        char p_value[16];
        fprintf(out, "%-20s%-8s%8zu%14s\n", check_name(kind), result_name(audit, kind),
                audit->checks[kind].tests, show_p_value(audit, kind, p_value));
    }

    fprintf(out, "\nverdict: %s\n", verdict_name(audit->verdict));
    for (size_t i = 0; i < audit->reasons.count; i++)
        fprintf(out, "  - %s\n", audit->reasons.texts[i]);
    fputc('\n', out);
    for (size_t i = 0; i < audit->notes.count; i++)
        fprintf(out, "%s\n", audit->notes.texts[i]);
}
