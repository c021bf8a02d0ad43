/*
 * A file of session ids, from its lines through the audit to the reports.
 */
#include "../../cli/audit/plots.h"
#include "../../cli/audit/report.h"
#include "fuzz.h"

static void check_layout(const struct layout *layout)
{
    for (size_t i = 0, position = 0; i < layout->column_count; i++) {
        const struct column *column = &layout->columns[i];
        require(column->position > position && column->position <= layout->width);
        position = column->position;
        for (size_t row = 0; row < layout->rows; row++)
            require((column->cells[row] & CELL_DIGIT) < column->field->alphabet.radix);
    }
}

static void check_reports(const struct audit *audit)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    struct report report;
    report_open(&report, audit, "ids", NULL);
    report_as_text(&report, out);
    require(report_as_json(&report, out) == EXIT_DONE);
    draw_plots(audit, out);
    report_close(&report);
    fclose(out);
    for (size_t i = 0; i < size; i++)
        require(text[i] == '\n' || (text[i] >= ' ' && text[i] <= '~'));
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    struct sample sample = {0};
    struct audit audit = {0};
    if (!sample_add_lines(&sample, (const char *)data, length)) {
        require(*sample.problem);
    } else if (audit_run(&audit, &sample, 1800000000)) {
        check_layout(&audit.layout);
        require(audit.bits >= 0 && audit.bits <= 8 * (double)length && audit.reasons.count > 0);
        require(audit.verdict != VERDICT_PASS || sample.count >= IDS_NEEDED);
        check_reports(&audit);
    }
    audit_free(&audit);
    sample_free(&sample);
    return 0;
}
