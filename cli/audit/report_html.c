/*
 * The report for a browser: one file, which runs and fetches nothing.
 */
#include "plots.h"
#include "report.h"

#include <errno.h>

static const char head[] =
    "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<title>Session id audit</title>\n<style>\n"
    ":root { color-scheme: light dark; --page: #fff; --ink: #1c2127; --soft: #59636e;\n"
    "  --line: #d8dde3; --mark: #2667b5; --pass: #17753a; --fail: #c22a2a; --unsure: #8a6100 }\n"
    "@media (prefers-color-scheme: dark) { :root { --page: #14181d; --ink: #e4e8ec;\n"
    "  --soft: #9aa5b1; --line: #39414b; --mark: #6aa9f0; --pass: #58c47d; --fail: #ff7b72;\n"
    "  --unsure: #e0b13e } }\n"
    "body { max-width: 60rem; margin: 2rem auto; padding: 0 1rem; background: var(--page);\n"
    "  color: var(--ink); font: 16px/1.5 system-ui, sans-serif }\n"
    "h1 { font-size: 1.6rem } h2 { font-size: 1.15rem } h3 { font-size: 1rem; margin: 0 0 .4rem }\n"
    ".pass { color: var(--pass) } .fail { color: var(--fail) }\n"
    ".inconclusive { color: var(--unsure) } p, figcaption, th { color: var(--soft) }\n"
    ".pair { display: grid; gap: 1.5rem 2.5rem; margin: 2rem 0; align-items: start;\n"
    "  grid-template-columns: repeat(auto-fit, minmax(min(22rem, 100%), 1fr)) }\n"
    "table { width: 100%; border-collapse: collapse } td { overflow-wrap: anywhere }\n"
    "th, td { padding: .25rem .8rem .25rem 0; border-bottom: 1px solid var(--line);\n"
    "  text-align: left; vertical-align: top; font-weight: normal }\n"
    ".checks :is(th, td):nth-child(n+3) { text-align: right }\n"
    "figure { margin: 0 } figcaption { font-size: .875rem }\n"
    "text { fill: var(--soft); font-size: 12px } text:not([text-anchor]) { text-anchor: middle }\n"
    ".grid { stroke: var(--line) } .room { fill: var(--line) } .mark { fill: var(--mark) }\n"
    ".flaw { fill: var(--fail) }\n"
    ".dots { stroke: var(--mark); stroke-width: 2.2; stroke-linecap: round }\n"
    "</style></head><body>\n";

static void put_element(FILE *out, const char *tag, const char *text)
{
    fprintf(out, "<%s>", tag);
    for (; *text; text++) {
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            fputc(*text, out);
    }
    fprintf(out, "</%s>", tag);
}

static void put_verdict(const struct audit *audit, FILE *out)
{
    const char *verdict = verdict_name(audit->verdict);
    fprintf(out, "<h1>Session id audit: <span class=\"%s\">%s</span></h1>\n<ul>", verdict, verdict);
    for (size_t i = 0; i < audit->reasons.count; i++)
        put_element(out, "li", audit->reasons.texts[i]);
    fputs("</ul>\n", out);
    for (size_t i = 0; i < audit->notes.count; i++)
        put_element(out, "p", audit->notes.texts[i]);
}

static void put_facts(const struct report *report, FILE *out)
{
    struct facts facts;
    list_facts(report, &facts);
    fputs("<section><h2>Sample</h2><table>\n", out);
    for (size_t i = 0; i < facts.count; i++) {
        fputs("<tr>", out);
        put_element(out, "th", facts.labels[i]);
        put_element(out, "td", facts.texts[i]);
        fputs("</tr>\n", out);
    }
    fputs("</table></section>\n", out);
}

static void put_checks(const struct audit *audit, FILE *out)
{
    fputs("<section><h2>Checks</h2><table class=\"checks\">\n"
          "<tr><th>check</th><th>result</th><th>tests</th><th>corrected p</th></tr>\n",
          out);
    for (enum check_kind kind = 0; kind < CHECKS; kind++) {
        const char *result = result_name(audit, kind);
        char p_value[16];
        fprintf(out, "<tr><td>%s</td><td class=\"%s\">%s</td><td>%zu</td>", check_name(kind),
                result, result, audit->checks[kind].tests);
        put_element(out, "td", show_p_value(audit, kind, p_value));
        fputs("</tr>\n", out);
    }
    fprintf(out, "</table><p>A check fails if its corrected p is below %g.</p></section>\n",
            FALSE_ALARM_RATE);
}

int report_as_html(const struct report *report, const char *path)
{
    FILE *out = fopen(path, "we");
    if (!out)
        return print_error(EXIT_FAILED, "cannot write %s: %s", path, strerror(errno));
    fputs(head, out);
    put_verdict(report->audit, out);
    fputs("\n<div class=\"pair\">\n", out);
    put_facts(report, out);
    put_checks(report->audit, out);
    fputs("</div>\n<div class=\"pair\">\n", out);
    draw_plots(report->audit, out);
    fputs("</div>\n</body></html>\n", out);
    bool has_failed = ferror(out);
    if (fclose(out) != 0 || has_failed)
        return print_error(EXIT_FAILED, "cannot write %s: %s", path, strerror(errno));
    return EXIT_DONE;
}
