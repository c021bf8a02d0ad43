/*
 * The report for programs: one line of JSON.
 */
#include "report.h"

enum { CHECK_KEYS = 4, FIELD_KEYS = 5 };

static ta_value list_sentences(const struct sentences *sentences, ta_value *items)
{
    for (size_t i = 0; i < sentences->count; i++)
        items[i] = ta_string(sentences->texts[i]);
    return ta_array(items, sentences->count);
}

static ta_value describe_check(const struct audit *audit, enum check_kind kind, ta_pair *pairs)
{
    size_t tests = audit->checks[kind].tests;
    pairs[0] = (ta_pair){ta_string("name"), ta_string(check_name(kind))};
    pairs[1] = (ta_pair){ta_string("result"), ta_string(result_name(audit, kind))};
    pairs[2] = (ta_pair){ta_string("tests"), ta_uint(tests)};
    pairs[3] = (ta_pair){ta_string("p"), tests ? ta_float(check_p_value(audit, kind)) : ta_nil()};
    return ta_dict(pairs, CHECK_KEYS);
}

static ta_value describe_field(const struct layout *layout, size_t index, ta_pair *pairs)
{
    const struct field *field = &layout->fields[index];
    const struct column *columns = &layout->columns[field->first_column];
    pairs[0] = (ta_pair){ta_string("from"), ta_uint(columns[0].position)};
    pairs[1] = (ta_pair){ta_string("to"), ta_uint(columns[field->column_count - 1].position)};
    pairs[2] = (ta_pair){ta_string("alphabet"), ta_string(field->alphabet.name)};
    pairs[3] = (ta_pair){ta_string("radix"), ta_uint(field->alphabet.radix)};
    pairs[4] = (ta_pair){ta_string("characters"), ta_string(field->alphabet.characters)};
    return ta_dict(pairs, FIELD_KEYS);
}

int report_as_json(const struct report *report, FILE *out)
{
    const struct audit *audit = report->audit;
    ta_pair check_pairs[CHECKS][CHECK_KEYS];
    ta_value checks[CHECKS];
    for (enum check_kind kind = 0; kind < CHECKS; kind++)
        checks[kind] = describe_check(audit, kind, check_pairs[kind]);
    ta_pair field_pairs[MAX_FIELDS][FIELD_KEYS];
    ta_value fields[MAX_FIELDS];
    for (size_t i = 0; i < audit->layout.field_count; i++)
        fields[i] = describe_field(&audit->layout, i, field_pairs[i]);

    ta_value reasons[MAX_SENTENCES];
    ta_value notes[MAX_SENTENCES];
    ta_pair all[] = {
        {ta_string("verdict"), ta_string(verdict_name(audit->verdict))},
        {ta_string("bits"), ta_uint((uint64_t)audit->bits)},
        {ta_string("reasons"), list_sentences(&audit->reasons, reasons)},
        {ta_string("notes"), list_sentences(&audit->notes, notes)},
        {ta_string("source"), ta_string(report->source)},
        {ta_string("cookie"), report->cookie ? ta_string(report->cookie) : ta_nil()},
        {ta_string("ids"), ta_uint(audit->layout.rows)},
        {ta_string("shortest"), ta_uint(audit->shortest)},
        {ta_string("longest"), ta_uint(audit->longest)},
        {ta_string("decoded"), *audit->wrapping ? ta_string(audit->wrapping) : ta_nil()},
        {ta_string("fields"), ta_array(fields, audit->layout.field_count)},
        {ta_string("checks"), ta_array(checks, CHECKS)},
    };
    ta_value summary = ta_dict(all, sizeof all / sizeof *all);
    return print_json(out, &summary);
}
