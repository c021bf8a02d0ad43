/*
 * The facts and wording that all report formats share.
 */
#include "report.h"

#include "memory.h"

#include <stdarg.h>

static bool is_utf8(const char *text)
{
    ta_codec *json = needed(ta_codec_open(&(ta_codec_options){.format = TA_JSON}));
    ta_value value = ta_string(text);
    ta_bytes encoded;
    bool is_valid = ta_encode(json, ta_value, &value, &encoded) == TA_OK;
    ta_codec_close(json);
    return is_valid;
}

/* Names of files and cookies may hold any bytes. */
static char *copy_safely(const char *text)
{
    char *copy = NULL;
    size_t size;
    FILE *out = needed(open_memstream(&copy, &size));
    put_safely(out, text, strlen(text));
    copy = needed(fclose(out) == 0 ? copy : NULL);
    if (!is_utf8(copy))
        for (char *byte = copy; *byte; byte++)
            if ((unsigned char)*byte > '~')
                *byte = '?';
    return copy;
}

void report_open(struct report *report, const struct audit *audit, const char *source,
                 const char *cookie)
{
    *report = (struct report){audit, copy_safely(source), cookie ? copy_safely(cookie) : NULL};
}

void report_close(struct report *report)
{
    free(report->source);
    free(report->cookie);
}

/* A NULL label continues the last fact. */
__attribute__((format(printf, 3, 4))) static void add_fact(struct facts *facts, const char *label,
                                                           const char *format, ...)
{
    if (label)
        facts->labels[facts->count++] = label;
    char *text = facts->texts[facts->count - 1];
    size_t size = label ? 0 : strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + size, FACT_SIZE - size, format, arguments);
    va_end(arguments);
}

static void add_alphabets(struct facts *facts, const struct layout *layout)
{
    add_fact(facts, "alphabet", "%s", layout->field_count > 0 ? "" : "none: nothing varies");
    for (size_t i = 0; i < layout->field_count; i++) {
        const struct alphabet *alphabet = &layout->fields[i].alphabet;
        if (i > 0 && strcmp(alphabet->characters, layout->fields[i - 1].alphabet.characters) == 0)
            continue;
        add_fact(facts, NULL, "%s%s, %u characters (%s)", i > 0 ? "; then " : "", alphabet->name,
                 alphabet->radix, alphabet->characters);
    }
}

void list_facts(const struct report *report, struct facts *facts)
{
    const struct audit *audit = report->audit;
    const struct layout *layout = &audit->layout;
    facts->count = 0;
    add_fact(facts, "source", "%s", report->source);
    if (report->cookie)
        add_fact(facts, "cookie", "%s", report->cookie);
    add_fact(facts, "ids", "%zu", layout->rows);

    add_fact(facts, "length", "%zu", audit->shortest);
    if (audit->longest > audit->shortest)
        add_fact(facts, NULL, " to %zu", audit->longest);
    if (*audit->wrapping)
        add_fact(facts, NULL, " after undoing %s", audit->wrapping);
    if (layout->column_count < layout->width)
        add_fact(facts, NULL, "; %zu of the positions are fixed%s",
                 layout->width - layout->column_count, layout->label_width ? " or a label" : "");
    add_alphabets(facts, layout);
    add_fact(facts, "estimate", "about %.0f bits", audit->bits);
}

const char *verdict_name(enum verdict verdict)
{
    return verdict == VERDICT_PASS ? "pass" : verdict == VERDICT_FAIL ? "fail" : "inconclusive";
}

const char *result_name(const struct audit *audit, enum check_kind kind)
{
    if (audit->checks[kind].tests == 0)
        return "not run";
    return check_failed(audit, kind) ? "fail" : "pass";
}

const char *show_p_value(const struct audit *audit, enum check_kind kind, char buffer[16])
{
    if (audit->checks[kind].tests == 0)
        return "";
    if (check_p_value(audit, kind) < 1e-99)
        return "< 1e-99";
    snprintf(buffer, 16, "%.2g", check_p_value(audit, kind));
    return buffer;
}
