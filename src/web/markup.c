/*
 * Copies an HTML file into a page, and expands its imports. In production it drops comments.
 *
 * - White space is kept wherever a style or a script could make it visible.
 */
#include "web/document.h"
#include "web/urls.h"

#include <stdlib.h>

#define SPACES " \t\n\f"

enum { MAX_IMPORT_DEPTH = 200, MAX_NESTING = 1024 };

/* A position that needs handling: the start of an element, or a range to omit. */
struct edit_point {
    struct element element;
    bool is_comment;
};

struct markup_scan {
    struct document *document;
    struct buffer points;
    bool shows_anything;
};

static void add_gap(struct markup_scan *scan, GumboStringPiece gap, bool is_comment)
{
    if (gap.length == 0)
        return;
    struct edit_point point = {{.start = gap.data, .inside = gap.data + gap.length}, is_comment};
    tai_build_put(scan->document->page->build, &scan->points, &point, sizeof point);
}

static bool is_frame(GumboTag tag)
{
    return tag == GUMBO_TAG_HTML || tag == GUMBO_TAG_HEAD || tag == GUMBO_TAG_BODY;
}

static bool is_table_part(GumboTag tag)
{
    return tag == GUMBO_TAG_TR || tag == GUMBO_TAG_TD || tag == GUMBO_TAG_TH ||
           tag == GUMBO_TAG_THEAD || tag == GUMBO_TAG_TBODY || tag == GUMBO_TAG_TFOOT ||
           tag == GUMBO_TAG_CAPTION || tag == GUMBO_TAG_COLGROUP || tag == GUMBO_TAG_COL;
}

static bool is_written(const struct element *element)
{
    return element->start && element->start < element->inside;
}

/* Adds an edit point for the element, unless the parser only implied the element. */
static struct element add_element(struct markup_scan *scan, const GumboElement *gumbo,
                                  struct element around)
{
    struct edit_point point = {around, false};
    struct element *element = &point.element;
    element->gumbo = gumbo;
    element->start = gumbo->original_tag.data;
    element->inside = element->start ? element->start + gumbo->original_tag.length : NULL;
    element->location = (struct source_location){scan->document->path, gumbo->start_pos.line};

    /* gumbo counts a "</>" that it passes over as part of the next tag. */
    while (element->start && is_written(element) && strncmp(element->start, "</>", 3) == 0)
        element->start += 3;
    if (is_written(element))
        tai_build_put(scan->document->page->build, &scan->points, &point, sizeof point);
    return *element;
}

static void scan_text(struct markup_scan *scan, const GumboNode *node, struct element around)
{
    GumboStringPiece text = node->v.text.original_text;
    bool is_production = scan->document->page->build->config->is_production;
    bool is_spare = node->type == GUMBO_NODE_WHITESPACE && around.gumbo && text.data &&
                    (around.gumbo->tag == GUMBO_TAG_HEAD || around.gumbo->tag == GUMBO_TAG_HTML) &&
                    strspn(text.data, SPACES) >= text.length &&
                    (scan->document->depth == 0 || scan->document->is_hidden);
    if (is_production && (is_spare || (node->type == GUMBO_NODE_COMMENT &&
                                       strncmp(node->v.text.text, "[if ", 4) != 0)))
        add_gap(scan, text, !is_spare);
    scan->shows_anything |=
        node->type == GUMBO_NODE_TEXT && around.gumbo && around.gumbo->tag == GUMBO_TAG_BODY;
}

static void scan_node(struct markup_scan *scan, const GumboNode *node, struct element around,
                      unsigned nesting)
{
    struct document *document = scan->document;
    if (node->type != GUMBO_NODE_ELEMENT && node->type != GUMBO_NODE_TEMPLATE) {
        scan_text(scan, node, around);
        return;
    }
    const GumboElement *gumbo = &node->v.element;
    GumboTag tag = gumbo->tag;
    struct element element = add_element(scan, gumbo, around);
    if (nesting > MAX_NESTING)
        tai_build_fail(document->page->build, element.location, "elements are nested over %d deep",
                       MAX_NESTING);

    /* gumbo may open the body before its tag, for example after an image in a noscript. */
    if (document->depth == 0 && is_frame(tag) && !is_written(&element))
        tai_tag_allow(document->page, &element);
    if (document->depth > 0 && is_frame(tag))
        add_gap(scan, gumbo->original_end_tag, false);
    scan->shows_anything |= around.gumbo && around.gumbo->tag == GUMBO_TAG_BODY &&
                            tag != GUMBO_TAG_SCRIPT && tag != GUMBO_TAG_STYLE &&
                            tag != GUMBO_TAG_LINK && tag != GUMBO_TAG_TEMPLATE;

    element.is_inert |= tag == GUMBO_TAG_TEMPLATE || tag == GUMBO_TAG_NOSCRIPT;
    element.is_in_head |= tag == GUMBO_TAG_HEAD && document->depth == 0;
    element.is_in_polymer |= is_written(&element) && tai_tag_is(&element, "dom-module");
    for (unsigned i = 0; i < gumbo->children.length && nesting <= MAX_NESTING; i++)
        scan_node(scan, gumbo->children.data[i], element, nesting + 1);
}

static void scan_table_parts(struct markup_scan *scan, const GumboNode *node, unsigned nesting)
{
    if (node->type != GUMBO_NODE_ELEMENT || nesting > MAX_NESTING)
        return;
    const GumboElement *gumbo = &node->v.element;
    if (is_table_part(gumbo->tag))
        add_element(scan, gumbo, (struct element){0});
    for (unsigned i = 0; i < gumbo->children.length; i++)
        scan_table_parts(scan, gumbo->children.data[i], nesting + 1);
}

/*
 * The parser drops rows and cells outside a table, but an import may end up inside one. So an
 * import is parsed again as a table's content. Of two edit points at one position, the first wins.
 */
static GumboOutput *scan_as_table(struct markup_scan *scan, GumboOptions options)
{
    const char *text = scan->document->text;
    options.fragment_context = GUMBO_TAG_TABLE;
    GumboOutput *output = gumbo_parse_with_options(&options, text, strlen(text));
    scan_table_parts(scan, output->root, 0);
    return output;
}

static int by_start(const void *left, const void *right)
{
    const char *one = ((const struct edit_point *)left)->element.start;
    const char *other = ((const struct edit_point *)right)->element.start;
    return (one > other) - (one < other);
}

static void copy_until(struct document *document, const char *end)
{
    tai_build_put(document->page->build, &document->page->markup, document->copied,
                  (size_t)(end - document->copied));
    document->copied = end;
}

/* In a pre, a line feed that followed a comment would come first, and be dropped. */
static bool keeps_comments(const struct element *element)
{
    return tai_tag_is(element, "pre") || tai_tag_is(element, "listing") ||
           tai_tag_attribute(element, "no-inline");
}

static const char *end_of(const struct document *document, const struct element *element)
{
    GumboStringPiece closing = element->gumbo->original_end_tag;
    const char *end = closing.length > 0 ? closing.data + closing.length
                                         : document->text + element->gumbo->end_pos.offset;
    return end > element->inside ? end : element->inside;
}

/* Inside SVG a script or a style is left as it is, and its text is the parser's. */
static void allow_foreign(struct html_page *page, const GumboElement *gumbo)
{
    struct buffer text = {0};
    for (unsigned i = 0; i < gumbo->children.length; i++) {
        const GumboNode *child = gumbo->children.data[i];
        if (child->type == GUMBO_NODE_TEXT || child->type == GUMBO_NODE_CDATA ||
            child->type == GUMBO_NODE_WHITESPACE)
            build_add(page->build, &text, child->v.text.text);
    }
    tai_policy_allow_text(
        page, gumbo->tag == GUMBO_TAG_STYLE ? &page->style_sources : &page->script_sources,
        tai_build_keep(page->build, &text), false);
}

/* Returns where copying resumes, or NULL if the element is kept. */
static const char *replace(struct document *document, const struct element *element)
{
    GumboTag tag = element->gumbo->tag;
    if (element->gumbo->tag_namespace != GUMBO_NAMESPACE_HTML) {
        if (tag == GUMBO_TAG_SCRIPT || tag == GUMBO_TAG_STYLE)
            allow_foreign(document->page, element->gumbo);
        return NULL;
    }
    if (document->depth > 0 && !element->is_inert) {
        if (tag == GUMBO_TAG_TITLE)
            return end_of(document, element);
        if (is_frame(tag) || tag == GUMBO_TAG_BASE ||
            (tag == GUMBO_TAG_META && tai_tag_attribute(element, "charset")))
            return element->inside;
    }
    return tag == GUMBO_TAG_LINK     ? tai_inline_link(document, element)
           : tag == GUMBO_TAG_STYLE  ? tai_inline_style(document, element)
           : tag == GUMBO_TAG_SCRIPT ? tai_inline_script(document, element)
                                     : NULL;
}

/* Polymer resolves a module's URLs from its assetpath. */
static void copy_element(struct document *document, const struct element *element)
{
    struct html_page *page = document->page;
    const char *next = replace(document, element);
    document->copied = next ? next : element->inside;
    if (next)
        return;
    const char *tag = tai_tag_rebased(document, element);
    if (document->depth > 0 && tai_tag_is(element, "dom-module") &&
        !tai_tag_attribute(element, "assetpath") && *tag) {
        const char *folder = tai_url_rebase(page->build, "./", document->base, page->base);
        tag = tai_build_format(page->build, "%.*s%s>", (int)strlen(tag) - 1, tag,
                               tai_tag_format_attribute(page->build, "assetpath", folder));
    }
    build_add(page->build, &page->markup, tag);
    if (keeps_comments(element) && end_of(document, element) > document->verbatim_end)
        document->verbatim_end = end_of(document, element);
}

static void take_base(struct document *document, const struct edit_point *points, size_t count)
{
    struct build *build = document->page->build;
    for (size_t i = 0; i < count; i++) {
        const struct element *element = &points[i].element;
        bool is_base =
            element->gumbo && element->gumbo->tag == GUMBO_TAG_BASE && !element->is_inert;
        if (is_base && tai_tag_attribute(element, "href")) {
            document->base =
                tai_url_resolve(build, document->base, tai_tag_attribute(element, "href"));
            break;
        }
    }
    if (document->depth == 0)
        document->page->base = document->base;
}

static void copy_all(struct document *document, struct edit_point *points, size_t count)
{
    if (count > 0)
        qsort(points, count, sizeof *points, by_start);
    take_base(document, points, count);
    for (size_t i = 0; i < count && !document->page->build->has_failed; i++) {
        const struct element *element = &points[i].element;
        if (element->start < document->copied ||
            (points[i].is_comment && element->start < document->verbatim_end))
            continue;
        copy_until(document, element->start);
        if (element->gumbo)
            copy_element(document, element);
        else
            document->copied = element->inside;
    }
    copy_until(document, document->copied + strlen(document->copied));
}

/* gumbo does not say where the doctype is. Only white space and comments come before it. */
static void drop_doctype(struct markup_scan *scan, const GumboDocument *top)
{
    const char *in = scan->document->text;
    for (in += strspn(in, SPACES); strncmp(in, "<!--", 4) == 0 && strstr(in, "-->");
         in += strspn(in, SPACES))
        in = strstr(in, "-->") + 3;
    const char *end = strchr(in, '>');
    if (top->has_doctype && end && tai_span_begins(span_of(in), "<!doctype"))
        add_gap(scan, (GumboStringPiece){in, (size_t)(end + 1 - in)}, false);
}

/* A file is marked as imported before its own imports are read, which breaks cycles. */
void tai_markup_read(struct html_page *page, const char *path, struct source_location from,
                     unsigned depth, bool is_hidden)
{
    struct build *build = page->build;
    if (depth > MAX_IMPORT_DEPTH)
        tai_build_fail(build, from, "imports are nested over %d deep", MAX_IMPORT_DEPTH);
    if (!tai_build_add_unique(build, &page->imports, path))
        return;
    const char *text = tai_build_read_text(build, path, from);
    struct document document = {page,  path,     tai_address_of_path(build, path), text, text, text,
                                depth, is_hidden};
    document.verbatim_end += page->is_verbatim ? strlen(text) : 0;
    GumboOptions options = kGumboDefaultOptions;
    options.max_errors = 0;
    GumboOutput *output = gumbo_parse_with_options(&options, text, strlen(text));
    const GumboDocument *top = &output->document->v.document;

    struct markup_scan scan = {.document = &document};
    for (unsigned i = 0; i < top->children.length; i++)
        scan_node(&scan, top->children.data[i], (struct element){0}, 0);
    if (depth > 0)
        drop_doctype(&scan, top);
    GumboOutput *as_table = depth > 0 ? scan_as_table(&scan, options) : NULL;
    bool needs_wrapper = is_hidden && scan.shows_anything;
    document.is_hidden = is_hidden && !needs_wrapper;
    build_add(build, &page->markup, needs_wrapper ? "<div hidden>" : "");
    copy_all(&document, buffer_items(&scan.points, struct edit_point),
             buffer_count(&scan.points, struct edit_point));
    build_add(build, &page->markup, needs_wrapper ? "</div>" : "");
    tai_buffer_free(&scan.points);
    gumbo_destroy_output(&options, output);
    if (as_table)
        gumbo_destroy_output(&options, as_table);
}
