/*
 * Inlines style sheets into a page.
 *
 * - Each sheet, and each import that is left to the browser, gets its own element, in cascade
 *   order. So a malformed sheet cannot break another.
 */
#include "web/css.h"
#include "web/page.h"
#include "web/urls.h"

enum { MOST_DEPTH = 32, MOST_PARTS = 10000 };

/* A sheet, and the chain of sheets that imported it. */
struct chain {
    struct sheet sheet;
    const char *opening; /* the at-rules that wrap it, from its import's conditions */
    const char *closing;
    const struct chain *importer;
    unsigned depth;
};

static void add_sheet(struct page *page, const struct chain *chain);

/* `number` distinguishes the sections of one sheet. */
static void add_part(struct page *page, const struct chain *chain, const char *text, size_t number,
                     bool is_rules)
{
    struct web_job *job = page->job;
    const struct sheet *sheet = &chain->sheet;
    struct part part = {.kind = PART_STYLE,
                        .text = text,
                        .attributes = number == SIZE_MAX ? sheet->attributes : sheet->media,
                        .place = sheet->place};
    if (is_rules && *chain->opening)
        part.text = tai_web_job_format(job, "%s%s\n%s", chain->opening, text, chain->closing);
    if (sheet->is_file && !sheet->is_scoped)
        part.key = tai_web_job_format(job, "%zu %s%s%s", number, sheet->place.path, part.attributes,
                                      chain->opening);
    if (part_count(page) > MOST_PARTS)
        tai_web_job_fail(job, sheet->place, "the page has over %d style sheets and scripts",
                         MOST_PARTS);
    tai_page_add(page, part);
}

/* Removes a leading `name(...)`, and returns the text in the parentheses, or NULL. */
static const char *take_call(struct web_job *job, const char **conditions, const char *name)
{
    if (!tai_span_begins(span_of(*conditions), name))
        return NULL;
    const char *start = *conditions + strlen(name);
    const char *end = start;
    for (unsigned depth = 1; *end && (depth += *end == '(' ? 1 : *end == ')' ? -1U : 0) > 0;)
        end++;
    *conditions = end + (*end != '\0');
    *conditions += strspn(*conditions, " ");
    return tai_web_job_copy(job, (struct span){start, (size_t)(end - start)});
}

static void wrap(struct web_job *job, struct chain *chain, const char *rule)
{
    chain->opening = tai_web_job_format(job, "%s%s{", chain->opening, rule);
    chain->closing = tai_web_job_format(job, "%s}", chain->closing);
}

static void wrap_in_conditions(struct web_job *job, struct chain *chain, const char *conditions)
{
    const char *layer = take_call(job, &conditions, "layer(");
    if (!layer &&
        (span_is(span_of(conditions), "layer") || tai_span_begins(span_of(conditions), "layer "))) {
        layer = "";
        conditions += strlen("layer") + strspn(conditions + strlen("layer"), " ");
    }
    const char *supported = take_call(job, &conditions, "supports(");
    if (*conditions)
        wrap(job, chain, tai_web_job_format(job, "@media %s", conditions));
    if (supported)
        wrap(job, chain, tai_web_job_format(job, "@supports (%s)", supported));
    if (layer)
        wrap(job, chain, tai_web_job_format(job, "@layer %s", layer));
}

/* A cyclic import is ignored, as in a browser. */
static void add_import(struct page *page, const struct chain *chain, const char *path,
                       const char *conditions, struct place from)
{
    struct web_job *job = page->job;
    for (const struct chain *each = chain; each; each = each->importer)
        if (each->sheet.is_file && strcmp(each->sheet.place.path, path) == 0)
            return;
    if (chain->depth == MOST_DEPTH)
        tai_web_job_fail(job, from, "imports are nested over %d deep", MOST_DEPTH);
    struct chain inner = {{tai_web_job_read_text(job, path, from),
                           tai_address_of_path(job, path),
                           {path, 1},
                           chain->sheet.media,
                           chain->sheet.media,
                           true,
                           chain->sheet.is_scoped,
                           false},
                          chain->opening,
                          chain->closing,
                          chain,
                          chain->depth + 1};
    wrap_in_conditions(job, &inner, conditions);
    if (!job->has_failed)
        add_sheet(page, &inner);
}

/* Returns the link, rebased to the page. */
static const char *move_link(struct page *page, const struct css_link *link, const char *base)
{
    struct web_job *job = page->job;
    const char *url = tai_url_move(job, link->url, base, page->base);
    if (url == link->url)
        return tai_web_job_copy(job, (struct span){link->start, (size_t)(link->end - link->start)});
    url = tai_css_url(job, url);
    return link->conditions ? tai_web_job_format(job, "@import %s %s;", url, link->conditions)
                            : url;
}

static void add_sheet(struct page *page, const struct chain *chain)
{
    struct web_job *job = page->job;
    const struct sheet *sheet = &chain->sheet;
    struct css_reader reader = {.at = sheet->text};
    struct buffer rules = {0};
    const char *copied = sheet->text;
    size_t number = 0;
    for (struct css_link link; !job->has_failed && tai_css_next(job, &reader, &link);
         copied = link.end) {
        tai_web_job_put(job, &rules, copied, (size_t)(link.start - copied));
        if (!link.conditions || !job->recipe->is_production) {
            job_add(job, &rules,
                    move_link(page, &link, sheet->keeps_urls ? page->base : sheet->base));
            continue;
        }
        const char *before = tai_web_job_keep(job, &rules);
        if (strcasestr(before, "@layer"))
            add_part(page, chain, before, number++, true);
        struct place from = {sheet->place.path,
                             sheet->place.line +
                                 tai_lines_in(sheet->text, (size_t)(link.start - sheet->text))};
        const char *path = tai_address_path(job, tai_url_resolve(job, sheet->base, link.url), from);
        if (path) {
            add_import(page, chain, path, link.conditions, from);
        } else {
            tai_policy_allow_url(page, &page->style_sources, link.url);
            add_part(page, chain, move_link(page, &link, sheet->base), number++, false);
        }
    }
    job_add(job, &rules, copied);
    add_part(page, chain, tai_web_job_keep(job, &rules), SIZE_MAX, true);
}

void tai_styles_add(struct page *page, struct sheet sheet)
{
    add_sheet(page, &(struct chain){sheet, "", "", NULL, 0});
}

const char *tai_styles_move(struct page *page, const char *text, const char *base)
{
    struct css_reader reader = {.at = text, .has_rules = true};
    struct buffer moved = {0};
    for (struct css_link link; tai_css_next(page->job, &reader, &link); text = link.end) {
        tai_web_job_put(page->job, &moved, text, (size_t)(link.start - text));
        job_add(page->job, &moved, move_link(page, &link, base));
    }
    job_add(page->job, &moved, text);
    return tai_web_job_keep(page->job, &moved);
}
