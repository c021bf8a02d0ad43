/*
 * Inlines style sheets into a page.
 *
 * - Each sheet, and each import that is left to the browser, gets its own element, in cascade
 *   order. So a malformed sheet cannot break another.
 */
#include "web/css.h"
#include "web/page.h"
#include "web/urls.h"

enum { MAX_DEPTH = 32, MAX_PARTS = 10000 };

/* A sheet, and the chain of sheets that imported it. */
struct import_chain {
    struct sheet sheet;
    const char *opening; /* the at-rules that wrap it, from its import's conditions */
    const char *closing;
    const struct import_chain *importer;
    unsigned depth;
};

static void add_sheet(struct html_page *page, const struct import_chain *chain);

/* `number` distinguishes the sections of one sheet. */
static void add_part(struct html_page *page, const struct import_chain *chain, const char *text,
                     size_t number, bool is_rules)
{
    struct build *build = page->build;
    const struct sheet *sheet = &chain->sheet;
    struct page_part part = {.kind = PART_STYLE,
                             .text = text,
                             .attributes = number == SIZE_MAX ? sheet->attributes : sheet->media,
                             .location = sheet->location};
    if (is_rules && *chain->opening)
        part.text = tai_build_format(build, "%s%s\n%s", chain->opening, text, chain->closing);
    if (sheet->is_file && !sheet->is_scoped)
        part.key = tai_build_format(build, "%zu %s%s%s", number, sheet->location.path,
                                    part.attributes, chain->opening);
    if (part_count(page) > MAX_PARTS)
        tai_build_fail(build, sheet->location, "the page has over %d style sheets and scripts",
                       MAX_PARTS);
    tai_page_add(page, part);
}

/* Removes a leading `name(...)`, and returns the text in the parentheses, or NULL. */
static const char *take_call(struct build *build, const char **conditions, const char *name)
{
    if (!tai_span_begins(span_of(*conditions), name))
        return NULL;
    const char *start = *conditions + strlen(name);
    const char *end = start;
    for (unsigned depth = 1; *end && (depth += *end == '(' ? 1 : *end == ')' ? -1U : 0) > 0;)
        end++;
    *conditions = end + (*end != '\0');
    *conditions += strspn(*conditions, " ");
    return tai_build_copy(build, (struct span){start, (size_t)(end - start)});
}

static void wrap(struct build *build, struct import_chain *chain, const char *rule)
{
    chain->opening = tai_build_format(build, "%s%s{", chain->opening, rule);
    chain->closing = tai_build_format(build, "%s}", chain->closing);
}

static void wrap_in_conditions(struct build *build, struct import_chain *chain,
                               const char *conditions)
{
    const char *layer = take_call(build, &conditions, "layer(");
    if (!layer &&
        (span_is(span_of(conditions), "layer") || tai_span_begins(span_of(conditions), "layer "))) {
        layer = "";
        conditions += strlen("layer") + strspn(conditions + strlen("layer"), " ");
    }
    const char *supported = take_call(build, &conditions, "supports(");
    if (*conditions)
        wrap(build, chain, tai_build_format(build, "@media %s", conditions));
    if (supported)
        wrap(build, chain, tai_build_format(build, "@supports (%s)", supported));
    if (layer)
        wrap(build, chain, tai_build_format(build, "@layer %s", layer));
}

/* A cyclic import is ignored, as in a browser. */
static void add_import(struct html_page *page, const struct import_chain *chain, const char *path,
                       const char *conditions, struct source_location from)
{
    struct build *build = page->build;
    for (const struct import_chain *each = chain; each; each = each->importer)
        if (each->sheet.is_file && strcmp(each->sheet.location.path, path) == 0)
            return;
    if (chain->depth == MAX_DEPTH)
        tai_build_fail(build, from, "imports are nested over %d deep", MAX_DEPTH);
    struct import_chain inner = {{tai_build_read_text(build, path, from),
                                  tai_address_of_path(build, path),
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
    wrap_in_conditions(build, &inner, conditions);
    if (!build->has_failed)
        add_sheet(page, &inner);
}

/* Returns the link, rebased to the page. */
static const char *move_link(struct html_page *page, const struct css_link *link, const char *base)
{
    struct build *build = page->build;
    const char *url = tai_url_rebase(build, link->url, base, page->base);
    if (url == link->url)
        return tai_build_copy(build, (struct span){link->start, (size_t)(link->end - link->start)});
    url = tai_css_url(build, url);
    return link->conditions ? tai_build_format(build, "@import %s %s;", url, link->conditions)
                            : url;
}

static void add_sheet(struct html_page *page, const struct import_chain *chain)
{
    struct build *build = page->build;
    const struct sheet *sheet = &chain->sheet;
    struct css_reader reader = {.at = sheet->text};
    struct buffer rules = {0};
    const char *copied = sheet->text;
    size_t number = 0;
    for (struct css_link link; !build->has_failed && tai_css_next(build, &reader, &link);
         copied = link.end) {
        tai_build_put(build, &rules, copied, (size_t)(link.start - copied));
        if (!link.conditions || !build->config->is_production) {
            build_add(build, &rules,
                      move_link(page, &link, sheet->keeps_urls ? page->base : sheet->base));
            continue;
        }
        const char *before = tai_build_keep(build, &rules);
        if (strcasestr(before, "@layer"))
            add_part(page, chain, before, number++, true);
        struct source_location from = {
            sheet->location.path,
            sheet->location.line + tai_lines_in(sheet->text, (size_t)(link.start - sheet->text))};
        const char *path =
            tai_address_path(build, tai_url_resolve(build, sheet->base, link.url), from);
        if (path) {
            add_import(page, chain, path, link.conditions, from);
        } else {
            tai_policy_allow_url(page, &page->style_sources, link.url);
            add_part(page, chain, move_link(page, &link, sheet->base), number++, false);
        }
    }
    build_add(build, &rules, copied);
    add_part(page, chain, tai_build_keep(build, &rules), SIZE_MAX, true);
}

void tai_styles_add(struct html_page *page, struct sheet sheet)
{
    add_sheet(page, &(struct import_chain){sheet, "", "", NULL, 0});
}

const char *tai_styles_rebase(struct html_page *page, const char *text, const char *base)
{
    struct css_reader reader = {.at = text, .has_rules = true};
    struct buffer moved = {0};
    for (struct css_link link; tai_css_next(page->build, &reader, &link); text = link.end) {
        tai_build_put(page->build, &moved, text, (size_t)(link.start - text));
        build_add(page->build, &moved, move_link(page, &link, base));
    }
    build_add(page->build, &moved, text);
    return tai_build_keep(page->build, &moved);
}
